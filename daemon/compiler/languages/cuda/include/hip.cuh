/* The prelude of HIP: what hiprtc gives a source without an #include, but for what is in
 * hip_host.cuh. It is made of clang's own headers and none of ROCm's or the C++ library's. */
#pragma once
#pragma clang system_header

#include "common.cuh"

#define __HIPCC_RTC__ 1
#define HIP_INCLUDE_HIP_HIP_RUNTIME_H

/* clang's headers need a version too: they have a malloc() only for one that has a heap. */
#define HIP_VERSION_MAJOR 6
#define HIP_VERSION_MINOR 0
#define HIP_VERSION_PATCH 0
#define HIP_VERSION (HIP_VERSION_MAJOR * 10000000 + HIP_VERSION_MINOR * 100000 + HIP_VERSION_PATCH)
#include <__clang_hip_runtime_wrapper.h>

#define __JITC_BOUNDS(threads, waves, ...)                                                         \
    __attribute__((amdgpu_flat_work_group_size(1, threads), amdgpu_waves_per_eu(waves)))
#define __launch_bounds__(...) __JITC_BOUNDS(__VA_ARGS__, 1, )
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#define HIP_KERNEL_NAME(...) __VA_ARGS__

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned uint;
typedef unsigned long ulong;

#include "hip_intrinsics.cuh"
#include "hip_vectors.cuh"

struct dim3 {
    unsigned x, y, z;
    __JITC_ANYWHERE constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1)
        : x(x), y(y), z(z) {}
};

