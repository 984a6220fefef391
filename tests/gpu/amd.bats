#!/usr/bin/env bats
# OpenCL C and HIP on an AMD GPU, through the HIP runtime.

load ../e2e/helpers
load ../piglit/piglit
load gpu

setup() { common_setup && needs_amd && start_daemon; }

@test "piglit's execute tests pass as code objects" {
	check_piglit --hip
}

@test "a local argument follows the kernel's own local memory" {
	echo 'kernel void k(local int *a, global int *out) { local int b[100]; size_t i = get_local_id(0);
		a[i] = i; a[9999 - i] = 100; b[i] = 10 * i; barrier(CLK_LOCAL_MEM_FENCE); out[i] = a[3 - i] + a[9996 + i] + b[3 - i]; }' >k.cl
	run -0 jitcctl launch k.cl --target "$TARGET" -g 4 -l 4 -a local:10000 -a zeros:4
	[ "$output" = "out = 133 122 111 100" ]
}

@test "instances of a HIP template reduce with shared memory and atomics" {
	cat >k.hip <<-'END'
		template <class T> __global__ void sum(const T *in, T *total)
		{
		    extern __shared__ char room[];
		    T *part = (T *)room;
		    part[threadIdx.x] = in[blockIdx.x * blockDim.x + threadIdx.x];
		    for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
		        __syncthreads();
		        if (threadIdx.x < half)
		            part[threadIdx.x] += part[threadIdx.x + half];
		    }
		    if (threadIdx.x == 0)
		        atomicAdd(total, *part);
		}
	END
	for type in int float double; do
		run -0 jitcctl launch k.hip --target "$TARGET" --name-expression "sum<$type>" \
			-g 1024 -l 128 --extra-local 1024 -a range:1024 -a zeros:1
		[ "$output" = "total = 523776" ]
	done
}

@test "HIP's printf prints" {
	cat >k.hip <<<'__global__ void k(int n) { printf("%s %d %.1f\n", "got", n, 1.5); }'
	run jitcctl launch k.hip --target "$TARGET" -g 1 -a 42
	[[ $output != *"come from libclc"* ]] || skip "needs ROCm's device libraries for $TARGET"
	[ "$output" = "got 42 1.5" ]
}
