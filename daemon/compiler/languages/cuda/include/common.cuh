/* What the preludes of CUDA and HIP share. Every name of our own is a reserved one, as sources
 * that were written for NVRTC and hiprtc define much of the standard library for themselves. */
#pragma once

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((__global__)) /* the parser watches for this spelling */
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ __inline__ __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))

#define __JITC_DEVICE static __device__ __forceinline__
#define __JITC_ANYWHERE __host__ __device__ __forceinline__
/* As in NVRTC, a source may define such a function again: a call prefers one that is no template. */
enum __jitc_tag { __jitc_built_in };
#define __JITC_REPLACEABLE template <__jitc_tag = __jitc_built_in> __JITC_DEVICE
#define __JITC_UNWRAP(...) __VA_ARGS__
#if __cplusplus >= 201103L
#define __JITC_CONSTEXPR constexpr
#else
#define __JITC_CONSTEXPR
#endif

#define NULL __null
typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef long clock_t;

#ifndef __JITC_HOST
#define FP_NAN 0
#define FP_INFINITE 1
#define FP_ZERO 2
#define FP_SUBNORMAL 3
#define FP_NORMAL 4
#endif

#define __JITC_EACH_VECTOR(F)                                                                      \
    F(char, signed char) F(uchar, unsigned char) F(short, short) F(ushort, unsigned short)         \
    F(int, int) F(uint, unsigned) F(long, long) F(ulong, unsigned long) F(longlong, long long)     \
    F(ulonglong, unsigned long long) F(float, float) F(double, double)

#define __JITC_MAKE_VECTORS(name, T)                                                               \
    __JITC_ANYWHERE name##1 make_##name##1(T x) { name##1 v; v.x = x; return v; }                  \
    __JITC_ANYWHERE name##2 make_##name##2(T x, T y) { name##2 v; v.x = x; v.y = y; return v; }    \
    __JITC_ANYWHERE name##3 make_##name##3(T x, T y, T z)                                          \
    { name##3 v; v.x = x; v.y = y; v.z = z; return v; }                                            \
    __JITC_ANYWHERE name##4 make_##name##4(T x, T y, T z, T w)                                     \
    { name##4 v; v.x = x; v.y = y; v.z = z; v.w = w; return v; }

/* For a pair of one rank; as in C, mixed operands are unsigned. */
#define __JITC_MIXED_MIN_MAX(T)                                                                    \
    __JITC_MIN_MAX(unsigned T, unsigned T, unsigned T)                                             \
    __JITC_MIN_MAX(unsigned T, T, unsigned T)                                                      \
    __JITC_MIN_MAX(unsigned T, unsigned T, T)
#define __JITC_MIN_MAX(R, A, B)                                                                    \
    __JITC_REPLACEABLE __host__ R min(A a, B b) { return (R)a < (R)b ? (R)a : (R)b; }              \
    __JITC_REPLACEABLE __host__ R max(A a, B b) { return (R)a > (R)b ? (R)a : (R)b; }
#define __JITC_FLOAT_MIN_MAX(R, A, B)                                                              \
    __JITC_REPLACEABLE __host__ R min(A a, B b) { return __builtin_elementwise_min((R)a, (R)b); }  \
    __JITC_REPLACEABLE __host__ R max(A a, B b) { return __builtin_elementwise_max((R)a, (R)b); }

__JITC_MIXED_MIN_MAX(int)
__JITC_MIXED_MIN_MAX(long)
__JITC_MIXED_MIN_MAX(long long)
__JITC_MIN_MAX(long, long, long)
__JITC_MIN_MAX(long long, long long, long long)
__JITC_FLOAT_MIN_MAX(double, float, double)
__JITC_FLOAT_MIN_MAX(double, double, float)

extern "C" {
__device__ int printf(const char *, ...);
__device__ void *malloc(size_t);
__device__ void free(void *);
}

#ifndef __JITC_HOST
#include "library.cuh"
#endif
