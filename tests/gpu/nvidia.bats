#!/usr/bin/env bats
# OpenCL C on an NVIDIA GPU, under both of its drivers.

load ../e2e/helpers
load ../piglit/piglit
load gpu

setup() { common_setup && needs_nvidia && start_daemon; }

@test "piglit's execute tests pass as cubins" {
	check_piglit --cuda
}

@test "the example launches from the metadata alone" {
	run -0 "$JITC_BUILD/examples/launch-cuda"
	[ "$output" = "2017 6113 10209 14305" ]
}

@test "local arguments can take more than 48 KiB" {
	echo 'kernel void k(local int *a, local int *b, global int *out) {
		a[9999] = 1; b[9999] = 2; barrier(CLK_LOCAL_MEM_FENCE); *out = a[*out] * 10 + b[*out]; }' >k.cl
	run -0 jitcctl launch k.cl --target "$TARGET" -g 1 -a local:10000 -a local:10000 -a 9999
	[ "$output" = "out = 12" ]
}

@test "a kernel that needs many registers runs at its max_group_size" {
	echo 'kernel void k(global float16 *p) { float16 v[7];
		for (int i = 0; i < 7; i++) v[i] = p[i];
		for (int n = p[0].x; n < 9; n++) for (int i = 0; i < 7; i++) v[i] = v[i] * v[(i + 1) % 7].lo.s0123456701234567 + 1;
		for (int i = 0; i < 7; i++) p[i] = v[i]; }' >k.cl
	size=$(jitcctl compile k.cl --target "$TARGET" --json | jq '.kernels[0].max_group_size')
	[ "$size" -lt 1024 ]
	jitcctl launch k.cl --target "$TARGET" -g "$size" -l "$size" -a zeros:7 --quiet
}

@test "under NVIDIA's OpenCL driver, a cubin sees what the driver's own code sees" {
	run -0 "$TOOLS/nvidia-opencl" "$TARGET"
	[ "$output" = "printed 7,8 ok" ]
}
