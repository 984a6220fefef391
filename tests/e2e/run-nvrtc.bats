#!/usr/bin/env bats
# The NVRTC drop-in. NVRTC needs no GPU.

load ../dropins/helpers

setup() {
	common_setup
	use_nvrtc
	start_daemon
	PROBE=("$TOOLS/nvrtc-probe" library "$NVRTC")
	mkdir a bb include
	kernel '*p = 1;'
}

# kernel BODY [TEXT BEFORE IT]
kernel() { printf '%s\nextern "C" __global__ void k(int *p) { %s }\n' "${2:-}" "$1" >k.cu; }

# in_directory NAME "HITS MISSES PASSED" [OPTIONS]: as CuPy does, with the source written there too.
in_directory() {
	cp k.cu "$1"
	same "$2" "${PROBE[@]}" source "$PWD/$1/k.cu" k.cu compile "-arch=sm_80 -Iinclude ${3:-}"
}

# Each directory has to get its own result, and then to hit.
depends_on_directory() {
	in_directory a "0 1 0" "$@"
	in_directory bb "0 1 0" "$@"
	through "2 0 0" "${PROBE[@]}" source "$PWD/a/k.cu" k.cu compile "-arch=sm_80 -Iinclude ${1:-}" \
		source "$PWD/bb/k.cu" k.cu compile "-arch=sm_80 -Iinclude ${1:-}"
}

@test "a hit gives NVRTC's cubin, PTX, log and lowered names" {
	echo '#define N 4' >n.h
	printf '#include "n.h"\ntemplate <class T> __global__ void f(T *p) { int unused; *p = N; }\n' >k.cu
	steps=(header n.h n.h source k.cu k.cu name 'f<int>' compile -arch=sm_80
		source '' k.cu name 'f<float>' compile -arch=compute_80)
	same "0 2 0" "${PROBE[@]}" "${steps[@]}"
	same "2 0 0" "${PROBE[@]}" "${steps[@]}"
	printed _Z1fIfEvPT_
	printed 'never referenced'
	echo '#define N 5' >n.h
	same "0 2 0" "${PROBE[@]}" "${steps[@]}"
}

@test "LTO IR is cached, for its own directory" {
	through "0 1 0" "${PROBE[@]}" source a/k.cu k.cu compile -dlto
	mv through.out first.out
	through "1 0 0" "${PROBE[@]}" source a/k.cu k.cu compile -dlto
	diff first.out through.out
	grep -E '^LTOIR: 0, [0-9]{4}' through.out
	through "0 1 0" "${PROBE[@]}" source bb/k.cu k.cu compile -dlto
}

@test "errors, misuse, second compiles and callbacks are NVRTC's own" {
	through "0 1 0" "${PROBE[@]}" source k.cu k.cu compile ''
	same "0 1 1" "${PROBE[@]}" source k.cu k.cu compile '' misuse
	passed_because '1 found but not used: a call needed the real program'
	passed_because ' 0 us saved'
	jitcctl stats --json | holds '.hits == 0 and .saved_us == 0 and .misses == 2 and
		.unused == {"a call needed the real program": 1}'
	same "0 1 1" "${PROBE[@]}" source k.cu k.cu compile '' compile -arch=sm_80
	same "0 0 2" "${PROBE[@]}" source k.cu k.cu compile -nonsense source k.cu k.cu cancel compile ''
}

@test "a hit's outputs stay as they are when a call needs the real program, until the next compile" {
	kernel '*p = N;' '#include <n.h>'
	steps=(source k.cu k.cu compile '-arch=sm_80 -Iinclude')
	# A call that is refused anyway gets another error if the compiler cannot repeat the build.
	without_temporary_names() { grep -v '^unknown name\|^late name'; }
	for change in 'echo "#define N p[1] * p[2]" >include/n.h' 'rm include/n.h'; do
		echo '#define N 1' >include/n.h
		jitcctl run -- "${PROBE[@]}" "${steps[@]}"
		same "0 1 1" bash -c 'echo "#define N 1" >include/n.h; exec "$@"' - \
			"${PROBE[@]}" "${steps[@]}" shell "$change" misuse outputs
		passed_because '1 found but not used: a call needed the real program'
	done
}

