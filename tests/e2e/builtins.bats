#!/usr/bin/env bats
# OpenCL C's operators and builtins, held to piglit's expected values and to clang's declarations.

load helpers
load ../piglit/piglit
load ../kernels/overloads
load ../kernels/values

setup() { common_setup && start_daemon; }

@test "piglit's execute tests pass on the host" {
	check_piglit
}

@test "a sample of the overloads links for each kind of target" {
	check_overloads host 61
	check_overloads sm_75 59 --emit assembly
	check_overloads gfx1030 53
}

@test "a sample of the overloads that OpenCL C 2.0 and 3.0 add links with each library" {
	for target in host gfx1030 gfx1100; do
		check_later_overloads $target 67
	done
}

@test "what a library is known to get wrong is right on each target" {
	for target in host gfx1030 gfx1100; do
		check_facts $target
	done
}

@test "the atomics that a library lacks link, and work" {
	cat >k.cl <<-'EOF'
		kernel void k(global long *p, global int *i)
		{
		    atomic_fetch_add((atomic_uintptr_t *)p, (ptrdiff_t)-3);
		    atomic_fetch_sub_explicit((atomic_uintptr_t *)p, (ptrdiff_t)-10, memory_order_relaxed);
		    int expected = 5;
		    i[1] = atomic_compare_exchange_strong_explicit((atomic_int *)i, &expected, 1, memory_order_relaxed,
		                                                   memory_order_relaxed);
		}
	EOF
	[ "$(jitcctl launch k.cl --global 1 --arg 100 --arg 5,0 -- -cl-std=CL2.0 | xargs)" = 'p = 107 i = 1 1' ]
	for target in gfx1030 gfx1100; do
		jitcctl compile k.cl --target $target --emit optimized-ir -o k.ll -- -cl-std=CL2.0
		grep 'atomicrmw volatile add .* i64 -3' k.ll
		grep 'cmpxchg .* i32 5, i32 1 ' k.ll
	done
}

@test "a compare-exchange of floats compares their bits" {
	cat >k.cl <<-'EOF'
		kernel void k(global float *p, global int *swapped)
		{
		    float zero = 0, nan = p[1];
		    swapped[0] = atomic_compare_exchange_strong((atomic_float *)p, &zero, 2.0f);
		    swapped[1] = atomic_compare_exchange_strong((atomic_float *)p + 1, &nan, 3.0f);
		}
	EOF
	[ "$(jitcctl launch k.cl --global 1 --arg -0,nan --arg 7,7 -- -cl-std=CL2.0 | xargs)" = 'p = -0 3 swapped = 0 1' ]
	for target in gfx1030 gfx1100; do
		jitcctl compile k.cl --target $target --emit optimized-ir -o k.ll -- -cl-std=CL2.0
		[ "$(grep -c 'extractvalue { i32, i1 } %[0-9]*, 1' k.ll)" = 2 ]
		run -1 grep fcmp k.ll
	done
}
