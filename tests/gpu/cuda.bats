#!/usr/bin/env bats
# CUDA C++ on an NVIDIA GPU.

load ../e2e/helpers
load gpu

setup() { common_setup && needs_nvidia && start_daemon; }

launch() { jitcctl launch "$BATS_TEST_DIRNAME/cuda/$1" --target "$TARGET" "${@:2}"; }

@test "instances of a template reduce with shuffles, shared memory and atomics" {
	for type in int float double; do
		run -0 launch reduce.cu --name-expression "sum<$type, 128>" --kernel "sum<$type, 128>" \
			-g 1024 -l 128 -a range:1024 -a zeros:1
		[ "$output" = "total = 523776" ]
	done
}

@test "an extern __shared__ array has the size of the launch" {
	run -0 launch reduce.cu --kernel reverse -g 4 -l 4 --extra-local 16 -a range:4
	[ "$output" = "data = 3 2 1 0" ]
}

@test "a __restrict__ pointer sees what another thread wrote before __syncthreads" {
	cat >k.cu <<-'END'
		extern "C" __global__ void k(int *__restrict__ p, int *__restrict__ sum)
		{
		    int before = *p;
		    __syncthreads();
		    if (threadIdx.x == 0)
		        *p = before + 1;
		    __syncthreads();
		    atomicAdd(sum, *p);
		}
	END
	run -0 jitcctl launch k.cu --target "$TARGET" -g 64 -l 64 -a 3 -a 0
	[ "$output" = $'p = 4\nsum = 256' ]
}

@test "the builtins and printf are right with and without the host's headers, and under the math options" {
	for options in "" -DFULL -G --use_fast_math "--prec-div=false --prec-sqrt=false --fmad=false"; do
		run -0 launch builtins.cu --kernel check -g 32 -l 32 -a 1 --options "$options"
		[ "$output" = "checked 42 -1099511627776 1.50 x" ]
	done
}

@test "a failed assertion is reported, unless NDEBUG is defined" {
	run -1 launch builtins.cu --kernel insist -g 1 -a 0
	[[ $output == *"builtins.cu"*"value > 0"* ]]
	launch builtins.cu --kernel insist -g 1 -a 0 -- -DNDEBUG
}

@test "halves and tensor cores compute" {
	run -0 launch half.cu --kernel square -g 4 -a range:4
	[ "$output" = "data = 0.5 2.5 6.5 12.5" ]
	run -0 launch half.cu --kernel multiply -g 32 -l 32 -a zeros:3
	[ "$output" = "corners = 16 256 4096" ]
}

@test "CUB and cooperative groups work" {
	run -0 launch libraries.cu -g 64 -l 64 -a zeros:1
	[ "$output" = "out = 2016" ]
}

@test "blocks form the clusters that the kernel asks for" {
	[ "${TARGET//[!0-9]/}" -ge 90 ] || skip "clusters need sm_90"
	echo 'extern "C" __global__ void __cluster_dims__(2) k(int *rank) { rank[blockIdx.x] = __clusterRelativeBlockRank(); }' >k.cu
	run -0 jitcctl launch k.cu --target "$TARGET" -g 4 -l 1 -a zeros:4
	[ "$output" = "rank = 0 1 0 1" ]
}

@test "objects of CUDA and LLVM IR link into one cubin" {
	echo 'extern "C" __device__ int twice(int); extern __device__ int bias;
		__global__ void k(int *out) { out[threadIdx.x] = twice(threadIdx.x) + bias; }' >k.cu
	echo '__device__ int bias = 100;' >bias.cu
	echo 'define i32 @twice(i32 %x) { %y = shl i32 %x, 1  ret i32 %y }' >twice.ll
	for file in k.cu bias.cu twice.ll; do
		jitcctl compile $file --target "$TARGET" --emit object -o $file.o
	done
	run -0 jitcctl launch --link ./*.o --target "$TARGET" --kernel k -g 3 -a zeros:3
	[ "$output" = "out = 100 102 104" ]
}
