#!/usr/bin/env bats
# The CUDA that NVRTC or nvcc takes, and the HIP that hiprtc takes, beyond what clang does.

load helpers

setup() { common_setup && start_daemon; }

# These compile k.cu or k.hip into the file "out". The first two cannot reach the host's headers.
ptx() { jitcctl compile k.cu -t sm_90 --no-filesystem --emit assembly -o out "$@"; }
amd_assembly() { jitcctl compile k.hip -t gfx90a --no-filesystem --emit assembly -o out "$@"; }
cubin() { jitcctl compile k.cu -t sm_90 -o out "$@"; }

# kernel BODY: add a kernel k to k.cu, which has `int *p`.
kernel() { echo "extern \"C\" __global__ void k(int *p) { $1 }" >>k.cu; }

# stores VALUE...: the PTX stores these constants, in this order.
stores() { [ "$(sed -nE 's/.*st\.global\.b32.*, (-?[0-9]+);/\1/p' out | xargs)" = "$*" ]; }

@test "where the device is the default, declarations with and without __device__ agree" {
	cat >k.cu <<-'END'
		template <class T> __device__ bool odd(T a) { return a & 1; }
		template <> inline bool odd<float>(float) { return false; }
		template <class T> int size(T) { return 1; }
		template <> __device__ int size(double) { return 8; }
		__host__ __device__ int late();
		int late() { return 5; }
		extern "C" __global__ void k(int *p);
		template <class T> __global__ void other(T) {}
		template <> __global__ void other<int>(int) {}
		int after() { return 2; }
	END
	kernel 'p[0] = odd(3) + odd(3.f); p[2] = size(1.); p[4] = late() + after();'
	ptx -- -default-device
	stores 1 8 7
}

@test "where the device is the default, variables are the device's" {
	cat >k.cu <<-'END'
		int table[2] = { 1, 2 };
		namespace n { static int count; template <class T> T sum; __device__ const int fixed[2] = { 3, 4 }; }
		struct holder { static int member; };
		int holder::member = 3;
	END
	kernel 'n::sum<int> += table[*p] + n::count++ + holder::member + n::fixed[*p];'
	ptx -- -default-device
	for name in table count sum member fixed; do grep -E "^\.visible \.(global|const) .*$name" out; done
	run -1 ptx

	echo 'int next(); int first = next();' >k.cu
	kernel '*p = first;'
	run -1 ptx -- -default-device
	[[ $output == *"dynamic initialization"* ]]
}

@test "to a source the compiler is NVRTC, and neither clang nor GCC" {
	cat >k.cu <<-'END'
		#if defined(__clang__) || defined(__GNUC__) || defined(__CUDA__) || defined(__linux__) || defined(__x86_64__)
		struct float2 { float x, y; };
		#endif
		static_assert(__CUDACC__ && __CUDACC_RTC__ && CUDART_VERSION / 1000 == __CUDACC_VER_MAJOR__, "");
		typedef unsigned long long uint64_t;
		__device__ __noinline__ cudaError_t fetch(uint64_t *p, cudaTextureObject_t t) { *p = tex2D<float>(t, 1, 2); return cudaSuccess; }
	END
	kernel 'fetch((uint64_t *)p, *p);'
	ptx
	grep tex.2d.v4.f32.f32 out
}

@test "NVIDIA's libraries see NVRTC, and bring in nothing of the host's" {
	needs_cuda
	cat >k.cu <<-'END'
		#include <cooperative_groups.h>
		#include <cuda/barrier>
		#include <cuda/std/cmath>
		#include <thrust/pair.h>
		typedef unsigned long long uint64_t;
		static_assert(__CUDACC_RTC__, "");
		template <int n> __global__ void wait(double *p)
		{
			__shared__ cuda::barrier<cuda::thread_scope_block> b;
			if (threadIdx.x == 0)
				init(&b, n);
			cooperative_groups::this_cluster().sync();
			b.arrive_and_wait();
			*p = cuda::std::sin(thrust::make_pair(*p, 1).first) + cuda::std::tgamma(p[1]);
		}
	END
	cubin --emit assembly --name-expression 'wait<32>' -- -default-device
	for word in mbarrier.init barrier.cluster.wait '^\s*\.shared .*\[8\]'; do grep -q "$word" out; done
}

