#!/usr/bin/env bats
# jitcctl launch, and what only the host target has.

load helpers

setup() { common_setup && start_daemon; }

saxpy() {
	cat >saxpy.cl <<-'EOF'
		kernel void saxpy(float a, global const float *x, global float *y)
		{
		    size_t i = get_global_id(0);
		    y[i] += a * x[i];
		}
	EOF
}

faulty() {
	cat >helper.h <<-'EOF'
		void inner(global int *p, int how)
		{
		    if (how == 0)
		        __builtin_trap();
		    assert(how != 1);
		    p[1000] = how;
		}
	EOF
	cat >k.cl <<-'EOF'
		#include <assert.h>
		#include "helper.h"
		void outer(global int *p, int how)
		{
		    barrier(CLK_LOCAL_MEM_FENCE);
		    if (get_global_id(0) == 5 && get_global_id(1) == 1) {
		        printf("going in\n");
		        inner(p, how);
		    }
		}
		kernel void k(global int *p, int how)
		{
		    outer(p, how);
		}
	EOF
}

@test "arguments come in order or by name, and writable buffers are printed" {
	saxpy
	run -0 jitcctl launch saxpy.cl --kernel saxpy --global 4 --arg 2 --arg range:4 --arg fill:4:0.1
	[ "$output" = "y = 0.1 2.1 4.1 6.1" ]
	run -0 jitcctl launch saxpy.cl --global 2 --local 1 --arg y=1,2 --arg 0.5 --arg x=4,inf --json
	holds '. == {"printf":"","buffers":{"y":[3,"inf"]}}' <<<"$output"
}

@test "buffers come from files and go to files" {
	saxpy
	printf '\xef\xbb\xbf1, 2\r\n3\r\n' >'my numbers=.txt'
	run -0 jitcctl launch saxpy.cl -g 3 -a 2 -a 'text:my numbers=.txt' -a zeros:3 --save y=y.bin
	[ "$output" = "" ]
	run -0 jitcctl launch saxpy.cl -g 3 -a 10 -a @y.bin -a @y.bin
	[ "$output" = "y = 22 44 66" ]
}

@test "wrong usage is named, with status 2" {
	saxpy
	printf abc >three.bin
	while IFS='|' read -r arguments message; do
		# shellcheck disable=SC2086 # the arguments are meant to be split
		run -2 jitcctl launch saxpy.cl $arguments </dev/null
		[[ $output == *"$message"* ]]
	done <<-'EOF'
		-a 1|--global
		-g 4 -a 1|saxpy(float a, float* x, float* y) needs 3 --arg, not 1
		-g 4 -k nope|there is no kernel nope; the program has saxpy
		-g 4 -l 3 -a 1 -a range:4 -a range:4|not a positive multiple of the local size 3
		-g 0 -a 1 -a range:4 -a range:4|not a positive multiple
		-g 2048 -l 2048 -a 1 -a range:4 -a range:4|1 to 1024 work-items
		-g 4,4 -l 2 -a 1 -a range:4 -a range:4|as many numbers as --global
		-g 1 -a 1x -a 1 -a 1|argument a (float): '1x' is not a number
		-g 1 -a 1,2 -a 1 -a 1|argument a takes 4 bytes
		-g 1 -a 1 -a char:300 -a 1|'300' is out of range
		-g 1 -a 1 -a local:4 -a 1|does not point to local memory
		-g 1 -a 1 -a @three.bin -a 1|3 bytes are not a whole number of elements
		-g 1 -a 1 -a @missing -a 1|cannot read missing
		-g 1 -a 1 -a zeros:2000000000 -a 1|at most 2 GiB
		-g 1 -a 1 -a z=1 -a 1|has no argument z
		-g 1 -a 1 -a 1 -a 1 --save y=saxpy.cl|would overwrite the source
		-g 1 -t spirv|not on spirv
	EOF
}

@test "a required group size is the default, and no other is taken" {
	echo '__attribute__((reqd_work_group_size(3, 1, 1))) kernel void k(global int *p)
		{ *p = get_local_size(0); }' >k.cl
	run -0 jitcctl launch k.cl -g 6 -a 0
	[ "$output" = "p = 3" ]
	run -2 jitcctl launch k.cl -g 6 -l 2 -a 0
	[[ $output == *"requires work-groups of 3 x 1 x 1"* ]]
}

