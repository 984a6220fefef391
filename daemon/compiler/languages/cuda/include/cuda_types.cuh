/* CUDA's types. */
#pragma once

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
#if __CUDACC_VER_MAJOR__ >= 13
__JITC_WIDE_VECTORS(long, long) __JITC_WIDE_VECTORS(ulong, unsigned long)
__JITC_WIDE_VECTORS(longlong, long long) __JITC_WIDE_VECTORS(ulonglong, unsigned long long)
__JITC_WIDE_VECTORS(double, double)
#endif

struct dim3 {
    unsigned x, y, z;
    __JITC_ANYWHERE __JITC_CONSTEXPR dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1)
        : x(x), y(y), z(z) {}
    __JITC_ANYWHERE __JITC_CONSTEXPR dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
#if __cplusplus >= 201103L
    __JITC_ANYWHERE constexpr operator uint3() const { return uint3{ x, y, z }; }
#else
    __JITC_ANYWHERE operator uint3() const { return make_uint3(x, y, z); }
#endif
};

enum cudaRoundMode { cudaRoundNearest, cudaRoundZero, cudaRoundPosInf, cudaRoundMinInf };

#ifdef __JITC_HOST
#define __NV_NO_HOST_COMPILER_CHECK 1
#define nv_weak weak
#include <cuda_runtime.h>
#undef nv_weak
#else
/* What device code uses of the runtime's API, and the guards of the headers that have all of it. */
#define __CUDA_RUNTIME_API_H__
#define __CUDA_RUNTIME_H__
#define __DRIVER_TYPES_H__
#define __SURFACE_TYPES_H__
#define __TEXTURE_TYPES_H__
#define CUDART_VERSION (__CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10)

typedef enum cudaError {
    cudaSuccess = 0,
    cudaErrorInvalidValue = 1,
    cudaErrorMemoryAllocation = 2,
    cudaErrorInvalidConfiguration = 9,
    cudaErrorInvalidDevice = 101,
    cudaErrorNotSupported = 801,
    cudaErrorUnknown = 999
} cudaError_t;
enum cudaSharedMemConfig {
    cudaSharedMemBankSizeDefault,
    cudaSharedMemBankSizeFourByte,
    cudaSharedMemBankSizeEightByte
};
enum cudaAccessProperty {
    cudaAccessPropertyNormal,
    cudaAccessPropertyStreaming,
    cudaAccessPropertyPersisting
};
typedef struct CUstream_st *cudaStream_t;
typedef struct CUevent_st *cudaEvent_t;
typedef struct cudaArray *cudaArray_t;
struct cudaExtent { size_t width, height, depth; };
struct cudaPitchedPtr { void *ptr; size_t pitch, xsize, ysize; };
struct cudaPos { size_t x, y, z; };
typedef unsigned long long cudaTextureObject_t;
typedef unsigned long long cudaSurfaceObject_t;
enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };
#endif

/* coordinates.c reads these from the registers. */
extern "C" {
extern const __device__ uint3 threadIdx, blockIdx;
extern const __device__ dim3 blockDim, gridDim;
}
const __device__ int warpSize = 32;