@test "the heap that a precompiled header needs is stored, and the heap's size is in the key" {
	kernel '*p = N;' '#include <n.h>'
	echo '#define N 1' >include/n.h
	steps=(source k.cu k.cu compile '-pch -Iinclude' pch)
	for heap in 4096 100000000; do
		through "0 1 0" "${PROBE[@]}" heap $heap "${steps[@]}"
		mv through.out cold.out
		through "1 0 0" "${PROBE[@]}" heap $heap "${steps[@]}"
		diff cold.out through.out
		grep -E '^[1-9][0-9]+ bytes of heap' through.out
	done
	printed 'PCH: 0'
	same "0 1 0" "${PROBE[@]}" source k.cu k.cu compile -Iinclude pch
	same "1 0 0" "${PROBE[@]}" source k.cu k.cu compile -Iinclude pch
}

@test "a miss does not wait for the daemon to take its result, which even a daemon that stops then keeps" {
	kernel '*p = sin(1.0 * *p);' '#include <cuda_fp16.h>'
	steps=(source k.cu k.cu compile "-arch=sm_80 -I$CUDA/include")
	through "0 1 0" "${PROBE[@]}" interrupt \
		"jitcctl stats --json | jq -e '.jobs != []' >/dev/null && kill -STOP $DAEMON_PID && touch stopped" "${steps[@]}"
	[ -e stopped ]
	kill "$DAEMON_PID"
	kill -CONT "$DAEMON_PID"
	wait "$DAEMON_PID"
	start_daemon
	through "1 0 0" "${PROBE[@]}" "${steps[@]}"
}

@test "a C program is served however it is linked" {
	needs_plain_modules
	cat >main.c <<-'END'
		#include <stdio.h>
		int nvrtcCreateProgram(void **, const char *, const char *, int, void *, void *);
		int nvrtcCompileProgram(void *, int, void *);
		int nvrtcGetPTX(void *, char *);
		int (*volatile get)(void *, char *) = nvrtcGetPTX;
		int main(void)
		{
		    static char ptx[1 << 16];
		    void *program;
		    return nvrtcCreateProgram(&program, "__global__ void k() {}", 0, 0, 0, 0) ||
		           nvrtcCompileProgram(program, 0, 0) || get(program, ptx) || puts(ptx) < 0;
		}
	END
	expected="0 1 0"
	for flags in -Wl,-z,lazy -Wl,-z,now -fno-plt '-no-pie -fno-pic'; do
		# shellcheck disable=SC2086 # several flags
		cc $flags main.c "$NVRTC" -Wl,-rpath,"${NVRTC%/*}" -o main
		same "$expected" ./main
		printed .entry
		expected="1 0 0"
	done
}

@test "NVRTC's builtins may be loaded ahead of it, as CuPy does" {
	needs_plain_modules
	builtins=("${NVRTC%/*}"/libnvrtc-builtins.so.*)
	same "0 1 0" env "LD_PRELOAD=${builtins[0]}" "${PROBE[@]}" source k.cu k.cu compile ''
	same "1 0 0" "${PROBE[@]}" source k.cu k.cu compile ''
}

@test "two builds of NVRTC in a process keep their own results, also when unloaded" {
	other=${NVRTC/libnvrtc/libnvrtc.alt}
	[ -e "$other" ] || skip "there is no second build of NVRTC"
	steps=(source k.cu k.cu compile '')
	same "1 2 0" "${PROBE[@]}" "${steps[@]}" library "$other" "${steps[@]}" unload library "$other" "${steps[@]}"
}

@test "an edited, shadowing or merely probed header is noticed" {
	kernel '*p = N + M;' $'#include <n.h>\n#if __has_include(<m.h>)\n#define M 1\n#else\n#define M 0\n#endif'
	steps=(source k.cu k.cu compile '-Ia -Iinclude')
	for change in 'include/n.h 1' 'include/n.h 2' 'a/n.h 3' 'a/m.h 0'; do
		echo "#define N ${change#* }" >"${change% *}"
		same "0 1 0" "${PROBE[@]}" "${steps[@]}"
	done
	same "1 0 0" "${PROBE[@]}" "${steps[@]}"
}

