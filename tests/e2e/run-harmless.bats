#!/usr/bin/env bats
# A program under jitcctl run behaves as it does without it, also in checkers and with other
# allocators, and is still cached.
# shellcheck disable=SC2016 # the inner shells expand these

load ../dropins/helpers

setup() {
	common_setup
	needs_plain_modules
	use_nvrtc
	start_daemon
	unset ASAN_OPTIONS
}

# client FLAG...: builds ./client, which compiles a kernel, and overflows a buffer if given an argument.
client() { cc -g -D_GNU_SOURCE "$@" "$DROPINS/nvrtc_client.c" "$NVRTC" -Wl,-rpath,"${NVRTC%/*}" -o client; }

library() { ldconfig -p | awk -v name="$1" '$1 == name { print $NF; exit }'; }

@test "valgrind finds no error in a right program, and the overflow in a wrong one" {
	needs_program valgrind
	client
	run -0 jitcctl run -- valgrind -q --error-exitcode=9 true
	# NVRTC is slow under valgrind, so this fills the cache, with the library path that valgrind sets.
	LD_LIBRARY_PATH=$(valgrind -q --tool=none printenv LD_LIBRARY_PATH) through "0 1 0" ./client
	through "1 0 0" valgrind -q --error-exitcode=9 ./client
	run -9 jitcctl run -- valgrind -q --error-exitcode=9 ./client overflow
	[[ $output == *'Invalid write'* ]]
}

@test "a program with ASan has no leak of ours, and its overflow is found" {
	client -fsanitize=address
	through "0 1 0" ./client
	through "1 0 0" ./client
	run -1 jitcctl run -- ./client overflow
	[[ $output == *heap-buffer-overflow* ]]

	client -fsanitize=address -DOWN_ASAN_OPTIONS
	through "1 0 0" ./client
	through "1 0 0" env ASAN_OPTIONS=detect_leaks=1 ./client
}

@test "an OpenCL program with ASan has no leak of ours" {
	use_pocl
	cc -fsanitize=address "$DROPINS/opencl_client.c" -lOpenCL -o client
	through "0 1 0" ./client
	through "1 0 0" ./client
}

@test "a program is cached with jemalloc or tcmalloc, wherever they are preloaded, and keeps its name" {
	client
	ln -s client alias
	through "0 1 0" ./client
	for name in libjemalloc.so.2 libtcmalloc_minimal.so.4; do
		allocator=$(library "$name")
		[ -e "$allocator" ]
		LD_PRELOAD=$allocator same "1 0 0" ./alias
		printed 'name: alias'
		same "1 0 0" env "LD_PRELOAD=$allocator" ./alias
		same "1 0 0" bash -c 'LD_PRELOAD=$0 ./alias; :' "$allocator"
		through "1 0 0" env "LD_PRELOAD=$allocator" sh -c 'grep -q "$0" /proc/self/maps && ./alias' "${name%%.*}"
		loader=$(readelf -l client | sed -n 's/.*interpreter: \(.*\)]/\1/p')
		LD_PRELOAD=$allocator same "1 0 0" "$loader" ./client
	done
	through "0 0 0" env -u LD_PRELOAD ./client
}

@test "a program with ThreadSanitizer is cached" {
	client -fsanitize=thread
	through "0 1 0" setarch -R ./client
	through "1 0 0" setarch -R ./client
}

@test "dladdr names NVRTC and the function, whichever way both are found" {
	client
	same "0 1 0" ./client
	[ "$(grep -c '^nvrtcCreateProgram in .*/libnvrtc.so' through.out)" = 2 ]
}

@test "a library that is linked with NVRTC is served when it is opened late, also with RTLD_DEEPBIND" {
	client -shared -fPIC -Wl,-z,now -Dmain=start
	cc -x c - -o host <<-'END'
		#include <dlfcn.h>
		int main(int argc, char **argv)
		{
		    void *library = dlopen("./client", RTLD_NOW | (argc > 1 ? RTLD_DEEPBIND : 0));
		    return ((int (*)(int))dlsym(library, "start"))(1) || dlclose(library);
		}
	END
	same "0 1 0" ./host
	same "1 0 0" ./host deep
}

@test "jitc works from a folder with a space in its name" {
	client
	mkdir -p 'my tools/lib' runtime
	cp -r "$JITC_BUILD/bin" 'my tools'
	cp -r "$MODULES" 'my tools/lib'
	XDG_RUNTIME_DIR=$PWD/runtime PATH="$PWD/my tools/bin:$PATH" same "0 1 0" ./client
	[ "$(wc -l <through.err)" = 1 ]
}

@test "a compiler that is loaded and not reached is named, with the reason" {
	cc -pg -rdynamic -x c - -o profiled <<<'#include <dlfcn.h>
		int main(int n, char **v) { return !dlopen(v[1], RTLD_NOW); }'
	through "0 0 0" ./profiled "$NVRTC"
	passed_because '1 loaded but not reached: nvrtc: its loading was not seen'

	client
	mkdir broken
	cp "$MODULES/libjitc-preload.so" broken
	through "0 0 0" env "LD_PRELOAD=$PWD/broken/libjitc-preload.so" ./client
	passed_because '1 loaded but not reached: nvrtc: '"$PWD/broken/libjitc-dropins.so"
	printed .entry
}
