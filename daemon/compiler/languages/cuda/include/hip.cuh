/* The slim prelude of HIP: the common part of what hiprtc gives a source without an #include, made
 * of clang's own headers and none of ROCm's or the C++ library's. */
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

#define __JITC_ATOMIC(name, operation, T)                                                          \
    __JITC_DEVICE T atomic##name(T *p, T v)                                                        \
    { return __hip_atomic_##operation(p, v, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); }
#define __JITC_ATOMICS(T)                                                                          \
    __JITC_ATOMIC(Add, fetch_add, T) __JITC_ATOMIC(Sub, fetch_sub, T)                              \
    __JITC_ATOMIC(Min, fetch_min, T) __JITC_ATOMIC(Max, fetch_max, T)                              \
    __JITC_ATOMIC(Exch, exchange, T)
#define __JITC_INTEGER_ATOMICS(T)                                                                  \
    __JITC_ATOMICS(T)                                                                              \
    __JITC_ATOMIC(And, fetch_and, T) __JITC_ATOMIC(Or, fetch_or, T)                                \
    __JITC_ATOMIC(Xor, fetch_xor, T)                                                               \
    __JITC_DEVICE T atomicCAS(T *p, T expected, T v)                                               \
    {                                                                                              \
        __hip_atomic_compare_exchange_strong(p, &expected, v, __ATOMIC_RELAXED, __ATOMIC_RELAXED,  \
                                             __HIP_MEMORY_SCOPE_AGENT);                            \
        return expected;                                                                           \
    }
__JITC_INTEGER_ATOMICS(int)
__JITC_INTEGER_ATOMICS(unsigned)
__JITC_INTEGER_ATOMICS(unsigned long)
__JITC_INTEGER_ATOMICS(unsigned long long)
__JITC_ATOMICS(float)
__JITC_ATOMICS(double)

__JITC_DEVICE unsigned __lane_id()
{
    return __builtin_amdgcn_mbcnt_hi(~0U, __builtin_amdgcn_mbcnt_lo(~0U, 0));
}
__JITC_DEVICE unsigned long long __ballot(int vote) { return __builtin_amdgcn_ballot_w64(vote); }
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

__JITC_DEVICE unsigned __popc(unsigned a) { return __builtin_popcount(a); }
__JITC_DEVICE unsigned __popcll(unsigned long long a) { return __builtin_popcountll(a); }
__JITC_DEVICE int __clz(int a) { return __builtin_clzg((unsigned)a, 32); }
__JITC_DEVICE int __clzll(long long a) { return __builtin_clzg((unsigned long long)a, 64); }
__JITC_DEVICE unsigned __ffs(int a) { return __builtin_ffs(a); }
__JITC_DEVICE unsigned __ffsll(long long a) { return __builtin_ffsll(a); }
__JITC_DEVICE unsigned __brev(unsigned a) { return __builtin_bitreverse32(a); }
__JITC_DEVICE unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long)a * b >> 32; }
__JITC_DEVICE int __mulhi(int a, int b) { return (long)a * b >> 32; }
template <class T> __JITC_DEVICE T __ldg(const T *p) { return *p; }

#define __JITC_CAST(name, R, T) __JITC_DEVICE R name(T a) { return __builtin_bit_cast(R, a); }
__JITC_CAST(__float_as_int, int, float)
__JITC_CAST(__float_as_uint, unsigned, float)
__JITC_CAST(__int_as_float, float, int)
__JITC_CAST(__uint_as_float, float, unsigned)
__JITC_CAST(__double_as_longlong, long long, double)
__JITC_CAST(__longlong_as_double, double, long long)

__JITC_DEVICE void *memcpy(void *to, const void *from, size_t size)
{
    return __builtin_memcpy(to, from, size);
}
__JITC_DEVICE void *memset(void *to, int byte, size_t size)
{
    return __builtin_memset(to, byte, size);
}

#define __jitc_assertion_failed(text, file, line, function)                                        \
    (printf("%s:%u: %s: Device-side assertion `%s' failed.\n", file, line, function, text),        \
     __builtin_trap())