@test "variables that NVRTC reads are in the key, whenever they are set" {
	through "0 2 0" "${PROBE[@]}" set NVRTC_APPEND_FLAGS=-DN=1 source k.cu k.cu compile '' \
		set NVRTC_APPEND_FLAGS=-DN=2 source k.cu k.cu compile ''

	# Nothing but watching NVRTC tells of this one.
	steps=("${PROBE[@]}" source k.cu k.cu compile -arch=sm_90)
	through "0 1 0" "${steps[@]}"
	CAN_FINALIZE_DEBUG=1 through "0 1 0" "${steps[@]}"
	CAN_FINALIZE_DEBUG=1 through "1 0 0" "${steps[@]}"
	UNREAD=1 through "1 0 0" "${steps[@]}"
}

@test "the time, and options that write files, are passed through" {
	same "0 0 1" "${PROBE[@]}" source k.cu k.cu compile --time=times.csv
	kernel '*p = JOIN(__TI, ME__)[7];' '#define JOIN(a, b) a##b'
	through "0 0 1" "${PROBE[@]}" source k.cu k.cu compile ''
	passed_because 'the date or the time'
}

@test "the time is not stored however it is spelled, and a mention that is not compiled is" {
	printf '#define J(a, b, c) a##b##c\n#define TEXT(x) #x\n#define EXPANDED(x) TEXT(x)\n' >include/j.h
	printf '#define NOW J(__, TIME, __)\n' >include/now.h
	for use in 'J(__, TIME, __)[7]' 'J(__DA, T, E__)[4] & 0' 'EXPANDED(J(__, TIME, __))[7]'; do
		kernel "*p = $use;" '#include <j.h>'
		through "0 0 1" "${PROBE[@]}" source k.cu k.cu compile -Iinclude
		passed_because 'the date or the time'
	done
	kernel '*p = NOW[7];' $'#include <j.h>\n#include <now.h>'
	through "0 0 1" "${PROBE[@]}" source k.cu k.cu compile -Iinclude

	kernel '*p = 1;' $'#include <j.h>\n#include "now.h"\n#if 0\n__TIME__\n#endif'
	steps=(header now.h include/now.h source k.cu k.cu name k compile '-Iinclude -arch=sm_80')
	same "0 1 0" "${PROBE[@]}" "${steps[@]}"
	same "1 0 0" "${PROBE[@]}" "${steps[@]}"
}

@test "a header is tracked in a folder that only looks like a driver's cache" {
	export HOME=$PWD/home XDG_CACHE_HOME=$PWD/home/.cache CUDA_CACHE_PATH=$PWD/a POCL_CACHE_DIR=$PWD/bb
	kernel '*p = N;' '#include <n.h>'
	for folder in mesa_shader_cache_tests home/.cache/mesa_shader_cache_tests x/.nv/ComputeCache \
		x/comgr/llvmcache a/0 abc bb/AB home/.cache/comgr/../outside; do
		mkdir -p "$folder"
		for value in 1 2; do
			echo "#define N $value" >"$folder/n.h"
			through "0 1 0" "${PROBE[@]}" source k.cu k.cu compile "-I$PWD/$folder"
		done
	done
}

@test "options are matched by their whole names" {
	through "0 1 0" "${PROBE[@]}" source k.cu k.cu compile --dlink-time-opt
	through "1 0 0" "${PROBE[@]}" source k.cu k.cu compile --dlink-time-opt

	mkdir x-time-g-pch
	touch x-time-g-pch/empty.h
	plain="--pre-include=$PWD/x-time-g-pch/empty.h --undefine-macro=debug -Xptxas=-O3"
	in_directory a "0 1 0" "$plain"
	in_directory bb "1 0 0" "$plain"
	depends_on_directory --ptxas-options=-lineinfo
}

@test "a result that does not fit is a miss, with the reason" {
	kernel '*p = sizeof(J(__, FILE, __));' '#define J(a, b, c) a##b##c'
	in_directory a "0 1 0"
	in_directory bb "0 1 0"
	passed_because '1 found but not used: the stored result depends on its directory'
	jitcctl stats --json | holds '.hits == 0 and .saved_us == 0 and .misses == 2 and .passed == {} and
		.unused == {"the stored result depends on its directory": 1}'

	steps=("${PROBE[@]}" source k.cu k.cu compile -arch=sm_90)
	through "0 1 0" "${steps[@]}"
	CAN_FINALIZE_DEBUG=1 through "0 1 0" "${steps[@]}"
	passed_because "1 found but not used: the compiler's environment differs"
}