@test "host code does not stop the kernels, which are the same as without it" {
	needs_cuda
	kernel '*p = max(*p, 3) + __ldca(p + 1) + isfinite(expf(p[2])) + clock();'
	cubin --emit assembly
	mv out alone
	cat >>k.cu <<-'END'
		#include <vector>
		template <class T> __global__ void launched(T *) {}
		int main()
		{
			std::vector<float> v(max(2, 3));
			fprintf(stderr, "%d", isfinite(rsqrtf(v[0])) + (int)clock());
			cudaMemset(v.data(), 0, min(v.size(), 4UL));
			launched<<<1, 1>>>(v.data());
		}
	END
	run -0 cubin --emit assembly --json
	[ "$(jq -c '[.kernels[].name]' <<<"$output")" = '["k","launched<float>"]' ]
	diff <(sed -n '/entry k(/,/^}/p' alone) <(sed -n '/entry k(/,/^}/p' out)
}

@test "device code may use the C++ library's math" {
	needs_cuda
	echo '#include <complex>' >k.cu
	kernel 'auto *c = (std::complex<float> *)p; c[0] = c[1] * c[2] / std::sqrt(2.f) + std::erf(1.f * *p);'
	cubin
}

@test "an asm statement may name a register with one percent sign, and lack a comma" {
	cat >k.cu <<-'END'
		template <class T> __device__ T lane() { T r; asm("mov.u32 %0, %laneid;" : "=r"(r)); return r; }
	END
	kernel 'p[0] = lane<int>(); asm volatile("add.u32 %0, %tid.y, " "%%warpid;" : "=r"(p[1])); asm volatile("mov.u32 t, %smid;");
		asm volatile("st.u32 [%0], %1;" :: "l"((p)) "n"(3));'
	ptx
	grep -E 'mov.u32 %r[0-9]+, %laneid;' out
	grep -E 'add.u32 %r[0-9]+, %tid.y, %warpid;' out
	grep 'mov.u32 t, %smid;' out
	grep -E 'st.u32 \[%rd[0-9]+\], 3;' out
}

@test "the coordinates are a uint3 and a dim3" {
	echo '__device__ unsigned last(const uint3 &v) { return v.z; } template <class T> __device__ T same(T a) { return a; }' >k.cu
	kernel 'auto t = threadIdx; t.x = 7; int2 q = { t.x, threadIdx.y }; dim3 d = same(gridDim);
		static_assert(__is_same(decltype(blockDim), const dim3), ""); p[0] = q.x; p[2] = q.y + last(blockIdx) + d.y;'
	ptx
	stores 7
	[ "$(grep -oE '%n?(tid|ctaid)\.[xyz]' out | sort | xargs)" = "%ctaid.z %nctaid.y %tid.y" ]

	echo '__device__ const uint3 &kept() { return threadIdx; }' >k.cu
	kernel '*p = kept().x;'
	run -1 ptx
	[[ $output == *threadIdx* ]]
}

@test "a __shared__ variable's constructor is not run, and each such variable is its own" {
	cat >k.cu <<-'END'
		struct counter { int n = 77; };
		template <int n> __device__ int *of() { __shared__ counter c[n]; return &c[0].n; }
	END
	kernel '{ __shared__ counter c; atomicAdd(&c.n, 1); } { __shared__ counter c; atomicAdd(&c.n, 2); }
		atomicAdd(of<2>(), 3); atomicAdd(of<3>(), 4); atomicAdd(of<3>(), 5);'
	run -0 ptx --json
	[[ $(jq -r .log <<<"$output") == *warning:*__shared__* ]]
	[ "$(grep -E '^\s*\.shared' out | grep -oE '\[[0-9]+\]' | sort | xargs)" = "[12] [4] [4] [8]" ]
	run -1 grep -w 77 out
	run -1 ptx -- -Werror

	echo '__global__ void k(int *p) { __shared__ int n = 1; *p = n; }' >k.cu
	run -1 ptx
}

