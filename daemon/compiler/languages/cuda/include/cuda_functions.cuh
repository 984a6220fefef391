/* The overloads and names that clang's headers leave to NVIDIA's. */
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

__JITC_DEVICE float min(float a, float b) { return fminf(a, b); }
__JITC_DEVICE float max(float a, float b) { return fmaxf(a, b); }
__JITC_DEVICE double min(double a, double b) { return fmin(a, b); }
__JITC_DEVICE double max(double a, double b) { return fmax(a, b); }

/* clang has __iAtomicAdd(), __iAtomicAdd_block() and so on. */
#define __JITC_SCOPED_ATOMICS(scope)                                                               \
    __JITC_INTEGER_ATOMIC(Max, scope, ill) __JITC_INTEGER_ATOMIC(Min, scope, ill)                  \
    __JITC_INTEGER_ATOMIC(And, scope, ll) __JITC_INTEGER_ATOMIC(Or, scope, ll)                     \
    __JITC_INTEGER_ATOMIC(Xor, scope, ll)                                                          \
    __JITC_ATOMIC(Add, scope, i, int) __JITC_ATOMIC(Add, scope, u, unsigned)                       \
    __JITC_ATOMIC(Add, scope, ull, unsigned long long)                                             \
    __JITC_ATOMIC(Add, scope, f, float) __JITC_ATOMIC(Add, scope, d, double)                       \
    __JITC_ATOMIC(Exch, scope, i, int) __JITC_ATOMIC(Exch, scope, u, unsigned)                     \
    __JITC_ATOMIC(Exch, scope, ull, unsigned long long) __JITC_ATOMIC(Exch, scope, f, float)       \
    __JITC_ATOMIC(Inc, scope, u, unsigned) __JITC_ATOMIC(Dec, scope, u, unsigned)                  \
    __JITC_CAS(scope, i, int) __JITC_CAS(scope, u, unsigned)                                       \
    __JITC_CAS(scope, us, unsigned short) __JITC_CAS(scope, ull, unsigned long long)               \
    __JITC_DEVICE int atomicSub##scope(int *p, int v) { return atomicAdd##scope(p, 0U - v); }      \
    __JITC_DEVICE unsigned atomicSub##scope(unsigned *p, unsigned v)                               \
    { return atomicAdd##scope(p, 0U - v); }
#define __JITC_INTEGER_ATOMIC(name, scope, wide)                                                   \
    __JITC_ATOMIC(name, scope, i, int) __JITC_ATOMIC(name, scope, u, unsigned)                     \
    __JITC_ATOMIC(name, scope, wide, long long) __JITC_ATOMIC(name, scope, ull, unsigned long long)
#define __JITC_ATOMIC(name, scope, prefix, T)                                                      \
    __JITC_DEVICE T atomic##name##scope(T *p, T v) { return __##prefix##Atomic##name##scope(p, v); }
#define __JITC_CAS(scope, prefix, T)                                                               \
    __JITC_DEVICE T atomicCAS##scope(T *p, T expected, T v)                                        \
    { return __##prefix##AtomicCAS##scope(p, expected, v); }
__JITC_SCOPED_ATOMICS()
__JITC_SCOPED_ATOMICS(_block)
__JITC_SCOPED_ATOMICS(_system)

#define __JITC_SPACE(Name, name, short_name, number)                                               \
    __JITC_DEVICE unsigned __is##Name(const void *p) { return __nvvm_isspacep_##short_name(p); }   \
    __JITC_DEVICE size_t __cvta_generic_to_##name(const void *p)                                   \
    { return (size_t)(void __attribute__((address_space(number))) *)p; }                           \
    __JITC_DEVICE void *__cvta_##name##_to_generic(size_t p)                                       \
    { return (void *)(void __attribute__((address_space(number))) *)p; }
__JITC_SPACE(Global, global, global, 1)
__JITC_SPACE(Shared, shared, shared, 3)
__JITC_SPACE(Constant, constant, const, 4)
__JITC_SPACE(Local, local, local, 5)

__JITC_DEVICE void __nanosleep(unsigned time) { asm volatile("nanosleep.u32 %0;" ::"r"(time)); }