#define __JITC_COORDINATE(axis, value)                                                             \
    __declspec(property(get = __get_##axis)) unsigned axis;                                        \
    __JITC_DEVICE unsigned __get_##axis() { return value(axis); }
#define __JITC_COORDINATES(name, value)                                                            \
    struct __jitc_##name {                                                                         \
        __JITC_COORDINATE(x, value) __JITC_COORDINATE(y, value) __JITC_COORDINATE(z, value)        \
        __device__ operator dim3() const { return dim3(x, y, z); }                                 \
    };                                                                                             \
    static constexpr __jitc_##name name{};
#define __JITC_THREAD(axis) __builtin_amdgcn_workitem_id_##axis()
#define __JITC_BLOCK(axis) __builtin_amdgcn_workgroup_id_##axis()
#define __JITC_BLOCK_SIZE(axis) __builtin_amdgcn_workgroup_size_##axis()
/* A code object's hidden arguments begin with the three block counts. */
#define __JITC_BLOCK_COUNT(axis) ((const dim3 *)__builtin_amdgcn_implicitarg_ptr())->axis
__JITC_COORDINATES(threadIdx, __JITC_THREAD)
__JITC_COORDINATES(blockIdx, __JITC_BLOCK)
__JITC_COORDINATES(blockDim, __JITC_BLOCK_SIZE)
__JITC_COORDINATES(gridDim, __JITC_BLOCK_COUNT)
#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z
static constexpr int warpSize = __AMDGCN_WAVEFRONT_SIZE;

__JITC_DEVICE void __threadfence_block() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup"); }
__JITC_DEVICE void __threadfence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
__JITC_DEVICE void __threadfence_system() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, ""); }
__JITC_DEVICE void __syncthreads()
{
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

extern "C" {
__device__ int __ockl_wgred_add_i32(int);
__device__ int __ockl_wgred_and_i32(int);
__device__ int __ockl_wgred_or_i32(int);
}
__JITC_DEVICE int __syncthreads_count(int vote) { return __ockl_wgred_add_i32(vote != 0); }
__JITC_DEVICE int __syncthreads_and(int vote) { return __ockl_wgred_and_i32(vote != 0); }
__JITC_DEVICE int __syncthreads_or(int vote) { return __ockl_wgred_or_i32(vote != 0); }

#define __JITC_ATOMIC(name, operation, scope, T)                                                   \
    __JITC_DEVICE T name(T *p, T v)                                                                \
    { return __hip_atomic_##operation(p, v, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_##scope); }
#define __JITC_ATOMICS(suffix, scope, T, Bits)                                                     \
    __JITC_ATOMIC(atomicAdd##suffix, fetch_add, scope, T)                                          \
    __JITC_ATOMIC(atomicSub##suffix, fetch_sub, scope, T)                                          \
    __JITC_ATOMIC(atomicMin##suffix, fetch_min, scope, T)                                          \
    __JITC_ATOMIC(atomicMax##suffix, fetch_max, scope, T)                                          \
    __JITC_ATOMIC(atomicExch##suffix, exchange, scope, T)                                          \
    __JITC_DEVICE T atomicCAS##suffix(T *p, T expected, T v)                                       \
    {                                                                                              \
        __hip_atomic_compare_exchange_strong((Bits *)p, (Bits *)&expected, *(Bits *)&v,            \
            __ATOMIC_RELAXED, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_##scope);                       \
        return expected;                                                                           \
    }
#define __JITC_INTEGER_ATOMICS(suffix, scope, T)                                                   \
    __JITC_ATOMICS(suffix, scope, T, T)                                                            \
    __JITC_ATOMIC(atomicAnd##suffix, fetch_and, scope, T)                                          \
    __JITC_ATOMIC(atomicOr##suffix, fetch_or, scope, T)                                            \
    __JITC_ATOMIC(atomicXor##suffix, fetch_xor, scope, T)
#define __JITC_SCOPED_ATOMICS(suffix, scope)                                                       \
    __JITC_INTEGER_ATOMICS(suffix, scope, int) __JITC_INTEGER_ATOMICS(suffix, scope, unsigned)     \
    __JITC_INTEGER_ATOMICS(suffix, scope, unsigned long)                                           \
    __JITC_INTEGER_ATOMICS(suffix, scope, unsigned long long)                                      \
    __JITC_ATOMIC(atomicMin##suffix, fetch_min, scope, long long)                                  \
    __JITC_ATOMIC(atomicMax##suffix, fetch_max, scope, long long)                                  \
    __JITC_ATOMICS(suffix, scope, float, int) __JITC_ATOMICS(suffix, scope, double, long)
__JITC_SCOPED_ATOMICS(, AGENT)
__JITC_SCOPED_ATOMICS(_system, SYSTEM)

/* These choose for themselves whether they work on fine-grained memory. */
#define __JITC_CHOSEN(name, operation, T, ...)                                                     \
    __JITC_DEVICE T name(T *p, T v)                                                                \
    {                                                                                              \
        [[clang::atomic(__VA_ARGS__)]]                                                             \
        { return __hip_atomic_##operation(p, v, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); }     \
    }
#define __JITC_SAFE_OR_NOT(name, operation, T)                                                     \
    __JITC_CHOSEN(safeAtomic##name, operation, T, fine_grained_memory, no_ignore_denormal_mode)    \
    __JITC_CHOSEN(unsafeAtomic##name, operation, T, no_fine_grained_memory, ignore_denormal_mode)
__JITC_SAFE_OR_NOT(Add, fetch_add, float) __JITC_SAFE_OR_NOT(Add, fetch_add, double)
__JITC_SAFE_OR_NOT(Min, fetch_min, float) __JITC_SAFE_OR_NOT(Min, fetch_min, double)
__JITC_SAFE_OR_NOT(Max, fetch_max, float) __JITC_SAFE_OR_NOT(Max, fetch_max, double)
__JITC_DEVICE void atomicAddNoRet(float *p, float v) { atomicAdd(p, v); }
__JITC_DEVICE unsigned atomicInc(unsigned *p, unsigned last)
{ return __builtin_amdgcn_atomic_inc32(p, last, __ATOMIC_RELAXED, "agent"); }
__JITC_DEVICE unsigned atomicDec(unsigned *p, unsigned last)
{ return __builtin_amdgcn_atomic_dec32(p, last, __ATOMIC_RELAXED, "agent"); }

__JITC_DEVICE unsigned __lane_id()
{
    return __builtin_amdgcn_mbcnt_hi(~0U, __builtin_amdgcn_mbcnt_lo(~0U, 0));
}
__JITC_DEVICE unsigned long long __ballot(int vote) { return __builtin_amdgcn_ballot_w64(vote); }
__JITC_DEVICE unsigned long long __ballot64(int vote) { return __ballot(vote); }
__JITC_DEVICE unsigned long long __activemask() { return __ballot(1); }
__JITC_DEVICE unsigned long long __lanemask_eq() { return 1ULL << __lane_id(); }
__JITC_DEVICE unsigned long long __lanemask_lt() { return __ballot(1) & (__lanemask_eq() - 1); }
__JITC_DEVICE unsigned long long __lanemask_gt() { return __ballot(1) & -(__lanemask_eq() << 1); }
__JITC_DEVICE unsigned __mbcnt_lo(unsigned mask, unsigned n) { return __builtin_amdgcn_mbcnt_lo(mask, n); }
__JITC_DEVICE unsigned __mbcnt_hi(unsigned mask, unsigned n) { return __builtin_amdgcn_mbcnt_hi(mask, n); }
__JITC_DEVICE int __any(int vote) { return __ballot(vote) != 0; }
__JITC_DEVICE int __all(int vote) { return __ballot(!vote) == 0; }

template <class T> __JITC_DEVICE T __jitc_from_lane(T value, unsigned lane)
{
    int words[sizeof(T) / sizeof(int)];
    __builtin_memcpy(words, &value, sizeof(T));
    for (int &word : words)
        word = __builtin_amdgcn_ds_bpermute(4 * lane, word);
    __builtin_memcpy(&value, words, sizeof(T));
    return value;
}

/* A lane reads its own value when the other is past its segment of @width lanes. */
#define __JITC_SHUFFLE(T, name, Other, lane)                                                       \
    __JITC_DEVICE T name(T value, Other other, int width = warpSize)                               \
    {                                                                                              \
        unsigned self = __lane_id(), first = self & ~(width - 1), end = first + width;             \
        return __jitc_from_lane(value, lane);                                                      \
    }
#define __JITC_SHUFFLES(T)                                                                         \
    __JITC_SHUFFLE(T, __shfl, int, first + (other & (width - 1)))                                  \
    __JITC_SHUFFLE(T, __shfl_up, unsigned, other > self - first ? self : self - other)             \
    __JITC_SHUFFLE(T, __shfl_down, unsigned, other >= end - self ? self : self + other)            \
    __JITC_SHUFFLE(T, __shfl_xor, int, (self ^ other) >= end ? self : self ^ other)
__JITC_SHUFFLES(int) __JITC_SHUFFLES(unsigned) __JITC_SHUFFLES(float) __JITC_SHUFFLES(double)
__JITC_SHUFFLES(long) __JITC_SHUFFLES(unsigned long)
__JITC_SHUFFLES(long long) __JITC_SHUFFLES(unsigned long long)

template <class T> __JITC_DEVICE T __ldg(const T *p) { return *p; }

__JITC_DEVICE void *memcpy(void *to, const void *from, size_t size)
{
    return __builtin_memcpy(to, from, size);
}
__JITC_DEVICE void *memset(void *to, int byte, size_t size)
{
    return __builtin_memset(to, byte, size);
}

__JITC_DEVICE void abort() { __builtin_trap(); }

#define __jitc_assertion_failed(text, file, line, function)                                        \
    (printf("%s:%u: %s: Device-side assertion `%s' failed.\n", file, line, function, text),        \
     __builtin_trap())
