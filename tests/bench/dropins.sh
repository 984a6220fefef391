#!/bin/bash
# Times the drop-ins beside the same calls without jitc. Every sample is a
# new process, the two sides take turns, and a figure is the median.
#
# Usage: dropins.sh [pocl-hits] [pocl-misses] [nvrtc] [hiprtc] [nvjitlink] [nvvm] [nvidia-opencl]
set -euo pipefail
tests=$(realpath "$(dirname "$0")/..")
# shellcheck source=tests/bench/scratch.bash
source "$(dirname "$0")/scratch.bash"
export PATH=$JITC_BUILD/tests/tools:$PATH POCL_CACHE_DIR=$scratch/pocl CUDA_CACHE_PATH=$scratch/cuda
cuda=${CUDA_HOME:-/usr/local/cuda}
jitcd --log-level warning &
daemon=$!
trap 'kill "$daemon"; wait; rm -rf "$scratch"' EXIT
until jitcctl stats >/dev/null 2>&1; do sleep 0.05; done

# sample ROUNDS COMMAND...: fills ./{plain,jitc}.times with "STEP MICROSECONDS" lines, where a step
# that comes twice is "build" and then "build2". "@" in an argument becomes a word of its own for
# each run. The first round only warms the caches.
sample() {
	local round side started prefix command=("${@:2}")
	rm -f ./*.times
	for ((round = 0; round <= $1; round++)); do
		for side in plain jitc; do
			prefix=(env)
			[ $side = plain ] || prefix=(jitcctl run --)
			started=${EPOCHREALTIME//[.,]/}
			"${prefix[@]}" "${command[@]//@/$RANDOM$RANDOM}" >output 2>/dev/null
			echo "time process $((${EPOCHREALTIME//[.,]/} - started))" >>output
			[ $side = plain ] || jitcctl wait
			! grep -E '^(build|compile|complete|data|launch|verify): [^0]' output || exit 1
			((round == 0)) || awk '$1 == "time" { print $2 (seen[$2]++ ? seen[$2] : ""), $3; sum += $2 != "process" ? $3 : 0 }
				END { print "calls", sum }' output >>$side.times
		done
	done
}

median() {
	awk -v step="$2" '$1 == step { print $2 }' "$1.times" | sort -n |
		awk '{ value[NR] = $1 } END { print value[int((NR + 1) / 2)] }'
}

report() {
	awk -v what="$1" -v ours="$2" -v peer="$3" -v theirs="$4" \
		'BEGIN { printf "%-44s %10.1f us   %-28s %10.1f us   %5.2fx\n", what, ours, peer, theirs, theirs / ours }'
}

# row WHAT PEER STEP
row() { report "$1" "$(median jitc "$3")" "$2" "$(median plain "$3")"; }

has_pocl() {
	export PIGLIT_CL_PLATFORM=Portable
	opencl-probe || { echo "skipped: PoCL is not installed"; return 1; }
	echo 'kernel void k(global int *p) { p[get_global_id(0)] += N; }' >small.cl
	cat "$CORPUS/darktable/dwt.cl" small.cl >dwt.cl
}

pocl-hits() {
	has_pocl || return 0
	for name in small dwt; do
		sample 15 opencl-probe timed source $name.cl build "-DN=1 -I $CORPUS/darktable" launch
		row "clBuildProgram, hit, $name.cl" "PoCL, its cache warm" build
		row "  the first launch" "PoCL, its cache warm" launch
	done
}

pocl-misses() {
	has_pocl || return 0
	sample 21 opencl-probe timed source small.cl build -DN=@ launch source small.cl build -DN=1@ launch
	row "clBuildProgram, miss, a process's first" "PoCL, cold" build
	row "clBuildProgram, miss, its second" "PoCL, cold" build2
}

nvrtc() {
	local library name peer="NVRTC, its cache warm"
	library=$(find -L "$cuda/lib64" -maxdepth 1 -name 'libnvrtc.so.*' 2>/dev/null | sort | head -n 1)
	[ -n "$library" ] || { echo "skipped: NVRTC is not installed"; return; }
	nvidia-smi >/dev/null 2>&1 || peer="NVRTC, no GPU so no cache"
	echo 'extern "C" __global__ void k(float *x, float *y) { y[threadIdx.x] += N * x[threadIdx.x]; }' >small.cu
	printf '#include <cuda_fp16.h>\nextern "C" __global__ void k(__half *x) { *x = __hadd(*x, __float2half(N)); }\n' >fp16.cu
	for name in small fp16; do
		sample 15 nvrtc-probe library "$library" timed source $name.cu $name.cu compile "-arch=sm_90 -DN=2 -I$cuda/include"
		row "nvrtcCompileProgram, hit, $name.cu" "$peer" compile
		row "  with nvrtcCreateProgram, which loads jitc" "$peer" calls
		sample 15 nvrtc-probe library "$library" timed source $name.cu $name.cu compile "-arch=sm_90 -DN=@.f -I$cuda/include"
		row "nvrtcCompileProgram, miss, $name.cu" "NVRTC, cold" compile
	done
}

# The first row of each pair is the compile alone. hiprtcCreateProgram() loads LLVM, also for a hit.
hiprtc() {
	local version library
	cat >multiply.hip <<-'END'
		extern "C" __global__ void multiply(const float *a, const float *b, float *c, int n)
		{
		    __shared__ float left[16][16], right[16][16];
		    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
		    float sum = 0;
		    for (int at = 0; at < n; at += 16) {
		        left[y][x] = a[row * n + at + x];
		        right[y][x] = b[(at + y) * n + column];
		        __syncthreads();
		        for (int i = 0; i < 16; i++)
		            sum += left[y][i] * right[i][x];
		        __syncthreads();
		    }
		    c[row * n + column] = tanhf(sum);
		}
	END
	for version in 5 6; do
		library=$("$tests/dropins/find-compiler" hiprtc-$version)
		sample 11 nvrtc-probe library "$library" timed source k.hip multiply.hip compile --offload-arch=gfx906
		row "hiprtcCompileProgram, hit, ROCm $version" hiprtc compile
		row "  with hiprtcCreateProgram" hiprtc calls
		sample 11 nvrtc-probe library "$library" timed source k.hip multiply.hip compile "--offload-arch=gfx906 -DN=@"
		row "hiprtc, all calls, miss, ROCm $version" hiprtc calls
	done
}

# nvJitLink has a cache of its own on a machine with a GPU, which these rows turn off.
nvjitlink() {
	local library input type name options
	library=$("$tests/dropins/find-compiler" nvjitlink)
	cat >sort.cu <<-'END'
		#include <cub/block/block_radix_sort.cuh>
		extern "C" __global__ void sort(int (*all)[8])
		{
		    using Sort = cub::BlockRadixSort<int, 256, 8>;
		    __shared__ Sort::TempStorage storage;
		    Sort(storage).Sort(all[blockIdx.x * 256 + threadIdx.x]);
		}
	END
	options="-arch=compute_90 -I$cuda/include -I$cuda/include/cccl"
	nvrtc-probe library "$("$tests/dropins/find-compiler" nvrtc)" source sort.cu sort.cu compile "$options" save PTX \
		source sort.cu sort.cu compile "$options -dlto" save LTO >/dev/null
	for input in '3 LTO -lto' '2 PTX'; do
		read -r type name options <<<"$input -arch=sm_90 -no-cache"
		sample 15 nvrtc-probe library "$library" timed link "$options" data "$type" "$name" complete
		row "nvJitLink, all calls, hit, CUB's sort as $name" nvJitLink calls
		sample 15 nvrtc-probe library "$library" timed link "$options" set NVJITLINK_ROUND=@ data "$type" "$name" complete
		row "nvJitLink, all calls, miss" nvJitLink calls
	done
}

# nvvm_rows WHAT LIBRARY MODULE...
nvvm_rows() {
	local calls=(program) module
	for module in "${@:3}"; do calls+=(module "$module"); done
	calls+=(lazy "$cuda/nvvm/libdevice/libdevice.10.bc" verify -arch=compute_90 compile -arch=compute_90)
	sample 21 nvrtc-probe library "$2" timed "${calls[@]}"
	row "libnvvm, all calls, hit, $1" libnvvm calls
	sample 21 nvrtc-probe library "$2" timed set NVVM_ROUND=@ "${calls[@]}"
	row "libnvvm, all calls, miss" libnvvm calls
}

nvvm() {
	local library
	library=$("$tests/dropins/find-compiler" nvvm)
	"$tests/../scripts/fetch-conda" "$CORPUS/numba" python=3.12 numba-cuda=0.5 'numpy<2.4'
	CUDA_HOME=${library%/nvvm/lib64/*} "$CORPUS/numba/bin/python" "$tests/bench/numba_modules.py"
	nvvm_rows "numba's Black-Scholes" "$library" numba-*.ll
	nvvm_rows "40 lines of IR" "$library" "$tests/bench/black_scholes.ll"
}

# Every eighth of piglit's programs, built in one process, with the geometric mean of those that
# both compilers accept. One that jitc leaves to the driver counts with all the time it takes.
nvidia-opencl() {
	local steps=() file
	export PIGLIT_CL_PLATFORM=NVIDIA
	opencl-probe || { echo "skipped: NVIDIA's OpenCL driver is not in /etc/OpenCL/vendors"; return; }
	while read -r file; do
		steps+=(source "$CORPUS/$file" build '')
	done < <(awk -F '\t' '/^piglit/ && $3 == "" && ++n % 8 == 0 { print $2 }' "$CORPUS/opencl.tsv")
	opencl-probe timed "${steps[@]}" 2>/dev/null | awk '/^time/ { time = $3 } /^build:/ { print time, $2 }' >driver
	CUDA_CACHE_PATH=$scratch/cuda-too jitcctl run --summary --compiler=jitc -- opencl-probe timed "${steps[@]}" 2>summary |
		awk '/^time/ { time = $3 } /^build:/ { print time, $2 }' >ours
	read -r count ours theirs < <(paste ours driver |
		awk '!$2 && !$4 { n++; a += log($1); b += log($3) } END { print n, exp(a / n), exp(b / n) }')
	report "--compiler=jitc, cold, $count piglit programs" "$ours" "NVIDIA's OpenCL, cold" "$theirs"
	sed -n 's/^jitc:/ /p' summary

	echo 'kernel void k(global int *p) { p[get_global_id(0)] += N; }' >small.cl
	JITC_COMPILER=jitc sample 7 opencl-probe timed source small.cl build -DN=@ launch
	row "--compiler=jitc, cold, small.cl" "NVIDIA's OpenCL, cold" build
	row "  the first launch" "NVIDIA's OpenCL, cold" launch
	sample 7 opencl-probe timed source small.cl build -DN=1 launch
	row "clBuildProgram, hit, small.cl" "NVIDIA's, its cache warm" build
}

[ $# -gt 0 ] || set -- pocl-hits pocl-misses nvrtc hiprtc nvjitlink nvvm
for scenario; do
	("$scenario")
done
