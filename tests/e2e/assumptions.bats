#!/usr/bin/env bats
# What C leaves undefined and the vendors' compilers get right. tests/gpu/idioms.bats runs the same
# kind of code beside NVRTC's; here OpenCL C runs on the host, and the rest is inspected.

load compiler

IDIOMS=$ROOT/tests/gpu/idioms

# optimized DIALECT BODY [DECLARATIONS [OPTION...]]: the optimized IR of a kernel that has `int *p`,
# `float *f` and its thread's number `t`, in the file "out".
optimized() {
	local kernel='extern "C" __global__ void k(int *p, float *f) { int t = threadIdx.x;' target=gfx90a
	[ "$1" != cu ] || target=sm_90
	if [[ $1 == cl* ]]; then
		kernel='kernel void k(global int *p, global float *f) { int t = get_local_id(0);'
		[ "$1" = cl ] || target=${1#cl-}
	fi
	printf '%s\n%s\n%s }\n' "${3:-}" "$kernel" "$2" >"k.${1%-*}"
	TARGET=$target emit optimized-ir "k.${1%-*}" -- -w "${@:4}" >out
}

# on_host BODY [DECLARATIONS [OPTION...]]: run two work-items on p = 0 0 0 0, and print p.
on_host() {
	printf '%s\nkernel void k(global int *p) { int t = get_global_id(0); %s }\n' "${2:-}" "$1" >k.cl
	jitcctl launch k.cl -g 2 -l 2 -a zeros:4 -- -w "${@:3}"
}

# The atomic is still under its condition.
is_conditional() { grep -q 'br i1' out && grep -q 'atomicrmw add' out; }

@test "a value that only one lane has may be shuffled" {
	for type in int bool double; do
		optimized cu "$type b; if (t == 0) b = atomicAdd(p, 32); f[t] = __shfl_sync(~0u, b, 0);"
		is_conditional
		optimized hip "$type b; if (t == 0) b = atomicAdd(p, 32); f[t] = __shfl(b, 0);"
		is_conditional
	done
	optimized cl 'int b; if (t == 0) b = atomic_add(p, 32); f[t] = sub_group_broadcast(b, 0);' '' -cl-std=CL2.0
	is_conditional
}

@test "an uninitialized value may go to a function or a builtin" {
	run -0 on_host 'int b; if (t == 0) b = atomic_inc(p); p[1 + t] = keep(b, t);' \
		'__attribute__((noinline)) int keep(int b, int t) { return t ? 7 : b + 3; }'
	[ "$output" = "p = 1 3 7 0" ]
	for dialect in cl cl-gfx1100 cl-sm_90; do
		optimized $dialect 'float b; if (t == 0) b = atomic_add(p, 1); f[t] = select(1.0f, sin(b), t == 0);'
		is_conditional
	done
}

@test "LLVM IR's promise that an argument is defined is not relied on either" {
	cat >k.ll <<-'END'
		define internal void @use(ptr %p, i32 noundef %b) noinline { store i32 %b, ptr %p  ret void }
		define ptx_kernel void @k(ptr %p, i1 %first) {
		entry: br i1 %first, label %add, label %end
		add: %a = atomicrmw add ptr %p, i32 1 syncscope("device") monotonic  br label %end
		end: %b = phi i32 [ undef, %entry ], [ %a, %add ]
		  call void @use(ptr %p, i32 noundef %b)  ret void }
	END
	TARGET=sm_90 emit optimized-ir k.ll >out
	is_conditional
}

@test "a function that lacks its return still has its effects, and a warning" {
	for dialect in cu hip; do
		for type in int S; do
			optimized $dialect 'fill(p);' "struct S { int a; __device__ ~S() {} }; __device__ $type fill(int *p) { *p = 41; }"
			grep 'store i32 41' out
		done
	done
	optimized cu '*(V *)p += 41;' 'struct V { int x; __device__ V &operator+=(int y) { x = y; } };'
	grep 'store i32 41' out
	run -0 build k.hip
	[[ $output == *"does not return a value"* ]]
	run -0 on_host 'fill(p);' 'int fill(global int *p) { *p = 41; }'
	[ "$output" = "p = 41 0 0 0" ]
}

@test "a branch on an uninitialized variable leaves the rest of the kernel alone" {
	for dialect in cu hip; do
		optimized $dialect 'O o; o.v = 41; use(p, o);' \
			'struct O { int mode, v; }; __device__ void use(int *p, O o) { if (o.mode == 3) p[1] = 9; *p = o.v; }'
		grep 'store i32 41' out
	done
	run -0 on_host 'int b; if (b) p[1] = 1; else p[2] = 1; *p = 41;'
	[[ $output == "p = 41 "* ]]
}

@test "a loop that waits is not deleted" {
	for dialect in cu hip cl cl-sm_90; do
		optimized $dialect 'while (*p == 0) {} *f = 1;'
		grep 'br i1' out
	done
}

@test "memory may be written as one type and read as another" {
	for dialect in cu hip cl cl-sm_90; do
		optimized $dialect '*p = 1; *f = 0; p[1] = *p;'
		grep 'load i32' out
	done
	optimized cl '*p = 1; *f = 0; p[1] = *p;' '' -cl-strict-aliasing
	run -1 grep 'load i32' out
}

@test "signed arithmetic wraps" {
	run -0 on_host 'int h = 0x7fffff00 + t + (p[3] & 15); h = h * 31 + 0x7fffffff * t; p[t] = (h + 0x7fff0000 * t) / 65536;'
	[ "$output" = "p = 32767 32766 0 0" ]
	for dialect in cu hip cl; do
		optimized $dialect 'p[0] = (p[1] & 0x7fffffff) * 31 + 7 < 0;'
		grep 'mul i32' out
	done
	optimized hip 'p[0] = abs(p[1]) < 0;'
	grep 'load i32' out
}

@test "an index does not wrap, so neighbours share an address" {
	optimized cu 'int i = at(p[0], t); f[i] = f[i + 2] + f[i + 5];' '__device__ int at(int y, int x) { return y * 77 + x; }'
	[ "$(grep -c 'sext i32' out)" = 1 ]
}

@test "a lane that will not use the quotient may divide by zero" {
	run -0 on_host 'int d = 0; if (t == 0) d = 1 + atomic_inc(p); int q = 100 / d; p[1 + t] = t ? 5 : q;'
	[ "$output" = "p = 1 100 5 0" ]
	for dialect in cu hip cl; do
		optimized $dialect "int d = 0; if (t == 0) d = atomicAdd(p, 1); f[t] = 100 / d + 100u % d;" \
			"$([ $dialect != cl ] || echo '#define atomicAdd atomic_add')"
		is_conditional
	done
}

@test "a shift by the whole width leaves the rest of the kernel alone" {
	for dialect in cu hip; do
		optimized $dialect '*p = mask(32);' '__device__ unsigned mask(int n) { return (1u << n) - 1; }'
		grep 'store i32 -1' out
		optimized $dialect 'int n = 32; *p = (1u << (n & 63)) - 1;'
		grep 'store i32 -1' out
		optimized $dialect 'if (p[1] >> 32 == 0) p[2] = 1; else p[3] = 2; *p = 41;'
		grep 'store i32 41' out
	done
}

@test "any byte but zero is true" {
	run -0 on_host 'p[2] = 2; barrier(CLK_GLOBAL_MEM_FENCE); p[t] = ((global bool *)p)[8 + t] ? 3 : 7;'
	[ "$output" = "p = 3 7 2 0" ]
}

@test "an unsigned index may be negative" {
	run -0 on_host 'size_t s = 1 + p[3]; global int *q = p + 2 * t + 1; q[-1] = 1; q[-s] = 5; if (!t) *q = q[-1];'
	[ "$output" = "p = 5 5 5 0" ]
	optimized cu 'size_t s = p[0]; f[-s] = 1;'
	run -1 grep 'getelementptr inbounds nuw float' out
}

@test "a reference is read only where the source reads it" {
	for dialect in cu hip; do
		optimized $dialect '*f = pick(f[t], t < 5);' \
			'__device__ __attribute__((noinline)) float pick(const float &r, bool ok) { return ok ? r : 0; }'
		grep 'br i1' out
	done
}

@test "the host can fill static variables, by the names that NVRTC gives them" {
	cat >k.cu <<-'END'
		static __constant__ int table[2];
		static __device__ int flag = 1, unused;
		namespace { __device__ int hidden; }
		__constant__ const int fixed[2] = { 30, 40 };
		constexpr int folded = 2;
		extern "C" __global__ void k(int *p) { p[0] = table[1]; p[1] = flag; p[2] = hidden; p[3] = fixed[1] + folded; }
	END
	TARGET=sm_90 emit assembly k.cu -- -w >out
	for name in table flag unused fixed; do grep -E "^\.visible .* $name\b" out; done
	[ "$(grep -cE 'ld\.(const|global)' out)" = 3 ]
	grep ', 42;' out

	cp k.cu k.hip
	build k.hip -- -w >/dev/null
	run -0 llvm-nm-22 --dynamic --just-symbol-name out.elf
	[ "$(grep -cE '^(table|flag|unused|fixed)$' <<<"$output")" = 4 ]
}

@test "static variables with other names than plain ones are the host's too" {
	cat >k.cu <<-'END'
		template <class T> static __constant__ T table[2];
		static __device__ int größe;
		__global__ void k(int *p) { *p = table<int>[1]; }
		__global__ void other(int *p) { *p = größe; }
	END
	TARGET=sm_90 emit assembly k.cu >out
	[ "$(grep -cE 'ld\.(const|global)' out)" = 2 ]
}

@test "two objects keep their static variables of one name apart" {
	for name in a b; do
		echo "static __device__ int n; extern \"C\" __global__ void $name(int *p) { *p = n; }" >$name.cu
		jitcctl compile $name.cu -t sm_90 --emit object -o $name.o
	done
	jitcctl compile --link a.o b.o -t sm_90 --emit assembly -o out
	[ "$(grep 'ld\.global' out | grep -o '\[.*\]' | sort -u | wc -l)" = 2 ]
}

# sees FILE CONDITION [OPTION...]: the preprocessor finds it true.
sees() {
	printf '#if !(%s)\n#error it is false\n#endif\n' "$2" >"$1"
	emit ir "$1" -- -Werror=undef "${@:3}" >/dev/null
}

@test "NVRTC's macros are there with and without the host's headers" {
	needs_cuda
	for prelude in -w --pre-include=cuda/std/type_traits --pre-include=type_traits; do
		TARGET=sm_90 sees k.cu '__CUDACC__ && __CUDACC_VER_MAJOR__ >= 12 && __CUDACC_VER_MINOR__ >= 0 && CUDART_VERSION >= 12000' $prelude
		TARGET=sm_90 sees k.cu '!__CUDA_FTZ && __CUDA_PREC_DIV && __CUDA_PREC_SQRT && !__USE_FAST_MATH__' $prelude
	done
	TARGET=sm_90a sees k.cu '__CUDA_FTZ && !__CUDA_PREC_DIV && __USE_FAST_MATH__ && __CUDACC_DEBUG__ && __CUDA_ARCH_SPECIFIC__ == 900' \
		--use_fast_math -G
}

@test "hiprtc's macros are there" {
	sees k.hip 'HIP_VERSION_MAJOR >= 5 && HIP_VERSION_MINOR >= 0 && HIP_VERSION > 0 && __AMDGCN_WAVEFRONT_SIZE__ == 32'
}

@test "AMD's float atomics are safe on fine-grained memory, unless the option says otherwise" {
	needs_hip
	for header in '' '#include <hip/hip_fp16.h>'; do
		printf '%s\n__global__ void k(double *d, int *i) { atomicAdd(d, 1.0); atomicMax(i, 1); }' "$header" >k.hip
		TARGET=gfx90a emit assembly k.hip >out
		grep global_atomic_cmpswap_x2 out
		grep global_atomic_smax out
		TARGET=gfx90a emit assembly k.hip -- -munsafe-fp-atomics | grep global_atomic_add_f64
	done
}

@test "CUDA's atomics have NVRTC's sign, scope and order" {
	needs_cuda
	cat >k.cu <<-'END'
		__global__ void k(unsigned *u, unsigned long long *w)
		{ atomicMax_system(u, 5); atomicMin_block(w, 5); atomicCAS(u + 1, 1, 2); atomicAdd(u + 2, 1); }
	END
	for prelude in -w --pre-include=cuda/std/type_traits --pre-include=type_traits; do
		TARGET=sm_90 emit assembly k.cu -- $prelude >out
		grep 'atom.sys.max.u32' out
		grep 'atom.*min.u64' out
		grep 'atom.relaxed.gpu.global.cas' out
		grep 'atom.global.add' out
		run -1 grep -E 'fence|membar' out
	done
}

@test "clang's own atomics keep their order in CUDA, and work on private memory" {
	needs_cuda
	cat >k.cu <<-'END'
		struct __lock { int held; };
		static __device__ void lockAtomic(__lock *l) { while (__atomic_exchange_n(&l->held, 1, __ATOMIC_ACQUIRE)); }
		__global__ void k(__lock *l, int *p) { lockAtomic(l); int own[8] = {}; __atomic_fetch_add(&own[p[0]], 1, 0); p[1] = own[p[2]]; }
	END
	run -0 bash -c 'jitcctl compile k.cu -t sm_90 --emit assembly -o - | grep -oE "(atom|fence)\.[a-z0-9_.]*" | xargs'
	[ "$output" = "atom.sys.exch.b32 fence.acquire.sys" ]
}

@test "LLVM IR's atomics keep their order and scope on NVIDIA" {
	needs_cuda
	cat >k.ll <<-'END'
		define ptx_kernel void @k(ptr %p, ptr addrspace(1) %g) {
		  %a = atomicrmw xchg ptr %p, i32 1 syncscope("device") acq_rel
		  %b = atomicrmw sub ptr addrspace(1) %g, i64 1 monotonic
		  %c = atomicrmw fadd ptr %p, float 1.0 monotonic
		  ret void }
	END
	run -0 bash -c 'jitcctl compile k.ll -t sm_90 --emit assembly -o - | grep -oE "(atom|fence)[a-z0-9_.]*" | xargs'
	[ "$output" = "fence.acq_rel.gpu atom.global.exch.b32 fence.acquire.gpu atom.sys.global.add.u64 atom.sys.add.f32" ]
	TARGET=sm_90 build k.ll >/dev/null
}

@test "OpenCL C's plain inline defines its function" {
	for options in -cl-opt-disable -O3; do
		run -0 on_host 'p[t] = next(t) + far(t);' \
			'inline int next(int a) { return a + 1; } inline __attribute__((noinline)) int far(int a) { return 10 * a; }' $options
		[ "$output" = "p = 1 12 0 0" ]
		build k.cl -- $options >/dev/null
	done
}

@test "objects may share an inline function, and one may also define it for others" {
	echo 'inline int next(int a) { return a + 1; }' >next.h
	echo '#include "next.h"
		int two(void); kernel void k(global int *p) { *p = next(two()); }' >a.cl
	echo '#include "next.h"
		extern int next(int a); int two(void) { return next(1); }' >b.cl
	for name in a b; do jitcctl compile $name.cl -t host --emit object -o $name.o -- -cl-opt-disable; done
	run -0 jitcctl launch --link a.o b.o -g 1 -a 0
	[ "$output" = "p = 3" ]
}

@test "the idioms that run on a GPU compile" {
	needs_cuda
	for source in "$IDIOMS"/*.cu; do
		TARGET=sm_90 build "$source" -- -w 2>/dev/null | holds ".kernels | length == $(grep -c '^IDIOM(' "$source")"
	done
}
