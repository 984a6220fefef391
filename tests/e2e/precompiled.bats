#!/usr/bin/env bats
# The includes that a source starts with are precompiled once they have been seen twice.
# shellcheck disable=SC2034 # as_text reads TARGET

load compiler
load precompiled

# header FILE [LINE...]: enough tokens to be worth precompiling, which no other test has, and LINEs.
header() {
	local name=${1//[^a-z]/_}
	{
		echo "// $BATS_TEST_NAME"
		seq -f "typedef struct { int a, b, c, d; } ${name}_%g;" 700
		printf '%s\n' "${@:2}"
	} >"$1"
}

# source_of FILE LINE...: the lines, and a kernel that stores VALUE.
source_of() {
	local kernel='kernel void k(global int *p)'
	[[ $1 == *.cl ]] || kernel='extern "C" __global__ void k(int *p)'
	printf '%s\n' "${@:2}" "$kernel { *p = VALUE; }" >"$1"
}

has() { grep -q -- "$1" "$BATS_TEST_TMPDIR/cached.out"; }
# shellcheck disable=SC2016 # a variable of jq
log_has() { holds --arg text "$1" '.log | contains($text)' <"$BATS_TEST_TMPDIR/cached.json"; }

@test "each language precompiles its includes, on disk and in memory" {
	header a.h '#define VALUE 41'
	for dialect in cl:gfx1030 cu:sm_90 hip:gfx1030; do
		TARGET=${dialect#*:}
		source_of "k.${dialect%:*}" '#include "a.h"'
		precompiles "k.${dialect%:*}"
	done
	EMIT=binary as_text k.hip
	includes_were kept

	source_of k.cl '#include <memory.h>'
	precompiles k.cl --header memory.h=a.h
	header a.h '#define VALUE 42'
	precompiles k.cl --header memory.h=a.h
	has 'i32 42'
	# An untrusted source shares nothing with the others.
	precompiles k.cl --header memory.h=a.h --no-filesystem
}

@test "a file that changes, appears or goes is noticed, and only what is read is listed" {
	mkdir first second
	echo '#define VALUE 41' >second/value.h
	header a.h '#if __has_include("extra.h")' '#include "extra.h"' '#else' '#include <value.h>' '#endif'
	source_of k.cl '#include "a.h"'
	precompiles k.cl -- -Ifirst -Isecond
	for change in 42:second/value.h 43:first/value.h 44:extra.h; do
		echo "#define VALUE ${change%:*}" >"${change#*:}"
		as_text k.cl -- -Ifirst -Isecond
		includes_were read
		has "i32 ${change%:*}"
	done

	rm extra.h first/value.h
	echo '#define VALUE 41' >second/value.h
	build k.cl -- -Ifirst -Isecond >/dev/null
	includes_were kept
	echo '#define VALUE 45' >extra.h
	expect_fresh miss k.cl -- -Ifirst -Isecond
}

@test "variants share the includes unless those test or expand the macro that differs" {
	header a.h '#define VALUE (SPARE + LOOSE)' '#ifdef TESTED' 'constant int tested = 1;' '#endif' \
		'#define PASTE(a, b) a##b' 'constant int PASTE(PAS, TED) = 2;' '#undef DROPPED'
	source_of k.cl '#define LOOSE 10' '#include "a.h"'
	precompiles k.cl -- -DSPARE=1
	source_of k.cl '/* Another' 'variant. */' '#define OTHER' '#define LOOSE 20' '#include "a.h"'
	as_text k.cl -- -DSPARE=2
	includes_were kept
	has 'i32 22'
	STATUS=1 as_text k.cl

	for macro in TESTED PASTED=other DROPPED; do
		as_text k.cl -- -DSPARE=2 "-D$macro"
		includes_were read
	done
	source_of k.cl '#define TESTED' '#define LOOSE 1' '#undef LOOSE' '#include "a.h"' '#define LOOSE 5'
	precompiles k.cl -- -DSPARE=2
	has 'i32 7'
}

@test "sources with other names and directories share the includes, unless one has its own" {
	mkdir include one two three
	header include/a.h '#define VALUE 41'
	source_of one/a.cl '#include "a.h"'
	precompiles one/a.cl -- -Iinclude
	source_of two/b.cl '#include "a.h"'
	as_text "$PWD/two/b.cl" -- -Iinclude
	includes_were kept
	header three/a.h '#define VALUE 43'
	source_of three/c.cl '#include "a.h"'
	precompiles three/c.cl -- -Iinclude
	has 'i32 43'
}

@test "includes that follow precompiled ones are precompiled on top of them" {
	header a.h 'enum { A = __COUNTER__ };' '#pragma once'
	header b.h '#include "a.h"' 'enum { B = __COUNTER__ + LATER };' '#define VALUE 100 * B + __COUNTER__'
	source_of k.cu '#define LATER 3' '#include "a.h"' '#define VALUE 1'
	TARGET=sm_90
	precompiles k.cu
	source_of k.cu '#define LATER 4' '#include "a.h"' '#include "b.h"' '#include "./a.h"'
	for did in kept built kept; do
		as_text k.cu
		includes_were $did
	done
	has 'i32 502'
}

@test "a macro counts where clang consults it without reading its name" {
	header a.h
	printf '%s\n' '#ifndef G' '#define G' '#undef VALUE' '#define VALUE __COUNTER__ + 40' \
		'constant int PASTE(n, __COUNTER__) = 1;' '#endif' >guarded.h
	header b.h '#include "guarded.h"' 'int f(global long *p) { return atom_inc(p); }'
	local start=('#define GLUE(a, b) a##b' '#define PASTE(a, b) GLUE(a, b)' '#include "guarded.h"' '#include "a.h"')
	source_of k.cl "${start[@]}"
	precompiles k.cl
	source_of k.cl "${start[@]}" '#include "b.h"'
	for _ in 1 2 3; do
		as_text k.cl
	done
	has 'i32 41'
	source_of k.cl "${start[@]}" '#undef G' '#include "b.h"'
	as_text k.cl
	has 'i32 42'
	source_of k.cl "${start[@]}" '#undef cl_khr_int64_base_atomics' '#include "b.h"'
	STATUS=1 as_text k.cl
}

@test "warnings of the text before the includes are kept, in their place" {
	header a.h '#warning from the header' '#define VALUE 1'
	source_of k.cl '/**/ /*/ a /*/ // b/*' '#include "a.h"'
	precompiles k.cl
	for before in $'#define TWICE 1\n#define TWICE 2' '/* a /* b */' $'/* a *\\\n/'; do
		source_of k.cl "$before" '#include "a.h"'
		as_text k.cl
	done

	header a.h '#pragma clang diagnostic ignored "-Wmacro-redefined"' '#define VALUE 1'
	source_of k.cl '#include "a.h"'
	as_text k.cl -- -Werror
	as_text k.cl -- -Werror
	source_of k.cl '#define TWICE 1' '#define TWICE 2' '#include "a.h"'
	STATUS=1 as_text k.cl -- -Werror
}

@test "the log has the headers' warnings, and the source's own lines" {
	header a.h '#warning from the header' '#define VALUE 1'
	source_of k.cl '#include "a.h"'
	precompiles k.cl
	printf '\xef\xbb\xbf// A comment.\r\n\r\n#include "a.h"\n' >other.cl
	as_text other.cl
	includes_were kept
	log_has 'In file included from other.cl:3:'
	echo 'int half_of(int x) { return x / 0; }' >>other.cl
	as_text other.cl
	includes_were kept

	header a.h '#define VALUE 1 / 0'
	source_of k.cl '#define TWICE 1' '#define TWICE 2' '#include "a.h"'
	precompiles k.cl
	log_has 'k.cl:4:'
	STATUS=1 as_text k.cl -- -Werror
	echo 'int broken(void) { return undeclared; }' >>k.cl
	STATUS=1 as_text k.cl
}

@test "names, lines and the order of functions are those of the text" {
	header a.h 'static __device__ int later(int);' \
		'template <class T> __device__ int twice(T x) { printf("%s", __FILE__); return later(x); }' \
		'namespace n { __global__ void z(int *p) { *p = twice(1.f); } }' \
		'extern "C" __global__ void a(int *p) { printf("a"); *p = twice(*p); }' \
		'static __device__ int later(int x) { printf("later"); return x; }' \
		'template <class T> __device__ int where(T) { return *__builtin_FILE() + adl(T()); }' \
		'struct s {}; __device__ int early() { return where(s()); }' \
		'static __device__ int table[2]; inline void *host() { return table; }'
	source_of k.cu '#include "a.h"' '__device__ int adl(s) { return __LINE__; }' '#define VALUE early()'
	TARGET=sm_90
	precompiles k.cu
	precompiles k.cu -- -lineinfo
	has 'filename: "./a.h"'
	cp k.cu k.hip
	TARGET=gfx1030 precompiles k.hip
}

@test "a file name that #line or system_header gives keeps its spelling" {
	TARGET=sm_90
	source_of k.cu '#include "a.h"' '#define VALUE where(1)[*p]'
	local where='template <class T> __device__ const char *where(T) { return __builtin_FILE(); }'
	header a.h '#pragma GCC system_header' "$where"
	precompiles k.cu -- -lineinfo
	has 'c"./a.h'
	for name in ./other.h a.h other.h; do
		header a.h "#line 1 \"$name\"" "$where"
		for _ in 1 2 3; do
			as_text k.cu
		done
	done
	includes_were kept
}

@test "the host's headers keep their spelling too" {
	needs_cuda
	header a.h '#include <vector>' '#define VALUE 1'
	source_of k.cu '#include "a.h"' '#define cudaStreamDefault 7'
	TARGET=sm_90
	precompiles k.cu -- -I/usr/local/cuda/./include
	log_has cuda/./include/driver_types.h
}

@test "a pragma's state goes on into the source" {
	header a.h '#pragma pack(1)' '#pragma OPENCL FP_CONTRACT OFF' '#pragma OPENCL EXTENSION cl_khr_fp16 : enable' \
		'#pragma clang diagnostic ignored "-Wdivision-by-zero"' '#define VALUE 1' '#pragma push_macro("VALUE")' \
		'#undef VALUE' '#define VALUE sizeof(struct { char c; int i; })'
	source_of k.cl '#include "a.h"' 'kernel void f(global float *p, half h) { *p = *p * p[1] + h + 1 / 0; }'
	precompiles k.cl -- -Wno-pragma-pack
	has 'i32 5'
	source_of k.cl '#include "a.h"' '#pragma pop_macro("VALUE")'
	as_text k.cl -- -Wno-pragma-pack
	includes_were read
	has 'i32 1'
}

@test "what a precompiled header would lose keeps the includes from being one" {
	source_of k.cl '#include "a.h"' 'constant char last[] = "x";' '#define VALUE 1'
	for line in 'constant char name[] = __BASE_FILE__;' '#pragma clang section rodata = "mine"' \
		'#pragma clang fp eval_method(double)' '#pragma clang diagnostic warning "-Wunused"' \
		'#pragma GCC visibility push(hidden)' 'constant int open ='; do
		header a.h "$line"
		for _ in 1 2 3; do
			STATUS=$([[ $line != *= ]] && echo 0 || echo 1) as_text k.cl
			includes_were read
		done
	done

	header a.h 'constant char day[] = __DATE__;'
	for _ in 1 2 3; do
		build k.cl | holds '.cache == "miss"'
		includes_were read
	done
}

@test "an error that clang holds back until a function runs on the device is not lost" {
	header a.h 'inline int host() { return 1; }' 'inline __host__ __device__ int both() { return host(); }'
	source_of k.cu '#include "a.h"' '#define VALUE 1'
	TARGET=sm_90
	precompiles k.cu
	for value in 'both()' '0 ? both() : 1'; do
		source_of k.cu '#include "a.h"' "#define VALUE $value"
		STATUS=1 as_text k.cu
	done
}

@test "a worker that dies on precompiled includes has the source tried without them" {
	header a.h '#define VALUE 1'
	source_of k.cl '#include "a.h"'
	precompiles k.cl
	echo '#pragma clang __debug crash' >>k.cl
	run ! build k.cl
	[[ $output == *crashed* ]]
	[ "$(grep -c 'tried again without shortcuts' "$DAEMON_LOG")" = 1 ]
}

@test "a new worker finds them in the store, and a damaged one costs a recompile" {
	common_setup
	start_daemon --log-level debug
	header a.h '#define VALUE 41'
	source_of k.cu '#include "a.h"'
	TARGET=sm_90
	precompiles k.cu
	jitcctl export all.bundle
	[ "$(stat -c %s all.bundle)" -lt 100000 ]

	restart_daemon
	emit ir k.cu >/dev/null
	[ "$(shortcuts)" = "kept-prelude kept-includes" ]

	stop_daemon
	sqlite3 cache/cache.db "UPDATE contents SET data = zeroblob(length(data))
		WHERE CAST(substr(data, 1, 4) AS TEXT) = 'CPCH'; SELECT changes()" | grep -x 2
	start_daemon --log-level debug
	emit ir k.cu -- -DAGAIN >/dev/null
	[[ $(shortcuts) != *kept-prelude* ]]
	for _ in 1 2 3; do
		as_text k.cu
	done
	includes_were kept
	common_teardown
}
