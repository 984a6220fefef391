#!/usr/bin/env bats
# How an OpenCL source, its macros and the prelude come together. What a worker has compiled before
# may not show in a result.

load compiler

# outcome FILE [ARGUMENT...]: the status, the IR and the log.
outcome() {
	local status=0
	jitcctl purge --all >/dev/null
	emit ir "$@" >outcome.ll 2>outcome.log || status=$?
	echo "$status"
	cat outcome.ll outcome.log
}

# agrees EXPECTED FILE [OPTION...]
agrees() {
	outcome "$2" --no-cache -- "${@:3}" >ordinary
	grep -F -- "$1" ordinary
	outcome "$2" -- "${@:3}" | diff ordinary -
}

@test "the source is the main file" {
	cat >k.cl <<-'EOF'
		#pragma once
		#define UNUSED 1
		static int spare(void) { return 1; }
		constant char base[] = __BASE_FILE__;
		kernel void k(global int *o) { *o = base[*o] + __INCLUDE_LEVEL__ + __COUNTER__; __asm__("s_nop 1"); }
	EOF
	agrees '#pragma once in main file' k.cl
	agrees 'macro is not used' k.cl -Wunused-macros -DALSO_UNUSED
	agrees "unused function 'spare'" k.cl -Wall -Wpedantic -D_Reserved -Wreserved-identifier
}

@test "sources that end early, or cannot begin" {
	printf 'kernel void k(void) {' >open.cl
	agrees "expected '}'" open.cl
	printf '#if 1\n' >conditional.cl
	agrees 'unterminated conditional' conditional.cl
	echo '/* nothing */' >empty.cl
	agrees 'target triple' empty.cl -Wpedantic
	printf '\xef\xbb\xbfkernel void k(void)\r\n{ oops; }\r\n' >saved.cl
	agrees 'saved.cl:2:3' saved.cl
	echo '#import "self.cl"' >self.cl
	agrees 'target triple' self.cl
}

@test "macros mean what they do on clang's command line" {
	echo 'kernel void k(global int *o) { *o = A; }' >k.cl
	agrees 'store i32 1,' k.cl -DA
	agrees 'store i32 3,' k.cl -DA=2 -UA -DA=3
	agrees 'macro redefined' k.cl -DA=2 -DA=3
	agrees 'store i32 12,' k.cl '-DF(x,y)=x*y' '-DA=F(3,4)'
	agrees 'store i32 0,' k.cl -DA=1==2
	agrees 'expected expression' k.cl -DA=
	agrees 'macro name must be an identifier' k.cl -D1A
	agrees 'store i32 5,' k.cl '-DA=5 /* five */'
	agrees 'store i32 6,' k.cl $'-DA=6\n+1'
}

@test "a macro that the prelude uses still comes before it" {
	echo 'kernel void k(global int *o) { *o = CLK_LOCAL_MEM_FENCE; }' >k.cl
	agrees 'store i32 1,' k.cl -DCLK_LOCAL_MEM_FENCE=7
	echo 'kernel void k(global half4 *o) { }' >k.cl
	agrees "unknown type name 'half4'" k.cl -Ucl_khr_fp16
	echo 'kernel void k(global int *o) { *o = __B; }' >k.cl
	agrees 'store i32 2,' k.cl -D__B=A -DA=2
}

@test "each compile has its own directories, macros and settings" {
	mkdir one two
	echo '#define N 1' >one/n.h
	echo '#define N 2' >two/n.h
	printf '#include <n.h>\nkernel void k(global int *o) { *o = N + __OPENCL_C_VERSION__; }\n' >k.cl
	agrees 'store i32 121,' k.cl -Ione -Itwo
	agrees 'store i32 122,' k.cl -Itwo -Ione
	agrees 'store i32 202,' k.cl -Itwo -cl-std=CL2.0
	agrees "'n.h' file not found" k.cl -cl-std=CL2.0
}

@test "a source cannot take the name of the prelude" {
	echo 'kernel void k(void) {}' >k.cl
	run -2 build k.cl --name '/<toolchain>/opencl.h'
	[[ $output == *"the compiler's"* ]]
}

@test "a worker's first compile is guarded against running out of stack" {
	printf 'kernel void k(global int *o) { int %s p; *o = 1; }' "$(printf '*%.0s' {1..20000})" >k.cl
	local used=$PWD
	common_setup
	start_daemon --workers 1
	run -0 build "$used/k.cl"
	common_teardown
}

@test "NAN may initialize a table" {
	echo 'constant float t[] = { NAN }; kernel void k(global uint *o) { *o = as_uint(t[*o]); }' >k.cl
	run -0 jitcctl launch k.cl -g 1 -a 0
	[ "$output" = "o = 2147483647" ]
}

@test "OpenCL C 2.0 has its own features, whatever extensions the device lists" {
	echo 'kernel void k(global atomic_int *p, global int *q) { *q = atomic_fetch_add(p, 1) + get_fence((int *)q); }' >k.cl
	build k.cl --extensions cl_khr_fp64 -- -cl-std=CL2.0
	TARGET=host build k.cl --extensions cl_khr_fp64 -- -cl-std=CL2.0
}
