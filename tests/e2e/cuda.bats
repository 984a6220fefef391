#!/usr/bin/env bats
# CUDA C++ and HIP. tests/gpu/cuda.bats runs the CUDA samples; here they are only compiled.

load helpers

SAMPLES=$ROOT/tests/gpu/cuda

setup() { common_setup && start_daemon; }


# These two cannot reach the host's headers, and leave the text in the file "out".
ptx() { jitcctl compile "$1" -t sm_90 --no-filesystem --emit assembly -o out "${@:2}"; }
amd_assembly() { jitcctl compile "$1" -t gfx1030 --no-filesystem --emit assembly -o out "${@:2}"; }

# kernel FILE BODY: write a kernel k, which has `float *p`.
kernel() { echo "extern \"C\" __global__ void k(float *p) { $2 }" >"$1"; }

write_templates() {
	cat >"$1" <<-'END'
		struct pair { char c; double d; };
		namespace ns { template <class T, int N> __global__ void scale(const T *__restrict__ in, T *out, pair by, float4 v)
		{ out[threadIdx.x] = in[blockIdx.x] * by.d * N + v.w; } }
		static __device__ int counter;
		__constant__ float table[4];
		template <class T> __global__ void unused(T) {}
	END
}

@test "name expressions instantiate templates, and give symbols that the binary exports" {
	write_templates k.hip
	run -0 jitcctl compile k.hip -t gfx1030 -o out --json --name-expression 'ns::scale<float, 2>' \
		--name-expression '&ns::scale<int, 1 + 2>' --name-expression '&counter' --name-expression table
	[ "$(jq -c '[.kernels[].name]' <<<"$output")" = '["ns::scale<float, 2>","ns::scale<int, 3>"]' ]
	[ "$(jq -r '.lowered_names[1].expression' <<<"$output")" = '&ns::scale<int, 1 + 2>' ]
	diff <(jq -r '.lowered_names[].symbol' <<<"$output" | sort) \
		<(llvm-nm-22 --dynamic --just-symbol-name out | grep -v '\.kd$' | sort)
}

@test "lowered names are those of NVRTC" {
	write_templates k.cu
	run -0 ptx k.cu --json --name-expression 'ns::scale<float, 2>' --name-expression '&table'
	[ "$(jq -c '[.lowered_names[].symbol]' <<<"$output")" = '["_ZN2ns5scaleIfLi2EEEvPKT_PS1_4pair6float4","table"]' ]
	grep -F '.entry _ZN2ns5scaleIfLi2EEEvPKT_PS1_4pair6float4(' out
	run -1 grep -e __jitc_name -e unused out
}

@test "arguments have their names, types, qualifiers and places" {
	local expected='["in","float*",["const","restrict"],0,8,"out","float*",[],8,8,"by","pair",[],16,16,"v","float4",[],32,16]'
	write_templates k.cu
	write_templates k.hip
	ptx k.cu --json --name-expression 'ns::scale<float, 2>' >cuda.json
	jitcctl compile k.hip -t gfx1030 -o out --json --name-expression 'ns::scale<float, 2>' >hip.json
	for file in cuda.json hip.json; do
		[ "$(jq -c '[.kernels[0].args[] | .name, .type, .qualifiers, .offset, .size]' $file)" = "$expected" ]
	done
}

@test "a wrong name expression is named" {
	echo '__device__ void helper() {} __global__ void declared();' >k.cu
	for expression in 'absent<int>' helper declared 42; do
		run -1 ptx k.cu --name-expression "$expression"
		[[ $output == *"$expression"* ]]
	done
	run -2 ptx k.cu --name-expression '0); int x = (0'
}

