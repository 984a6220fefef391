# What the tests of jitcctl share: a daemon, and a kernel with a header.
load helpers

setup() {
	common_setup
	mkdir include
	echo '#define SCALE 1234567' >include/scale.h
	cat >k.cl <<'END'
#include <scale.h>
typedef struct { char tag; double weight; } item;
kernel void scale(global int *x, item i) { x[get_global_id(0)] = SCALE + i.tag; }
END
	start_daemon
}

# compile_k [OPTION...]: k.cl for gfx1030, unless an option says otherwise.
compile_k() { jitcctl compile k.cl --target gfx1030 "$@" -- -I include; }

# holds FILTER: whether the JSON on standard input satisfies a jq filter; if not, shows it.
holds() {
	local json
	json=$(cat)
	[ -n "$json" ] && jq -e "$@" <<<"$json" >/dev/null || ! echo "not ${*: -1}: $json" >&2
}

# A source that keeps the preprocessor busy for days, in little memory.
endless_source() {
	echo '#define M0 1'
	for i in {1..50}; do echo "#define M$i M$((i - 1)) | M$((i - 1))"; done
	printf '#if M50\n#endif\n'
}

# on_terminal COMMAND: run a line of shell with a terminal for all three of its streams.
on_terminal() { script --quiet --return --command "$1" /dev/null </dev/null; }
