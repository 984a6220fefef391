/* The mathematical overloads that clang's headers leave to NVIDIA's. */
#pragma once

#define __JITC_FLOAT_1(name) __JITC_DEVICE float name(float a) { return name##f(a); }
#define __JITC_FLOAT_2(name) __JITC_DEVICE float name(float a, float b) { return name##f(a, b); }
#define __JITC_FLOAT(R, name, parameters, ...)                                                     \
    __JITC_DEVICE R name parameters { return name##f(__VA_ARGS__); }

__JITC_FLOAT_1(acosh) __JITC_FLOAT_1(asinh) __JITC_FLOAT_1(atanh) __JITC_FLOAT_1(cbrt)
__JITC_FLOAT_1(cospi) __JITC_FLOAT_1(cyl_bessel_i0) __JITC_FLOAT_1(cyl_bessel_i1)
__JITC_FLOAT_1(erf) __JITC_FLOAT_1(erfc) __JITC_FLOAT_1(erfcinv) __JITC_FLOAT_1(erfcx)
__JITC_FLOAT_1(erfinv) __JITC_FLOAT_1(exp10) __JITC_FLOAT_1(exp2) __JITC_FLOAT_1(expm1)
__JITC_FLOAT_1(j0) __JITC_FLOAT_1(j1) __JITC_FLOAT_1(lgamma) __JITC_FLOAT_1(log1p)
__JITC_FLOAT_1(log2) __JITC_FLOAT_1(logb) __JITC_FLOAT_1(nearbyint) __JITC_FLOAT_1(normcdf)
__JITC_FLOAT_1(normcdfinv) __JITC_FLOAT_1(rcbrt) __JITC_FLOAT_1(rint) __JITC_FLOAT_1(round)
__JITC_FLOAT_1(rsqrt) __JITC_FLOAT_1(sinpi) __JITC_FLOAT_1(tgamma) __JITC_FLOAT_1(trunc)
__JITC_FLOAT_1(y0) __JITC_FLOAT_1(y1)
__JITC_FLOAT_2(copysign) __JITC_FLOAT_2(fdim) __JITC_FLOAT_2(fmax) __JITC_FLOAT_2(fmin)
__JITC_FLOAT_2(hypot) __JITC_FLOAT_2(nextafter) __JITC_FLOAT_2(remainder)
__JITC_FLOAT(int, ilogb, (float a), a)
__JITC_FLOAT(long, lrint, (float a), a)
__JITC_FLOAT(long, lround, (float a), a)
__JITC_FLOAT(long long, llrint, (float a), a)
__JITC_FLOAT(long long, llround, (float a), a)
__JITC_FLOAT(float, fma, (float a, float b, float c), a, b, c)
__JITC_FLOAT(float, jn, (int n, float a), n, a)
__JITC_FLOAT(float, yn, (int n, float a), n, a)
__JITC_FLOAT(float, scalbn, (float a, int n), a, n)
__JITC_FLOAT(float, scalbln, (float a, long n), a, n)
__JITC_FLOAT(float, remquo, (float a, float b, int *quotient), a, b, quotient)
__JITC_FLOAT(void, sincos, (float a, float *sine, float *cosine), a, sine, cosine)
__JITC_FLOAT(void, sincospi, (float a, float *sine, float *cosine), a, sine, cosine)

/* To NVRTC, fmax(x, 0) is as precise as x. To C++, and so with host code, it is a double. */
#ifndef __JITC_HOST
template <class T, bool = __is_integral(T)> struct __jitc_with_integer {};
template <class T> struct __jitc_with_integer<T, true> { typedef float type; };
#define __JITC_WITH_INTEGER(name, parameters, ...)                                                 \
    template <class T> __JITC_DEVICE typename __jitc_with_integer<T>::type name parameters         \
    { return name##f(__VA_ARGS__); }
#define __JITC_MIXED(name)                                                                         \
    __JITC_WITH_INTEGER(name, (float a, T b), a, b) __JITC_WITH_INTEGER(name, (T a, float b), a, b)
__JITC_MIXED(atan2) __JITC_MIXED(fdim) __JITC_MIXED(fmax) __JITC_MIXED(fmin) __JITC_MIXED(fmod)
__JITC_MIXED(hypot) __JITC_MIXED(nextafter) __JITC_MIXED(pow) __JITC_MIXED(remainder)
__JITC_WITH_INTEGER(fma, (T a, float b, float c), a, b, c)
__JITC_WITH_INTEGER(fma, (float a, T b, float c), a, b, c)
__JITC_WITH_INTEGER(fma, (float a, float b, T c), a, b, c)
#endif

__JITC_DEVICE double nan(const char *payload) { return __nv_nan((const signed char *)payload); }
__JITC_DEVICE float nanf(const char *payload) { return __nv_nanf((const signed char *)payload); }

__JITC_MIN_MAX(int, int, int)
__JITC_FLOAT_MIN_MAX(float, float, float)
__JITC_FLOAT_MIN_MAX(double, double, double)

__JITC_DEVICE float __tanhf(float a)
{
    asm("tanh.approx.f32 %0, %1;" : "=f"(a) : "f"(a));
    return a;
}

__JITC_DEVICE int __signbit(double a) { return __signbitd(a); }
#define __JITC_LONG_DOUBLE(R, name, test)                                                          \
    __JITC_DEVICE R name(long double a) { return __builtin_##test((double)a); }
__JITC_LONG_DOUBLE(int, __finitel, isfinite) __JITC_LONG_DOUBLE(int, __isinfl, isinf)
__JITC_LONG_DOUBLE(int, __isnanl, isnan) __JITC_LONG_DOUBLE(int, __signbitl, signbit)
#ifndef __JITC_HOST
__JITC_LONG_DOUBLE(bool, isfinite, isfinite) __JITC_LONG_DOUBLE(bool, isinf, isinf)
__JITC_LONG_DOUBLE(bool, isnan, isnan) __JITC_LONG_DOUBLE(bool, signbit, signbit)
#endif

#define __JITC_ROUNDED(R, name, parameters, ...)                                                   \
    __JITC_REPLACEABLE R name parameters                                                           \
    {                                                                                              \
        return mode == cudaRoundZero     ? __##name##_rz(__VA_ARGS__)                              \
               : mode == cudaRoundPosInf ? __##name##_ru(__VA_ARGS__)                              \
               : mode == cudaRoundMinInf ? __##name##_rd(__VA_ARGS__)                              \
                                         : __##name##_rn(__VA_ARGS__);                             \
    }
#define __JITC_ARITHMETIC(name)                                                                    \
    __JITC_ROUNDED(double, name, (double a, double b, cudaRoundMode mode = cudaRoundNearest), a, b)
#define __JITC_FROM_DOUBLE(R, name)                                                                \
    __JITC_ROUNDED(R, name, (double a, cudaRoundMode mode = cudaRoundZero), a)
#define __JITC_TO_DOUBLE(T, name)                                                                  \
    __JITC_ROUNDED(double, name, (T a, cudaRoundMode mode = cudaRoundNearest), a)
#define __JITC_WIDEN(T, name)                                                                      \
    __JITC_REPLACEABLE double name(T a, cudaRoundMode = cudaRoundNearest) { return a; }
__JITC_ROUNDED(double, fma, (double a, double b, double c, cudaRoundMode mode), a, b, c)
__JITC_ARITHMETIC(dadd) __JITC_ARITHMETIC(dsub) __JITC_ARITHMETIC(dmul)
__JITC_FROM_DOUBLE(int, double2int) __JITC_FROM_DOUBLE(unsigned, double2uint)
__JITC_FROM_DOUBLE(long long, double2ll) __JITC_FROM_DOUBLE(unsigned long long, double2ull)
__JITC_TO_DOUBLE(long long, ll2double) __JITC_TO_DOUBLE(unsigned long long, ull2double)
__JITC_WIDEN(int, int2double) __JITC_WIDEN(unsigned, uint2double) __JITC_WIDEN(float, float2double)