@test "no cache changes a byte, whichever prelude a worker has made before" {
	write_templates k.hip
	kernel other.hip '*p = N;'
	cache_of other.hip -- -DN=1 -ffast-math
	expect_fresh miss k.hip --name-expression 'ns::scale<float, 2>' -- -g
	expect_fresh hit k.hip --name-expression 'ns::scale<float, 2>' -- -g
	expect_fresh miss other.hip -- -DN=2
	cp k.hip k.cu
	expect_fresh miss k.cu --target sm_90 --emit assembly --name-expression 'ns::scale<int, 2>'
}

@test "a source may define what the standard library has, or include its simple headers" {
	cat >own.cu <<-'END'
		typedef long long int64_t; typedef unsigned uint; enum { INT_MAX, CUDA_VERSION };
		namespace std { template <class T> struct numeric_limits {}; __device__ float sqrt(float); }
		__global__ void k(int64_t *p) { for (int x : { 1, 2 }) *p += std::move(x); }
	END
	cat >simple.cu <<-'END'
		#include <assert.h>
		#include <cfloat>
		#include <climits>
		#include <cmath>
		#include <cstddef>
		#include <cstdint>
		#include <stdio.h>
		#include <cuda_runtime.h>
		__global__ void k(std::uint64_t *p) { *p = fabs(FLT_MAX * M_PI) + INT_MAX + UINT16_MAX + offsetof(int2, y); }
	END
	for file in own.cu simple.cu; do
		ptx $file -- -Wall -Wextra -Werror
	done
	sed s/cuda_runtime.h/hip\\/hip_runtime.h/ simple.cu >simple.hip
	amd_assembly simple.hip -- -Wall -Wextra -Werror
}

@test "a user's macros cannot break the prelude, and a byte order mark and CRLF change nothing" {
	kernel k.cu '*p = min(T, N);'
	ptx k.cu -- -DT=1 -DN=2 -Dvalue=3
	mv out clean
	{ printf '\xef\xbb\xbf' && sed 's/$/\r/' k.cu; } >saved.cu
	ptx saved.cu --name-expression k -- -DT=1 -DN=2
	cmp out clean
}

@test "NVRTC's options change the code as they do there" {
	kernel k.cu 'p[0] = p[1] / p[2]; p[3] = sqrtf(p[4]); p[5] = p[6] * p[7] + p[8];'
	while read -r expected options; do
		ptx k.cu --options "$options"
		grep -F -e "$expected" out
	done <<-'END'
		div.rn.f32 -arch=sm_90 --std c++17
		sqrt.rn.f32 --gpu-architecture compute_90 -std=c++11
		fma.rn.f32 --fmad=true
		mul.rn.f32 -fmad=false
		div.full.f32 --prec-div=false
		sqrt.approx.f32 -prec-sqrt false
		div.rn.ftz.f32 --ftz=true
		div.approx.ftz.f32 --use_fast_math
		div.rn.ftz.f32 -use_fast_math --prec-div=true
		.maxnreg --maxrregcount=32
		.loc -lineinfo
		.debug_info -G
	END
}

@test "NVRTC's spellings of the preprocessor's options, and its default execution space, work" {
	mkdir include
	echo '#define A 1' >include/a.h
	echo '#define B 2' >b.h
	cat >k.cu <<-'END'
		#include <a.h>
		#warning unseen
		static_assert(A + B + C == 6, "");
		int plain() { return D + 0; }
		__global__ void k(int *p, const int *q) { *p = plain() + *q; }
	END
	local options=(--include-path=include --pre-include b.h --define-macro C=3 -DD=x --undefine-macro=D -DD=)
	run -0 jitcctl compile k.cu -t sm_90 --emit assembly -o out --json -- "${options[@]}" \
		--disable-warnings -default-device --restrict
	[ "$(jq -r .log <<<"$output")" = "" ]
	grep ld.global.nc out
}

