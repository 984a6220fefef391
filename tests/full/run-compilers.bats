#!/usr/bin/env bats
# The drop-ins for compilers that are slow or have to be fetched, beyond what all adapters do.

load ../dropins/helpers

setup() {
	common_setup
	start_daemon
	mkdir a bb
}

use() {
	use_compiler "$1"
	PROBE=("$TOOLS/nvrtc-probe" library "$LIBRARY")
}

# ROCm 6 gives each compile a random ID unless it is given one.
HIP_OPTIONS='--offload-arch=gfx906 -cuid=0'

hiprtc_gives_its_own_results() {
	use "$1"
	echo '#define N 4' >n.h
	printf '#include "n.h"\n#warning look\ntemplate <class T> __global__ void f(T *p) { *p = N; }\n' >k.hip
	steps=(name 'f<int>' compile "$HIP_OPTIONS")
	same "0 1 0" "${PROBE[@]}" header n.h n.h source "$PWD/a/k.hip" k.hip "${steps[@]}"
	same "1 0 0" "${PROBE[@]}" header n.h n.h source "$PWD/bb/k.hip" k.hip "${steps[@]}"
	printed _Z1fIiEvPT_
	printed 'warning: look'
	same "0 0 1" "${PROBE[@]}" source k.hip k.hip "${steps[@]}"
	printed "'n.h' file not found"

	printf '#define J(a, b, c) a##b##c\n__global__ void k(int *p) { *p = J(__, TIME, __)[7]; }\n' >k.hip
	through "0 0 1" "${PROBE[@]}" source k.hip k.hip compile "$HIP_OPTIONS"
	passed_because 'the date or the time'
	through "0 1 0" "${PROBE[@]}" source k.hip <(printf '#if 0\n__TIME__\n#endif\n') compile "$HIP_OPTIONS"
}

@test "a hit gives the code, log and lowered names of ROCm 5's hiprtc" { hiprtc_gives_its_own_results hiprtc-5; }
@test "a hit gives the code, log and lowered names of ROCm 6's hiprtc" { hiprtc_gives_its_own_results hiprtc-6; }

@test "CUDA's cuda.h counts for hiprtc if it is included, and not if clang only reads its version" {
	use hiprtc-5
	mkdir -p cuda/{bin,include,lib64,nvvm/libdevice}
	touch cuda/nvvm/libdevice/libdevice.10.bc
	cp /bin/true cuda/bin/ptxas
	PATH=$PWD/cuda/bin:$PATH
	echo '__global__ void k(int *p) { *p = 1; }' >k.hip
	printf '#include <cuda.h>\n__global__ void k(int *p) { *p = CUDA_VERSION; }\n' >included.hip
	options="$HIP_OPTIONS -I$PWD/cuda/include"
	steps=(source k.hip k.hip compile "$options" source k.hip included.hip compile "$options")
	echo '#define CUDA_VERSION 11040' >cuda/include/cuda.h
	through "0 2 0" "${PROBE[@]}" "${steps[@]}"
	echo '#define CUDA_VERSION 11050' >cuda/include/cuda.h
	same "1 1 0" "${PROBE[@]}" "${steps[@]}"
}

@test "hiprtc's key has the current device, its variables, and a directory that __FILE__ shows" {
	use hiprtc-6
	echo '__global__ void k(int *p) { *p = sizeof(__FILE__); }' >k.hip
	device=(library "$TOOLS/libamdhip64-mock.so" library "$LIBRARY" source k.hip k.hip compile -cuid=0)
	MOCK_GPU=gfx906 through "0 1 0" "${PROBE[@]}" "${device[@]}"
	MOCK_GPU=gfx1030 through "0 1 0" "${PROBE[@]}" "${device[@]}"
	MOCK_GPU=gfx906 through "1 0 0" "${PROBE[@]}" "${device[@]}"
	MOCK_GPU=gfx906 HIPRTC_COMPILE_OPTIONS_APPEND=-O1 through "0 1 0" "${PROBE[@]}" "${device[@]}"
	same "0 0 1" "${PROBE[@]}" "${device[@]}"
	passed_because 'the target is unknown'

	through "0 2 0" "${PROBE[@]}" source a/k.hip k.hip compile "$HIP_OPTIONS" source bb/k.hip k.hip compile "$HIP_OPTIONS"
}

@test "a hit gives the bitcode and the linked code of hiprtc, for the current device" {
	use hiprtc-6
	export MOCK_GPU=gfx906
	echo '__device__ int f(); __global__ void k(int *p) { *p = f(); }' >k.hip
	echo '__device__ int f() { return 1; }' >f.hip
	link=(library "$TOOLS/libamdhip64-mock.so" library "$LIBRARY" link '' data 100 k.bc)
	steps=(source k.hip k.hip compile '--offload-arch=gfx906 -fgpu-rdc -cuid=k' save k.bc
		source f.hip f.hip compile '--offload-arch=gfx906 -fgpu-rdc -cuid=f' save f.bc "${link[@]}" file 100 f.bc complete)
	through "0 3 0" "${PROBE[@]}" "${steps[@]}"
	mv through.out cold.out
	through "3 0 0" "${PROBE[@]}" "${steps[@]}"
	diff cold.out through.out
	same "1 0 0" "${PROBE[@]}" "${link[@]}" file 100 f.bc complete
	grep -E '^Linked: 0, [0-9]{4}' through.out
	MOCK_GPU=gfx906:xnack- same "0 1 0" "${PROBE[@]}" "${link[@]}" file 100 f.bc complete
	same "0 0 1" "${PROBE[@]}" "${link[@]}" complete
}

