/* The slim prelude of CUDA: what NVRTC gives a source without an #include, made of clang's own
 * headers and none of NVIDIA's or the C++ library's. */
#pragma once
#pragma clang system_header

#include "common.cuh"

/* From 12.3 on, NVIDIA's headers count on NVRTC to make their functions inline. */
#define CUDART_VERSION 12000
#define __CUDA_API_VER_MAJOR__ 12
#define __CUDA_API_VER_MINOR__ 0
#define __CUDACC__ 1
#define __CUDACC_RTC__ 1

/* The guards of NVIDIA's headers that this one stands in for. */
#define __CUDA_RUNTIME_H__
#define __DEVICE_LAUNCH_PARAMETERS_H__
#define __DEVICE_TYPES_H__
#define __HOST_DEFINES_H__
#define __VECTOR_FUNCTIONS_H__
#define __VECTOR_TYPES_H__

#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#define __cluster_dims__(...) __attribute__((cluster_dims(__VA_ARGS__)))
#define __grid_constant__ __attribute__((grid_constant))
#define __builtin_align__(bytes) __align__(bytes)
#define __device_builtin__
#define __CUDA_ARCH_HAS_FEATURE__(feature) __CUDA_ARCH_FEAT_##feature

#define __JITC_VECTORS(name, T)                                                                    \
    struct name##1 { T x; };                                                                       \
    struct __align__(2 * sizeof(T)) name##2 { T x, y; };                                           \
    struct name##3 { T x, y, z; };                                                                 \
    struct __align__(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; };                \
    __JITC_MAKE_VECTORS(name, T)
__JITC_EACH_VECTOR(__JITC_VECTORS)

#define __JITC_ALIGNED_VECTOR(name, T, bytes)                                                      \
    struct __align__(bytes) name##4_##bytes##a { T x, y, z, w; };                                  \
    __JITC_ANYWHERE name##4_##bytes##a make_##name##4_##bytes##a(T x, T y, T z, T w)               \
    { name##4_##bytes##a v = { x, y, z, w }; return v; }
#define __JITC_WIDE_VECTORS(name, T)                                                               \
    __JITC_ALIGNED_VECTOR(name, T, 16) __JITC_ALIGNED_VECTOR(name, T, 32)
__JITC_WIDE_VECTORS(long, long) __JITC_WIDE_VECTORS(ulong, unsigned long)
__JITC_WIDE_VECTORS(longlong, long long) __JITC_WIDE_VECTORS(ulonglong, unsigned long long)
__JITC_WIDE_VECTORS(double, double)
#define __NV_SILENCE_DEPRECATION_BEGIN
#define __NV_SILENCE_DEPRECATION_END

struct dim3 {
    unsigned x, y, z;
    __JITC_ANYWHERE __JITC_CONSTEXPR dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1)
        : x(x), y(y), z(z) {}
    __JITC_ANYWHERE __JITC_CONSTEXPR dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
    __JITC_ANYWHERE operator uint3() const { return make_uint3(x, y, z); }
};

typedef unsigned long long cudaTextureObject_t;
typedef unsigned long long cudaSurfaceObject_t;
enum cudaRoundMode { cudaRoundNearest, cudaRoundZero, cudaRoundPosInf, cudaRoundMinInf };

extern "C" {
__device__ int vprintf(const char *, const char *);
__device__ void __assertfail(const char *, const char *, unsigned, const char *, size_t);
}
#define __jitc_assertion_failed(text, file, line, function)                                        \
    __assertfail(text, file, line, function, 1)

#include <__clang_cuda_builtin_vars.h>
#define __JITC_CONVERSIONS(name)                                                                   \
    __device__ inline __cuda_builtin_##name##_t::operator dim3() const { return dim3(x, y, z); }   \
    __device__ inline __cuda_builtin_##name##_t::operator uint3() const                            \
    { return make_uint3(x, y, z); }
__JITC_CONVERSIONS(threadIdx)
__JITC_CONVERSIONS(blockIdx)
__JITC_CONVERSIONS(blockDim)
__JITC_CONVERSIONS(gridDim)

/* What clang's headers expect of NVIDIA's and the C library's, for as long as they are read. */
#define CUDA_VERSION 12000
#define cuuint32_t unsigned
#define INT_MAX __INT_MAX__
#define INT_MIN (-__INT_MAX__ - 1)
#define HUGE_VAL __builtin_huge_val()
#define HUGE_VALF __builtin_huge_valf()
#define __JITC_IN_PRELUDE

#include <__clang_cuda_libdevice_declares.h>
#include "cuda_atomics.cuh"
#include "cuda_inline.cuh"
#include "cuda_virtual.cuh"
#include <__clang_cuda_device_functions.h>
#include <__clang_cuda_math.h>
#include "cuda_functions.cuh"

/* A source has these names in std only after it includes <cmath>. */
namespace __jitc_std {
using ::fma; using ::frexp; using ::ldexp; using ::remquo; using ::scalbln; using ::scalbn;
}
#define std __jitc_std
#include <__clang_cuda_cmath.h>
#undef std
#include <__clang_cuda_intrinsics.h>

#undef CUDA_VERSION
#undef cuuint32_t
#undef INT_MAX
#undef INT_MIN
#undef HUGE_VAL
#undef HUGE_VALF
#undef __JITC_IN_PRELUDE

#define __JITC_MATCH(T, bits, U)                                                                   \
    __JITC_DEVICE unsigned __match_any_sync(unsigned mask, T value)                                \
    { return __match##bits##_any_sync(mask, __builtin_bit_cast(U, value)); }                       \
    __JITC_DEVICE unsigned __match_all_sync(unsigned mask, T value, int *all)                      \
    { return __match##bits##_all_sync(mask, __builtin_bit_cast(U, value), all); }
__JITC_MATCH(int, 32, unsigned)
__JITC_MATCH(unsigned, 32, unsigned)
__JITC_MATCH(float, 32, unsigned)
__JITC_MATCH(long, 64, unsigned long long)
__JITC_MATCH(unsigned long, 64, unsigned long long)
__JITC_MATCH(long long, 64, unsigned long long)
__JITC_MATCH(unsigned long long, 64, unsigned long long)
__JITC_MATCH(double, 64, unsigned long long)

#include "cuda_macros.cuh"