@test "an option or a target that cannot be honoured is refused by name" {
	kernel k.cu ''
	kernel k.hip ''
	for option in -arch=sm_80 --maxrregcount=0 --ftz=yes -dlto -Xptxas; do
		run -2 ptx k.cu -- $option
		[[ $output == *"${option%=*}"* || $output == *architecture* ]]
	done
	for option in --offload-arch=gfx90a --gpu-max-threads-per-block=2000 -fgpu-rdc -mllvm; do
		run -2 jitcctl compile k.hip -t gfx1030 -- $option
		[[ $output == *"${option%=*}"* ]]
	done
	run -2 jitcctl compile k.cu -t gfx1030
	[[ $output == *"CUDA is compiled for NVIDIA's targets"* ]]
	run -2 jitcctl compile k.hip -t host
	[[ $output == *"HIP is compiled for AMD's targets"* ]]
}

@test "relocatable code is refused for every output that cannot be linked" {
	needs_cuda
	kernel k.cu ''
	kernel k.hip ''
	for emit in binary assembly ir; do
		run -2 jitcctl compile k.cu -t sm_90 --emit $emit -o out -- -rdc=true
		run -2 jitcctl compile k.hip -t gfx1030 --emit $emit -o out -- -fgpu-rdc
		[[ $output == *"is an object here"* ]]
	done
	jitcctl compile k.cu -t sm_90 --emit object -o out -- -dc
}

@test "__restrict__ keeps no value across a barrier or a fence, and keeps the read-only cache" {
	for wait in '__syncthreads()' '__syncwarp()' '__threadfence()' 'asm volatile("bar.sync 1;" ::: "memory")'; do
		cat >k.cu <<-END
			__device__ int change(int *__restrict__ p) { int before = *p; $wait; return *p - before; }
			__global__ void k(int *__restrict__ p, const int *__restrict__ in, int *out) { *out = change(p) + *in; }
		END
		ptx k.cu
		[ "$(grep -c 'ld\.global\.[bsu]32' out)" = 2 ]
		[ "$(grep -c 'ld\.global\.nc' out)" = 1 ]
	done
}

@test "on AMD, restrict keeps no value across a barrier" {
	echo '__device__ int change(int *__restrict__ p) { int before = *p; __syncthreads(); return *p - before; }
		__global__ void k(int *__restrict__ p, int *out) { *out = change(p + threadIdx.x); }' >k.hip
	echo 'int change(global int *restrict p) { int before = *p; barrier(CLK_GLOBAL_MEM_FENCE); return *p - before; }
		kernel void k(global int *restrict p, global int *out) { *out = change(p + get_local_id(0)); }' >k.cl
	for file in k.hip k.cl; do
		amd_assembly $file
		[ "$(grep -oE 'global_load|s_barrier' out | xargs)" = "global_load s_barrier global_load" ]
	done
}

@test "a cast of a float clamps a constant, and costs one instruction otherwise" {
	kernel k.cu 'int *q = (int *)p; q[0] = (int)3e10f; q[2] = (int)p[4];'
	ptx k.cu
	grep 'st\.global.* 2147483647;' out
	grep cvt.rzi.s32.f32 out
	run -1 grep selp out
	cp k.cu k.hip
	amd_assembly k.hip
	grep -E '0x7fffffff|v_bfrev_b32.* -2$' out
}

@test "__CUDA_ARCH_LIST__ is the target" {
	kernel k.cu 'static_assert(__CUDA_ARCH_LIST__ == 900, "");'
	ptx k.cu
}

@test "launch bounds and clusters reach the code" {
	echo 'extern "C" __global__ void __launch_bounds__(64, 2) __cluster_dims__(2, 1, 1) k() {}' >k.cu
	ptx k.cu
	grep '\.maxntid 64' out
	grep '\.reqnctapercluster 2, 1, 1' out
	echo '__global__ void __launch_bounds__(64) a() {} __global__ void b() {}' >k.hip
	run -0 jitcctl compile k.hip -t gfx1030 -o out --json -- --gpu-max-threads-per-block=256
	[ "$(jq -c '[.kernels[].max_group_size]' <<<"$output")" = '[64,256]' ]
}