@test "with --trace, a trap, an assertion and a bad access report each frame" {
	faulty
	while IFS='|' read -r how line cause; do
		for level in -O0 -O3; do
			run -1 jitcctl launch k.cl -g 8,2 -l 4,1 -a zeros:4 -a "$how" -- --trace "$level"
			[ "${#lines[@]}" = 5 ]
			[ "${lines[0]}" = "going in" ]
			[[ ${lines[1]} == "jitcctl: $cause"*" in kernel k, work-item (5, 1) of group (1, 1)" ]]
			[[ ${lines[2]} == "  in inner at "*"helper.h:$line" ]]
			[ "${lines[3]}" = "  in outer at k.cl:8" ]
			[ "${lines[4]}" = "  in k at k.cl:13" ]
		done
	done <<-'EOF'
		0|4|trap
		1|5|assertion `how != 1' failed
		2|6|invalid memory access
	EOF
}

@test "--trace names the functions of a source that has no lines" {
	cat >k.ll <<-'EOF'
		define void @helper() { call void @llvm.trap()  unreachable }
		define ptx_kernel void @k() { call void @helper()  ret void }
	EOF
	run -1 jitcctl launch k.ll -g 1 -- --trace
	[ "$output" = $'jitcctl: trap in kernel k, work-item (0) of group (0)\n  in helper\n  in k' ]
}

@test "without --trace, a fault still names the kernel and the work-item" {
	faulty
	run -1 jitcctl launch k.cl -g 8,2 -l 4,1 -a zeros:4 -a 0 --threads 3
	[ "$output" = $'going in\njitcctl: trap in kernel k, work-item (5, 1) of group (1, 1)' ]
}

@test "launches of one module run side by side, and survive faults" {
	"$TOOLS/launcher" side-by-side
	"$TOOLS/launcher" own-fault
}

@test "large private arrays fit, and endless recursion is a fault" {
	cat >k.cl <<-'EOF'
		kernel void big(global int *p)
		{
		    volatile int many[1 << 22];
		    many[*p] = 5;
		    *p = many[*p];
		}
		int deeper(volatile int *above) { volatile int here = *above; return deeper(&here) + here; }
		kernel void endless(global int *p) { volatile int top = *p; *p = deeper(&top); }
	EOF
	run -0 jitcctl launch k.cl -k big -g 1 -a 0
	[ "$output" = "p = 5" ]
	run -1 jitcctl launch k.cl -k endless -g 1 -a 0 -- --trace
	[[ $output == *"invalid memory access"*"in deeper at k.cl:7"*"..." ]]
}

@test "a full printf buffer keeps whole lines, and the kernel and the user are told" {
	cat >k.cl <<-'EOF'
		kernel void k(global int *refused)
		{
		    if (printf("%v8ld\n", (long8)get_global_id(0)) == -1)
		        atomic_inc(refused);
		}
	EOF
	jitcctl launch k.cl -g 20000 -a 0 >out 2>errors
	fitted=$((1024 * 1024 / 68))
	[ "$(wc -l <out)" = $((fitted + 1)) ]
	[ "$(tail -n 1 out)" = "refused = $((20000 - fitted))" ]
	grep -q "printf buffer was full" errors
}

@test "printf marks a string that it has to cut, and no other" {
	printf '%s\n' 'kernel void k(constant char *s) { printf("%s|%d\n", s, 1); }' >k.cl
	printf '%0256d\0' 0 >fits
	printf '%0257d\0' 0 >longer
	[ "$(jitcctl launch k.cl -g 1 -a @fits)" = "$(printf '%0256d|1' 0)" ]
	[ "$(jitcctl launch k.cl -g 1 -a @longer)" = "$(printf '%0256d...|1' 0)" ]
}

@test "a printf that cannot work is an error that names it, on every target" {
	while IFS='|' read -r call message; do
		echo "kernel void k(constant char *text, float4 v) { $call; }" >k.cl
		for target in host sm_90 gfx1030; do
			run -1 jitcctl compile k.cl --target "$target" --emit assembly -- -w
			[[ $output == *"$message"* ]]
		done
	done <<-'EOF'
		printf("a %n\n", 1)|%n in "a %n\x0a" is not a conversion
		printf("%d %s", 1)|%s in "%d %s" has no argument
		printf("%v2hlf", v)|does not match the type
		printf("%d", v.x)|does not match the type
		printf(text)|must be a string literal
	EOF
}

@test "the host's binary has no writable data, and names the libraries that it needs" {
	cat >k.cl <<-'EOF'
		#if defined(__NVPTX__) || defined(__CUDA_ARCH__)
		#error this is no GPU
		#endif
		kernel void k(global float *p, local int *scratch)
		{
		    local float shared[10];
		    float own[100];
		    for (int i = 0; i < 100; i++)
		        own[i] = p[i];
		    shared[get_local_id(0)] = native_sin(own[*scratch]);
		    barrier(CLK_LOCAL_MEM_FENCE);
		    printf("%f\n", shared[1]);
		}
	EOF
	jitcctl compile k.cl --target host -o k.so --json >k.json
	run -1 grep -E ' \.(data|bss|tbss|tdata) ' <(readelf -SW k.so)
	[ "$(readelf -d k.so | grep -o 'lib.*so[.0-9]*\]' | grep -c 'libm.so.6')" = 1 ]
	jq -e '.kernels[0] | .local_memory == 40 and .private_memory == 400 and .code_size > 0 and
		(.dynamic_stack | not) and
		(.args | map([.offset, .size])) == [[0, 8], [8, 4]]' k.json
}

@test "what the host lacks is named" {
	echo 'kernel void k(read_only image2d_t picture) {}' >k.cl
	run -1 jitcctl compile k.cl --target host
	[[ $output == *"argument picture of k"*image2d_t* ]]
	echo 'int system(int); kernel void k(global int *p) { *p = system(1); }' >k.cl
	run -1 jitcctl compile k.cl --target host
	[[ $output == *"undefined function 'system'"* ]]
	echo 'kernel void k(global int *p) { *p = __nvvm_read_ptx_sreg_tid_x(); }' >k.cl
	run -1 jitcctl compile k.cl --target host
	[[ $output == *"has no llvm.nvvm.read.ptx.sreg.tid.x"* ]]
	run -2 jitcctl compile k.cl --target gfx1030 -- --trace
}