@test "a jump may pass over an initializer, but not over a destructor, and other errors stay" {
	kernel 'switch (*p) { case 0: int a = 4; p[2] = a; break; case 1: goto end; } int b = 5; p[4] = b; end:;'
	run -0 ptx --json -- -w
	[ "$(jq -r .log <<<"$output")" = "" ]
	stores 4 5
	for mistake in 'typo;' 'struct s { __device__ ~s() {} } v;'; do
		echo "__global__ void k() { goto end; int a = 1; $mistake end:; }" >k.cu
		run -1 ptx
	done
	echo '__device__ int f() { return typo; } __global__ void k() { goto end; int a = 1; end:; }' >k.cu
	run -1 ptx
}

@test "an assertion may find an offset through a null pointer, and nothing else that is not constant" {
	echo 'template <class T> struct s { T m; __device__ void f() { static_assert(!&((s *)0)->m, ""); goto end; int a = 1; end:; } };' >k.cu
	kernel 's<int>().f();'
	ptx
	echo '__device__ void g(int n) { static_assert(n, ""); }' >>k.cu
	run -1 ptx
}

@test "a source may define min, max and the atomics again" {
	cat >k.cu <<-'END'
		__device__ float min(float, float) { return 7; }
		__device__ double atomicAdd(double *, double) { return 8; }
		template <class T> __device__ T max(T, T) { return 9; }
		__device__ float powi(float, int) { return 10; }
	END
	kernel 'p[0] = min(1.f, 2.f); p[2] = atomicAdd((double *)p, 1.); p[4] = max<int>(1, 2); p[6] = max(1, 2); p[8] = powi(1, 1);'
	ptx
	stores 7 8 9 2 10
}

@test "a float and an integer give a float, as in NVRTC" {
	kernel 'p[0] = sizeof(fmax(1.f, 0)); p[2] = sizeof(pow(2u, 1.f)); p[4] = sizeof(fma(1.f, 2, 1.f)); p[6] = sizeof(fmod(1., 2)); p[8] = sizeof(fmin(1.f, 2.));'
	ptx
	stores 4 4 4 8 8
}

@test "the functions for dynamic programming give their documented values" {
	kernel 'bool high, low; p[0] = __vimax3_s16x2(0x8000fffe, 0x7000ffff, 0x00010003); p[2] = __vimin3_u16x2(0x8000fffe, 0x7000ffff, 0xf0000003);
		p[4] = __viaddmax_s16x2(0x0001ffff, 0x00010001, 0x0000ffff); p[6] = __viaddmin_s32_relu(-5, 2, 9); p[8] = __vimax_s16x2_relu(0xffff0002, 0xfffe0001);
		p[10] = __vibmax_u16x2(0x00050001, 0x00050002, &high, &low); p[12] = 2 * high + low; p[14] = __viaddmax_u32(~0u, 3, 1);'
	ptx
	stores $((0x70000003)) $((0x70000003)) $((0x20000)) 0 2 $((0x50002)) 2 2
}

@test "a load with a rule for the cache is not merged with another, and clock() has 64 bits" {
	kernel 'int a = __ldcg(p); __stwb(p, 1); p[1] = a + __ldcg(p) + __ldca((int2 *)p).y + (clock() >> 32);'
	ptx
	[ "$(grep -oE '(ld|st)\.global\.(c[ag]|wb)[.a-z0-9]*|%clock64' out | xargs)" = \
		"ld.global.cg.b32 st.global.wb.b32 ld.global.cg.b32 ld.global.ca.v2.b32 %clock64" ]
}

@test "an atomic that is given an order has it" {
	kernel 'int old = __nv_atomic_load_n(p, __NV_ATOMIC_ACQUIRE); __nv_atomic_add(p + 1, old, __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_DEVICE);
		__nv_atomic_store_n(p + 2, 1, __NV_ATOMIC_RELEASE, __NV_THREAD_SCOPE_BLOCK);'
	ptx
	[ "$(grep -oE '(ld|st|atom|fence)\.[a-z_]*\.?sys' out | xargs)" = "ld.acquire.sys atom.sys st.release.sys" ]
}

