/* The functions of libdevice that are one instruction. A kernel that calls no others needs no CUDA
 * toolkit for its PTX, and no time for linking. */
#pragma once

#define __JITC_LIBDEVICE(R, name, parameters, value)                                               \
    extern "C" __device__ __forceinline__ R __nv_##name parameters { return value; }

#define __JITC_UNARY(name)                                                                         \
    __JITC_LIBDEVICE(double, name, (double a), __builtin_##name(a))                                \
    __JITC_LIBDEVICE(float, name##f, (float a), __builtin_##name##f(a))
#define __JITC_BINARY(name)                                                                        \
    __JITC_LIBDEVICE(double, name, (double a, double b), __builtin_##name(a, b))                   \
    __JITC_LIBDEVICE(float, name##f, (float a, float b), __builtin_##name##f(a, b))
#define __JITC_EXTREMES(prefix, T)                                                                 \
    __JITC_LIBDEVICE(T, prefix##min, (T a, T b), a < b ? a : b)                                    \
    __JITC_LIBDEVICE(T, prefix##max, (T a, T b), a > b ? a : b)
#define __JITC_CAST(name, R, T) __JITC_LIBDEVICE(R, name, (T a), __builtin_bit_cast(R, a))

__JITC_UNARY(fabs)
__JITC_UNARY(floor)
__JITC_UNARY(ceil)
__JITC_UNARY(trunc)
__JITC_UNARY(rint)
__JITC_UNARY(sqrt)
__JITC_BINARY(fmin)
__JITC_BINARY(fmax)
__JITC_BINARY(copysign)
__JITC_LIBDEVICE(double, fma, (double a, double b, double c), __builtin_fma(a, b, c))
__JITC_LIBDEVICE(float, fmaf, (float a, float b, float c), __builtin_fmaf(a, b, c))

__JITC_EXTREMES(, int)
__JITC_EXTREMES(u, unsigned)
__JITC_EXTREMES(ll, long long)
__JITC_EXTREMES(ull, unsigned long long)
__JITC_LIBDEVICE(int, abs, (int a), __builtin_elementwise_abs(a))
__JITC_LIBDEVICE(long long, llabs, (long long a), __builtin_elementwise_abs(a))
__JITC_LIBDEVICE(int, popc, (unsigned a), __builtin_popcount(a))
__JITC_LIBDEVICE(int, popcll, (unsigned long long a), __builtin_popcountll(a))
__JITC_LIBDEVICE(int, clz, (int a), __builtin_clzg((unsigned)a, 32))
__JITC_LIBDEVICE(int, clzll, (long long a), __builtin_clzg((unsigned long long)a, 64))

__JITC_CAST(float_as_int, int, float)
__JITC_CAST(float_as_uint, unsigned, float)
__JITC_CAST(int_as_float, float, int)
__JITC_CAST(uint_as_float, float, unsigned)
__JITC_CAST(longlong_as_double, double, long long)