@test "NVRTC and OpenCL each track their own files when they build at once in one process" {
	needs_plain_modules
	use_pocl
	cc -c -D_GNU_SOURCE -Dmain=with_nvrtc -DSOURCE='"#include \"a/n.h\""' "$DROPINS/nvrtc_client.c"
	cc -c -Dmain=with_opencl -DSOURCE='"#include \"bb/n.h\""' "$DROPINS/opencl_client.c"
	cc ./*_client.o -x c - -x none "$NVRTC" -Wl,-rpath,"${NVRTC%/*}" -lOpenCL -o both <<-'END'
		#include <threads.h>
		int with_nvrtc(int), with_opencl(void *);
		int main(void)
		{
		    thrd_t thread;
		    int status;
		    return thrd_create(&thread, with_opencl, 0) || with_nvrtc(1) || thrd_join(thread, &status) || status;
		}
	END
	echo '__global__ void k() {}' >a/n.h
	echo 'kernel void k(global int *p) { *p = 1; }' >bb/n.h
	through "0 2 0" ./both
	through "2 0 0" ./both
	for header in a/n.h bb/n.h; do
		echo '#define EDITED' >>"$header"
		through "1 1 0" ./both
	done
}

@test "a new directory hits, although headers use __FILE__ and names have internal linkage" {
	printf '#define WHERE __FILE__\n__device__ int first() { return WHERE[0]; }\n' >include/where.h
	kernel '*p = first() + count++; /* no __FILE__ */' $'#include "where.h"\nnamespace { __device__ int count; }'
	in_directory a "0 1 0"
	rm -r a
	in_directory bb "1 0 0"
}

@test "a header in the program's directory keeps it in the key" {
	kernel '*p = N;' '#include "n.h"'
	echo '#define N 1' >include/n.h
	in_directory a "0 1 0"
	echo '#define N 2' >bb/n.h
	in_directory bb "0 1 0"

	jitcctl purge --all
	in_directory bb "0 1 0"
	in_directory a "0 1 0"
}

@test "debug options keep the directory in the key" {
	depends_on_directory -lineinfo
	depends_on_directory -G
}

@test "__FILE__ keeps the directory in the key, even when it is folded away" {
	kernel '*p = sizeof(__FILE__);'
	depends_on_directory

	printf '#define INNER \\\r\n  /* a\n comment */ sizeof(__FI\\\nLE__)\n # define SIZE_OF_NAME INNER\n' >include/size.h
	kernel '*p = SIZE_OF_NAME;' '#include <size.h>'
	depends_on_directory

	echo "__device__ int caller(const char *f = __builtin_FILE()) { return f[${#PWD} + 1]; }" >include/defaults.h
	echo '__device__ int outer(int scale = int(2), int n = 1 + (caller())) { return n; }' >>include/defaults.h
	kernel '*p = outer();' '#include <defaults.h>'
	depends_on_directory

	kernel '*p = 1;' '#include <defaults.h>'
	in_directory a "0 1 0"
	in_directory bb "1 0 0"
}

@test "digraphs and trigraphs hide neither __FILE__ nor the time" {
	kernel '*p = SIZE;' '#include <size.h>'
	echo '%:define SIZE sizeof(__FILE__)' >include/size.h
	depends_on_directory
	printf '??=define SIZE ??/\n sizeof(__FI??/\nLE__)\n' >include/size.h
	depends_on_directory '-std=c++14 -w'
	printf '// no splice in C++17 ??/\n#define SIZE sizeof(__FILE__)\n' >include/size.h
	depends_on_directory '-std=c++17 -w'

	kernel '*p = sizeof(JOIN(__FI, LE__));'
	depends_on_directory '-DJOIN(a,b)=a%:%:b'
	for paste in %:%: '??=??='; do
		kernel '*p = JOIN(__TI, ME__)[7];' "#define JOIN(a, b) a $paste b"
		through "0 0 1" "${PROBE[@]}" source k.cu k.cu compile -std=c++14
		passed_because 'the date or the time'
	done
}