@test "a source that hiprtc compiles twice for a link gets two IDs, so that both can be linked" {
	use hiprtc-6
	export MOCK_GPU=gfx906
	echo 'static __device__ int n; static __global__ void k() { n++; } __device__ __attribute__((weak)) void *use = (void *)k;' >k.hip
	compile=(source k.hip k.hip compile '--offload-arch=gfx906 -fgpu-rdc')
	steps=("${compile[@]}" save 1.bc "${compile[@]}" save 2.bc
		library "$TOOLS/libamdhip64-mock.so" library "$LIBRARY" link '' data 100 1.bc data 100 2.bc complete)
	"${PROBE[@]}" "${steps[@]}" | grep 'complete: 0'
	for tally in "0 3 0" "3 0 0"; do
		through "$tally" "${PROBE[@]}" "${steps[@]}"
		printed 'complete: 0'
	done
}

@test "the hiprtc inside ROCm 6's libamdhip64 is served" {
	use hiprtc-6
	steps=(library "${LIBRARY%/*}/libamdhip64.so.6" source k.hip k.hip compile "$HIP_OPTIONS")
	echo '__global__ void k() {}' >k.hip
	same "0 1 0" "$TOOLS/nvrtc-probe" "${steps[@]}"
	same "1 0 0" "$TOOLS/nvrtc-probe" "${steps[@]}"
	printed 'compile: 0'
}

@test "libnvvm verifies and compiles with libdevice, as numba-cuda has it do" {
	use nvvm
	nvvm_module k __nv_sin >k.ll
	modules=(program module k.ll lazy "${CUDA_HOME:-/usr/local/cuda}/nvvm/libdevice/libdevice.10.bc")
	same "0 2 0" "${PROBE[@]}" "${modules[@]}" verify -arch=compute_80 compile -arch=compute_80
	same "2 0 0" "${PROBE[@]}" "${modules[@]}" verify -arch=compute_80 compile -arch=compute_80
	grep -E '^CompiledResult: 0, [0-9]{4}' through.out
	same "0 2 0" "${PROBE[@]}" "${modules[@]}" verify -arch=compute_80 compile '-arch=compute_80 -gen-lto'
	same "0 1 1" "${PROBE[@]}" "${modules[@]}" verify -arch=compute_80 compile -nonsense

	echo nonsense >k.ll
	same "0 0 2" "${PROBE[@]}" "${modules[@]}" verify '' compile ''
	printed 'parse'
}

@test "every version of nvJitLink 12's symbols is served" {
	use nvjitlink-12
	printf '.version 7.0\n.target sm_50\n.address_size 64\n.visible .entry k() { ret; }\n\0' >k.ptx
	link=(link -arch=sm_80 data 2 k.ptx complete)
	steps=("${link[@]}" symbols _12_0 "${link[@]}" symbols _12_9 "${link[@]}")
	same "0 6 0" "${PROBE[@]}" "${steps[@]}"
	same "6 0 0" "${PROBE[@]}" "${steps[@]}"
	[ "$(grep -c 'complete: 0' through.out)" = 3 ]
}

@test "NVRTC 13.3's tile IR is cached, and a hit unpacks the bundled headers as a compile does" {
	use nvrtc-13.3
	printf '#include <cuda_fp16.h>\n#include <cuda_tile.h>\n__tile_global__ void k(int *p) { *p = 1; }\n' >k.cu
	steps=(source k.cu k.cu compile "--enable-tile -std=c++20 -arch=compute_100 --use-bundled-headers=$PWD/headers")
	same "0 1 0" "${PROBE[@]}" "${steps[@]}"
	rm -r headers
	through "1 0 0" "${PROBE[@]}" "${steps[@]}"
	diff plain.out through.out
	grep -E '^TileIR: 0, [0-9]{3}' through.out
	[ -e headers/cuda_fp16.h ]
	echo '#define EDITED' >>headers/cuda_fp16.h
	through "0 1 0" "${PROBE[@]}" "${steps[@]}"
}

@test "NVRTC 13.3's -pch is cached" {
	use nvrtc-13.3
	printf '#include <cuda_fp16.h>\n__global__ void k(__half *p) { *p = __hadd(*p, *p); }\n' >k.cu
	steps=(source k.cu k.cu compile "-pch --use-bundled-headers=$PWD/headers")
	through "0 1 0" "${PROBE[@]}" "${steps[@]}"
	mv through.out cold.out
	through "1 0 0" "${PROBE[@]}" "${steps[@]}"
	diff cold.out through.out
	printed 'creating precompiled header'
}

@test "the launcher loads ROCm 6's HIP runtime, which says that it has no GPU" {
	use hiprtc-6
	echo 'kernel void k(void) {}' >k.cl
	LD_PRELOAD=${LIBRARY%/*}/libamdhip64.so.6 HIP_VISIBLE_DEVICES=-1 run -3 jitcctl launch k.cl --target gfx90a -g 1
	[[ $output == *"cannot open an AMD GPU: no ROCm-capable device"* ]]
}
