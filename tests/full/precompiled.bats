#!/usr/bin/env bats
# Real programs give the same results on precompiled includes as on their text. PRECOMPILED_SEED
# chooses the sample, and PRECOMPILED_SCALE multiplies its size.
# shellcheck disable=SC2034 # as_text reads TARGET

load ../e2e/compiler
load ../e2e/precompiled
load cuda-programs

# sample COUNT: print that many of the lines of standard input.
sample() {
	awk -v seed="${PRECOMPILED_SEED:-1}" 'BEGIN { srand(seed) } { print rand() "\t" $0 }' | sort |
		awk -v count="$(($1 * ${PRECOMPILED_SCALE:-1}))" 'NR <= count' | cut -f 2-
}

# thrice FILE [ARGUMENT...]: compare as the includes are read, built and kept, the last as a binary.
thrice() {
	echo "$*"
	as_text "$@"
	as_text "$@"
	EMIT=binary as_text "$@"
	[[ $(shortcuts) != *kept-includes* ]] || ((++KEPT))
}

# rows PROJECT COUNT
rows() {
	local source options
	cd "$CORPUS" || return
	while IFS=$'\t' read -r _ source options; do
		read -ra options <<<"$options"
		thrice "$source" -- "${options[@]}"
	done < <(grep -h "^$1/" opencl*.tsv | sample "$2")
}

@test "darktable and hashcat" {
	rows darktable 6
	[ "$KEPT" -ge 1 ]
	KEPT=0
	rows hashcat 1
	[ "$KEPT" -ge 1 ]
}

@test "cuda_fp16.h, cuRAND, and headers of CUB and libcu++" {
	needs_cuda
	local TARGET=sm_90 header
	thrice "$ROOT/tests/gpu/cuda/half.cu"
	cat >noise.cu <<-'E'
		#include <curand_kernel.h>
		__global__ void noise(float *p) { curandState s; curand_init(1, threadIdx.x, 0, &s); *p = curand_normal(&s); }
	E
	thrice noise.cu
	while read -r header; do
		{ echo "#include <$header>" && cat "$ROOT/tests/gpu/cuda/libraries.cu"; } >k.cu
		thrice k.cu
	done < <(cd /usr/local/cuda/include/cccl &&
		printf '%s\n' cub/{block,warp}/*.cuh cuda/std/{array,chrono,complex,mdspan,optional,variant} | sample 1)
	[ "$KEPT" -ge 3 ]
}

@test "HIP's headers, and the C++ library's" {
	needs_hip
	cat >k.hip <<-'E'
		#include <hip/hip_complex.h>
		#include <algorithm>
		#include <array>
		#include <variant>
		#include <hip/hip_cooperative_groups.h>
		#include <hip/hip_fp16.h>
		__global__ void k(__half *h, hipFloatComplex *z)
		{
		    std::array<int, 2> at = { 1, int(cooperative_groups::this_thread_block().thread_rank()) };
		    *h = __hmul(*h, h[1]);
		    *z = hipCmulf(*z, z[std::variant<char, int>(std::min(at[0], at[1])).index()]);
		}
	E
	thrice k.hip
	[ "$KEPT" = 1 ]
}

@test "CuPy's programs, each in a directory of its own" {
	needs_cuda
	PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$JITC_BUILD/lib/jitc/python generate cupy
	local TARGET=sm_90 program options names
	while read -r program; do
		mapfile -t options < <(jq -r '.options[]' "${program%.cu}.json")
		mapfile -t names < <(jq -r '"--name-expression=" + .names[]' "${program%.cu}.json")
		echo "$program"
		STATUS='[01]' as_text "$program" --name "$PWD/$RANDOM/${program##*/}" "${names[@]}" -- "${options[@]}"
		[[ $(shortcuts) != *kept-includes* ]] || ((++KEPT))
	done < <(find programs -name '*.cu' | sort | sample 16)
	[ "$KEPT" -ge 8 ]
}