@test "assert keeps the directory in the key" {
	kernel 'assert(*p);'
	depends_on_directory -arch=compute_80
}

@test "a warning hits from another directory, and its log names that one" {
	kernel 'int unused; f(1u);' '#include <f.h>'
	echo 'template <class T> __device__ void f(T t) { t == 1; }' >include/f.h
	in_directory a "0 1 0"
	rm -r a
	in_directory bb "1 0 0"
	printed "$PWD/bb/k.cu(2): warning"
	printed "at line 2 of $PWD/bb/k.cu"
	same "1 0 0" "${PROBE[@]}" source "$PWD/k.cu" k.cu compile '-arch=sm_80 -Iinclude'
	same "0 1 0" "${PROBE[@]}" source bb/k.cu k.cu compile '-arch=sm_80 -Iinclude'

	mkdir a
	kernel "int unused; /* $PWD/a/k.cu */"
	depends_on_directory
}

@test "-pch is cached, with the headers that a compile takes from an earlier one" {
	kernel '*p = N;' '#include <n.h>'
	sed 's/= N/= -N/' k.cu >other.cu
	first=(source k.cu k.cu compile '-pch -Iinclude')
	second=(source k.cu other.cu compile '-pch -Iinclude')
	echo '#define N 1' >include/n.h
	through "0 2 0" "${PROBE[@]}" "${first[@]}" "${second[@]}"
	printed 'using precompiled header'
	mv through.out cold.out
	through "2 0 0" "${PROBE[@]}" "${first[@]}" "${second[@]}"
	diff cold.out through.out

	echo '#define N 2' >include/n.h
	through "0 1 0" "${PROBE[@]}" "${second[@]}"
	through "0 1 1" "${PROBE[@]}" "${first[@]}" shell 'echo "#define N 3" >include/n.h' "${second[@]}"
	passed_because 'a precompiled header may be out of date'
	through "0 0 1" "${PROBE[@]}" source k.cu k.cu compile '-pch --pch-dir=a -Iinclude'
}

@test "mangled names keep the file's name in the key" {
	kernel '*p = count++;' 'namespace { __device__ int count; }'
	same "1 2 0" "${PROBE[@]}" source a/one.cu k.cu name '&count' compile -rdc=true \
		source a/two.cu k.cu name '&count' compile -rdc=true source bb/two.cu k.cu name '&count' compile -rdc=true
	printed two_cu
}

# install_without_build_ids FOLDER: copies NVRTC there, as conda-forge's libraries come.
install_without_build_ids() {
	local library offset
	mkdir "$1"
	cp "$TOOLS/nvrtc-probe" "$1"
	for library in "$NVRTC" "${NVRTC%/*}"/libnvrtc-builtins.so.*; do
		cp "$library" "$1"
		offset=$(readelf -SW "$library" | sed -n 's/.*build-id *NOTE *[^ ]* \([^ ]*\).*/\1/p')
		[ -z "$offset" ] || printf '\0' | dd "of=$1/${library##*/}" bs=1 seek=$((0x$offset + 8)) conv=notrunc status=none
	done
}

has_memo() { through "1 0 0" "$@" && compgen -G 'runtime/jitc/library-*'; }

@test "libraries without build IDs are known by their contents, wherever they are installed" {
	mkdir runtime
	# shellcheck disable=SC2016 # the dynamic linker expands it
	export XDG_RUNTIME_DIR=$PWD/runtime LD_LIBRARY_PATH='$ORIGIN'
	steps=(source k.cu k.cu compile '')
	install_without_build_ids one
	through "0 1 0" one/nvrtc-probe library "${NVRTC##*/}" "${steps[@]}"
	cp -r one two
	rm -r one
	steps=(two/nvrtc-probe library "${NVRTC##*/}" "${steps[@]}")
	through "1 0 0" "${steps[@]}"

	# A digest is remembered once the file's stamp has settled. A false one shows that it is used.
	wait_until has_memo "${steps[@]}"
	for memo in runtime/jitc/library-*; do ln -sfn "$(printf %064d 0)" "$memo"; done
	through "0 1 0" "${steps[@]}"
	rm runtime/jitc/library-*

	for library in two/lib*; do
		echo >>"$library"
		through "0 1 0" "${steps[@]}"
	done
}