@test "without CUDA, PTX is made where that is possible, and the rest says what to install" {
	mkdir empty
	echo "cuda-dir = $SCRATCH/empty" >config/jitc/jitcd.conf
	restart_daemon
	jitcctl compile "$SAMPLES/reduce.cu" -t sm_90 --emit assembly -o out --name-expression 'sum<int, 64>'
	grep shfl.sync.down out
	kernel k.cu '*p = min(fabsf(*p), sqrtf(p[1])); printf("%f", *p);'
	jitcctl compile k.cu -t sm_90 --emit assembly -o out

	run -3 jitcctl compile k.cu -t sm_90 -o out
	[[ $output == *install*CUDA* ]]
	kernel k.cu '*p = sinf(*p);'
	run -1 jitcctl compile k.cu -t sm_90 --emit assembly -o out
	[[ $output == *__nv_sinf*libdevice* ]]
	run -1 jitcctl compile "$SAMPLES/half.cu" -t sm_90 --emit assembly -o out
	[[ $output == *"cuda_bf16.h' file not found"*"install the CUDA toolkit's headers"* ]]
}

@test "the samples become cubins without the host's headers" {
	needs_cuda
	jitcctl compile "$SAMPLES/builtins.cu" -t sm_90 --no-filesystem -o out
	jitcctl compile "$SAMPLES/builtins.cu" -t sm_90 --no-filesystem -o out -- -G
	printf '#ifndef __CUDACC_RTC__\n#error not as in NVRTC\n#endif\n' >rtc.h
	run -0 jitcctl compile "$SAMPLES/half.cu" -t sm_90 -o out --json -- -include rtc.h -I/usr/local/cuda/include
	jq -e '.log == "" and all(.kernels[]; .code_size > 0 and .vector_registers > 0)' <<<"$output"
}

@test "cuda_fp16.h follows the user's macros, and edits of the user's copy" {
	needs_cuda
	mkdir include
	cp -r /usr/local/cuda/include/{cuda_fp16.h,cuda_fp16.hpp,nv} include
	sed -i '/^#define __CUDA_FP16_H__/a #define EDITION 1' include/cuda_fp16.h
	printf '// first\n#include <cuda_fp16.h>\n__global__ void k(__half *p) { *p = __hmul(*p, __half(EDITION)); }\n' >k.cu
	[ "$(cache_of k.cu --target sm_90 -- -I include)" = miss ]
	mv out.elf first.elf
	sed -i 's/EDITION 1/EDITION 3/' include/cuda_fp16.h
	expect_fresh miss k.cu --target sm_90 -- -I include
	run -1 cmp out.elf first.elf

	printf '#include <cuda_fp16.h>\ntypedef int half;\n' >option.cu
	jitcctl compile option.cu -t sm_90 -o out -- -DCUDA_NO_HALF
	printf '#define CUDA_NO_HALF\n' | cat - option.cu >define.cu
	jitcctl compile define.cu -t sm_90 -o out
}

@test "a source that needs the host's headers gets them, and they are tracked" {
	needs_cuda
	cat >k.cu <<-'END'
		#include <cuda_runtime.h>
		#include <type_traits>
		#include "n.h"
		template <int n> __global__ void k(float *p, cudaTextureObject_t t) { *p = tex1Dfetch<float>(t, n); }
		int main() { float *p; cudaMalloc(&p, 4); k<N><<<1, 1>>>(p, 0); }
	END
	echo '#define N 1' >n.h
	jitcctl compile "$SAMPLES/builtins.cu" -t sm_90 -o out -- -DFULL
	[ "$(cache_of k.cu --target sm_90)" = miss ]
	echo '#define N 2' >n.h
	expect_fresh miss k.cu --target sm_90
	[ "$(jq -r '.kernels[].name' cached.json)" = 'k<2>' ]
	[ "$(cache_of k.cu --target sm_90)" = hit ]
}

