#!/usr/bin/env bats
# Kernels are compiled apart, in parallel, and cached one by one. None of that may show in a result.

load compiler

# program VALUE: four kernels that share a helper, a table and a variable.
program() {
	cat <<-EOF
		constant int table[4] = { 3, 5, 7, 11 };
		global int counter = 9;
		static int pick(int i) { return table[i & 3] + counter; }
		kernel void a(global int *o) { *o = pick(*o) + $1; }
		kernel void b(global int *o) { counter = pick(*o); printf("b %s", "x"); }
		kernel void c(global float *o) { *o = exp(*o) + table[2]; __asm__ volatile("s_nop 1"); }
		kernel void d(global int *o) { local int l[8]; l[*o] = 1; a(o); *o = l[o[1]]; }
	EOF
}

# reuses COUNT FILE [OPTION...]: a miss that finds so many of its units stored.
reuses() {
	local before
	before=$(counter 'kernels_reused // 0')
	expect_fresh miss "$2" -- -cl-std=CL2.0 "${@:3}"
	holds '.kernels | length == 4' <fresh.json
	[ $(($(counter 'kernels_reused // 0') - before)) = "$1" ]
}

@test "a comment, an unused macro or another directory skips code generation" {
	program 1 >k.cl
	reuses 0 k.cl
	mkdir elsewhere
	{ echo '/* Moves every line. */' && program 1; } >elsewhere/other.cl
	reuses 5 elsewhere/other.cl
	reuses 5 k.cl -DUNUSED
	reuses 0 k.cl -O2
}

@test "editing a kernel compiles it again, with its callers and nothing else" {
	program 1 >k.cl
	reuses 0 k.cl
	program 2 >k.cl
	reuses 3 k.cl
	sed -i 's/exp(\*o)/exp(*o) * printf("new")/' k.cl
	reuses 4 k.cl
	sed -i 's/{ local int l/{ struct { int i; } t = { 1 }; o[2] = t.i; local int l/' k.cl
	reuses 4 k.cl
	sed -i 's/{ counter = pick/{ struct { float f; } u = { 1 }; o[2] = u.f; counter = pick/' k.cl
	reuses 4 k.cl
	sed -i 's/counter = 9/counter = 10/' k.cl
	reuses 4 k.cl
	sed -i 's/7, 11/8, 11/' k.cl
	reuses 0 k.cl
}

@test "the ELF has one note, and one of each program-scope variable" {
	program 1 >k.cl
	build k.cl -- -cl-std=CL2.0
	[ "$(notes out.elf | grep -c NT_AMDGPU_METADATA)" = 1 ]
	[ "$(notes out.elf | grep -c '\.symbol:')" = 4 ]
	[ "$(llvm-nm-22 out.elf | grep -cE ' (counter|table)$')" = 2 ]
	[ -z "$(llvm-nm-22 --undefined-only out.elf)" ]
}

@test "programs that cannot be cut still compile" {
	cat >k.cl <<-EOF
		#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable
		int one(void) { return 1; }
		int two(void) { return 2; }
		kernel void a(global int *o) { *o = (*o ? &one : &two)(); }
		kernel void b(global ulong *o) { *o = (ulong)&one; }
	EOF
	expect_fresh miss k.cl
	[ "$(llvm-nm-22 out.elf | grep -c ' one$')" = 1 ]
}

@test "a result depends neither on the threads nor on what the worker did before" {
	program 1 >k.cl
	echo 'kernel void k(global float *o) { *o = fmin(*o, o[1]) / o[2] + 0.0f; }' >math.cl
	echo '__asm__(".amdhsa_code_object_version 6"); kernel void k(void) {}' >directive.cl
	echo 'kernel void k(void) { __asm__("nonsense"); }' >wrong.cl
	build math.cl --no-cache -- -cl-fast-relaxed-math
	build directive.cl --no-cache || true
	run -1 build wrong.cl
	build math.cl --no-cache -- -g -mcode-object-version=6
	jitcctl compile math.cl --target gfx1030 --no-cache -o math.elf
	build k.cl --no-cache -- -cl-std=CL2.0

	local used=$PWD
	common_setup
	start_daemon --workers 1
	(cd "$used" && jitcctl compile math.cl --target gfx1030 -o - | cmp - math.elf)
	(cd "$used" && jitcctl compile k.cl --target gfx1030 -o - -- -cl-std=CL2.0 | cmp - out.elf)
	common_teardown
}