@test "__maxnreg__ overrides --maxrregcount, and a stray unroll pragma is passed over" {
	printf 'template <int n> __global__ void __maxnreg__(2 * n) k(int *p) {\n#pragma unroll\n*p = n; }\n' >k.cu
	ptx --name-expression 'k<20>' -- --maxrregcount=64
	grep '^\.maxnreg 40' out
	stores 20
}

@test "the roots within libdevice's functions are exact, unless math is fast" {
	needs_cuda
	kernel '*p = hypotf(p[1], p[2]);'
	cubin --emit assembly
	grep sqrt.rn.f32 out
	cubin --emit assembly -- --use_fast_math
	grep sqrt.approx out
}

@test "fast math approximates the functions that NVRTC's does" {
	needs_cuda
	for call in {exp,exp10,log,log2,log10,sin,cos,tan,tanh}'f(x)' 'powf(x, y)'; do
		for prefix in '' __; do
			echo "__global__ void k(float *p, float x, float y) { *p = $prefix$call; }" >k.cu
			cubin --emit assembly -- --use_fast_math
			mv out "${prefix}ptx"
		done
		cmp ptx __ptx
	done
}

@test "NVRTC's options for its own workings change nothing, and an older compute_NN is the source's" {
	kernel '*p = __CUDA_ARCH__;'
	ptx
	mv out plain
	ptx -- --diag-suppress=177,550 --Ofast-compile=max -Ofc 0 -no-source-include -pch --pch-dir=. \
		--split-compile=2 --ptxas-options=-v -frandom-seed=1 --brief-diagnostics=true
	cmp out plain
	for chip in 75 52; do
		ptx -- -arch=compute_$chip
		stores "${chip}0"
		grep '^\.target sm_90' out
	done
	for option in -arch=compute_100 -arch=compute_90a -Xptxas=-o,x --create-pch=x; do run -2 ptx -- $option; done
}

@test "--ptxas-options reach the assembler" {
	needs_cuda
	kernel 'p[0] = p[p[1]];'
	cubin
	mv out plain
	cubin -- --ptxas-options=-v,-dlcm=cg -Xptxas -O2
	run -1 cmp out plain
}

@test "HIP's prelude has hiprtc's intrinsics and atomics" {
	cat >k.hip <<-'END'
		__global__ void k(uint *p, float *f, double *d)
		{
			static_assert(sizeof(ulong) == 8);
			if ((-make_int2(1, 2) << 1 & 0xf) != make_int2(14, 12) || ~make_int1(0) % 2 == make_int1(0))
				return;
			p[0] = __byte_perm(0x33221100, 0x77665544, 0x0527) + __funnelshift_lc(1, 2, 40) + __mul24(-2, 0x1000003) +
				__fns32(0b101100, 0, 2) + __fns32(0b101100, 4, -2) + __bitinsert_u32(0, 7, 8, 2) + __float2int_ru(1.5f) + __sad(-1, 2, 1);
			p[1] = atomicInc(p, hipThreadIdx_x) + __syncthreads_count(*p) + clock64() + __int2float_rd(*p);
			atomicCAS_system(f, 1.f, 2.f);
			unsafeAtomicAdd(d, 1.);
		}
	END
	amd_assembly -- -std=gnu++17 -fno-exceptions -ftemplate-depth=2000
	grep "$(printf '0x%x$' $((0x00552277 + 1 - 6 + 3 + 2 + 0x300 + 2 + 4)))" out
	for word in global_atomic_inc global_atomic_cmpswap global_atomic_add_f64 s_memtime s_barrier; do grep -q $word out; done
	sed -i s/unsafeAtomic/safeAtomic/ k.hip
	amd_assembly -- -munsafe-fp-atomics
	run -1 grep global_atomic_add_f64 out
}

@test "HIP has the types that hiprtc has built in, and takes host code" {
	needs_hip
	cat >k.hip <<-'END'
		__global__ void k(__half *h, hipComplex *c, hip_bfloat16 *b, uint64_t *n)
		{
			cooperative_groups::this_thread_block().sync();
			*c = hipCmulf(*c, make_hipComplex(*h, *b)) * (float)*n;
		}
		int main() { k<<<max(1, 2), 1>>>(0, 0, 0, 0); return hipDeviceSynchronize(); }
	END
	jitcctl compile k.hip -t gfx90a -o out
}