@test "an error is reported as by the compiler that the source was written for" {
	needs_cuda
	printf 'typedef long long int64_t;\n__global__ void k() { typo; }\n' >alone.cu
	printf '#include <type_traits>\n__global__ void k() { typo; }\n' >hosted.cu
	for file in alone.cu hosted.cu; do
		run -1 jitcctl compile $file -t sm_90 -o out
		[ "$(grep -c error: <<<"$output")" = 1 ]
		[[ $output == *"$file:2:23: error: use of undeclared identifier 'typo'"* ]]
	done
}

@test "HIP's prelude has barriers, shuffles, atomics, vectors, math and printf" {
	kernel k.hip '__shared__ float4 v[64]; v[threadIdx.x] = 2.f * float4(p[0], p[1], p[2], gridDim.x) + make_float4(1, 2, 3, 4);
		__syncthreads(); atomicAdd((int *)p, __shfl_xor(sinf(v[blockIdx.x].w), 1)); printf("%lld\n", __ballot(*p > 0)); assert(*p);'
	amd_assembly k.hip
	for word in s_barrier ds_bpermute_b32 global_atomic_add hidden_hostcall_buffer s_trap; do
		grep -q $word out
	done
	run -0 jitcctl compile k.hip -t gfx1030 -o out --json
	[ "$(jq '.kernels[0].local_memory' <<<"$output")" = 1024 ]
}

@test "hiprtc's options change the code" {
	kernel k.hip '*p = p[1] / p[2] + warpSize;'
	amd_assembly k.hip -- --offload-arch=gfx1030 -std=c++20 -mwavefrontsize64
	grep v_div_fixup_f32 out
	grep 0x42800000 out
	amd_assembly k.hip -- -ffast-math -fgpu-flush-denormals-to-zero
	grep 'amdhsa_float_denorm_mode_32 0' out
	run -1 grep v_div_fixup_f32 out
}

@test "HIP's prelude and ROCm's headers agree on symbols and layouts" {
	needs_hip
	echo '__global__ void k(char2 a, float3 b, short4 c, double2 d, int1 e, ulonglong4 f, dim3 g) {}' >alone.hip
	{ echo '#include <hip/hip_fp16.h>' && cat alone.hip && echo '__device__ __half h;'; } >hosted.hip
	for file in alone hosted; do
		jitcctl compile $file.hip -t gfx1030 -o out --json | jq '.kernels[] | .symbol, .args' >$file.json
	done
	[ -s alone.json ]
	diff alone.json hosted.json
}

@test "objects share device functions and template instances, and keep static kernels apart" {
	for name in a b; do
		cat >$name.hip <<-END
			__device__ int a(), b();
			__device__ int $name() { return 1; }
			template <class T> __global__ void shared(T *p) { *p = a() + b(); }
			static __global__ void own(int *p) { *p = $name(); }
		END
		jitcctl compile $name.hip -t gfx1030 --emit object -o $name.o --name-expression 'shared<int>' \
			--name-expression own -- -fgpu-rdc
	done
	run -0 jitcctl compile --link a.o b.o -t gfx1030 -o out --json
	[ "$(jq -c '[.kernels[].name] | sort' <<<"$output")" = '["own","own","shared<int>"]' ]
	jq -e '([.lowered_names[].symbol] | unique) == ([.kernels[].symbol] | sort)' <<<"$output"
	run -1 jitcctl compile --link a.o -t gfx1030 -o out
	[[ $output == *"undefined function 'b()'"* ]]
}

@test "a description has the kernels' positions and their structs" {
	printf 'struct pair { char c; double d; };\n__global__ void k(pair p) {}\n' | tee k.hip >k.cu
	for request in "k.cu -t sm_90" "k.hip -t gfx1030"; do
		# shellcheck disable=SC2086
		run -0 jitcctl compile $request --emit description --json
		[ "$(jq -c '[.kernels[0].position.line, .structs[0].fields[1].offset]' <<<"$output")" = '[2,8]' ]
	done
}
