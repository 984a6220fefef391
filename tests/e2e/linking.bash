# link_with_client FILE_OR_OPTION...: make ./main, which loads the build's libjitc-client.
link_with_client() {
	cc ${SANITIZE:+"-fsanitize=$SANITIZE"} "$@" -o main -L "$JITC_BUILD/lib" -ljitc-client \
		-Wl,-rpath,"$JITC_BUILD/lib"
}
