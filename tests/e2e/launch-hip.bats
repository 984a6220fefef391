#!/usr/bin/env bats
# The HIP device without a GPU: the real runtime, which finds none, and a mock that checks each
# launch against the code object. tests/gpu/amd.bats runs kernels.

load helpers

setup() { common_setup && start_daemon; }

use_mock() {
	ln -s "$TOOLS/libamdhip64-launch-mock.so" libamdhip64.so.7
	export LD_LIBRARY_PATH=$PWD MOCK_GPU=gfx90a:sramecc+:xnack-
}

launch() { jitcctl launch "$1" --target gfx90a "${@:2}"; }

@test "the real HIP runtime loads, and says that it has no GPU" {
	needs_hip
	echo 'kernel void k(void) {}' >k.cl
	ASAN_OPTIONS=detect_leaks=0 HIP_VISIBLE_DEVICES=-1 run -3 launch k.cl -g 1
	[[ $output == *"cannot open an AMD GPU: "*"(HIP error 10"[01]")" ]]
}

@test "HIP gets each argument where the code object has it" {
	use_mock
	[ "$("$TOOLS/gpu-targets" | tail -n 1)" = "$MOCK_GPU" ]
	printf '\x07\0\0\0\x09\0\0\0' >pair.bin
	cat >k.cl <<-'END'
		typedef struct { int a; char b; } pair;
		kernel void k(char c, global int *out, pair p, local long *room, short3 v, constant int *none, double d)
		{ room[c] = p.a + v.z; barrier(CLK_LOCAL_MEM_FENCE); out[get_global_id(0)] = *room + *none + d; }
	END
	run -0 launch k.cl -g 8,6 -l 4,2 -a 1 -a 5,6,7 -a @pair.bin -a local:10 -a 2,3,4 -a null -a 1.5
	[ "${lines[0]}" = "2x3x1 groups of 4x2x1, 80 local bytes: 01 buffer[12] 0700000009000000 local 0200030004000000 buffer[0] 000000000000f83f" ]
	[ "${lines[1]}" = "out = 5 6 7" ]

	echo 'template <class T> __global__ void k(T n, T *out) { *out = n; } __global__ void idle() {}' >k.hip
	run -0 launch k.hip --name-expression 'k<short>' -k 'k<short>' -g 1024 -l 1024 --extra-local 16 -a 258 -a zeros:2
	[ "$output" = $'1x1x1 groups of 1024x1x1, 16 local bytes: 0201 buffer[4]\nout = 0 0' ]
	launch k.hip -k idle -g 1
}

@test "what HIP cannot launch is refused, with the reason" {
	use_mock
	cat >k.cl <<-'END'
		kernel void prints(void) { printf("%d\n", 1); }
		kernel void two(local int *a, local int *b) { *a = *b; }
		kernel void plain(void) {}
	END
	while IFS='|' read -r arguments reason; do
		read -ra words <<<"$arguments"
		run -2 launch k.cl -k "${words[@]}"
		[[ $output == "jitcctl: HIP cannot launch ${words[0]}, which $reason" ]]
	done <<-'END'
		prints -g 1|calls OpenCL's printf
		two -g 1 -a local:1 -a local:1|takes more than one pointer to local memory
		plain -g 1 --offset 1|has a global offset
		plain -g 1,4294967296|has 2^32 work-items or more in one dimension
	END
	launch k.cl -k plain -g 1
	run -3 jitcctl launch k.cl -k plain -g 1 --target gfx1030
	[[ $output == *"cannot load the binary on $MOCK_GPU"* ]]
}

@test "the piglit runner counts what HIP cannot launch apart" {
	use_mock
	run -0 --separate-stderr "$TOOLS/run-piglit" --hip --match execute/global-offset "$CORPUS"
	[[ ${lines[0]} == REFUSED*"has a global offset" ]]
	[[ ${lines[-1]} == *"on a mock"*"HIP cannot launch "[1-9]* ]]
	run -0 --separate-stderr "$TOOLS/run-piglit" --hip --match execute/get-work-dim "$CORPUS"
	[[ ${lines[0]} == REFUSED*"get_work_dim"* ]]
}
