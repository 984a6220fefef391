/* Math functions that libclc gets wrong. */
#include "daemon/compiler/targets/builtins/macros.h"

#define STIRLING_FROM 10
#define SQRT_2_PI 2.50662827463100050242

/* Returns the logarithm of what Stirling's formula lacks, the sum of
 * B(2k) / (2k (2k - 1) z^(2k - 1)). */
static double stirling_remainder(double z)
{
    double w = 1 / (z * z);
    double sum = 1.0 / 156 - w * (3617.0 / 122400);
    sum = 1.0 / 1188 - w * (691.0 / 360360 - w * sum);
    sum = 1.0 / 1260 - w * (1.0 / 1680 - w * sum);
    return (1.0 / 12 - w * (1.0 / 360 - w * sum)) / z;
}

/* Returns the gamma of a positive @x as two factors, since their product may overflow where its
 * reciprocal
 * does not underflow. */
static double2 gamma_factors(double x)
{
    double steps = 0, product = 1;
    for (; x + steps < STIRLING_FROM; steps++)
        product *= x + steps;

    /* The sum is rounded, and the digamma function gives the error that this causes. */
    double z = x + steps;
    double correction = (x - (z - steps)) * (log(z) - 0.5 / z);
    double root = pow(z, z / 2 - 0.25);
    return (double2)(SQRT_2_PI * exp(stirling_remainder(z) + correction) * (root * exp(-z)) / product,
                     root);
}

/* libclc's tgamma is exp(lgamma(x)), which is hundreds of ulps off where 16 are allowed. */
BUILTIN double tgamma(double x)
{
    if (isnan(x) || fabs(x) < 0x1p-54)
        return 1 / x;
    if (x < 0 && x == floor(x))
        return NAN;

    /* Beyond this the result is infinite or zero anyway. */
    double2 factors = gamma_factors(fmin(fabs(x), 200));
    return x > 0 ? factors.x * factors.y : -M_PI / (x * sinpi(x) * factors.x) / factors.y;
}

BUILTIN float tgamma(float x)
{
    return tgamma((double)x);
}

EACH_VECTOR(UNARY_LANES, tgamma, float)
EACH_VECTOR(UNARY_LANES, tgamma, double)
EACH_WIDTH(IN_FLOAT, tgamma)

/* libclc's pow and powr overflow inside for huge exponents. Any finite one beyond this limit, which
 * is an even integer too, gives the same result. */
#define EXPONENT_LIMIT 0x1p80
#define POWER(n, name)                                                                       \
    BUILTIN double##n __jitc_##name(double##n x, double##n y)                                \
    {                                                                                        \
        return name(x, isfinite(y) ? clamp(y, -EXPONENT_LIMIT, EXPONENT_LIMIT) : y);         \
    }
EACH_WIDTH(POWER, pow)
EACH_WIDTH(POWER, powr)

EACH_WIDTH(KEEP_ZERO, asin, double)
EACH_WIDTH(KEEP_ZERO, asinpi, double)
EACH_WIDTH(KEEP_ZERO, atan, double)
EACH_WIDTH(KEEP_ZERO, atanpi, double)
EACH_WIDTH(KEEP_ZERO, erf, double)
EACH_WIDTH(KEEP_ZERO, sin, double)
EACH_WIDTH(KEEP_ZERO, tan, double)
#define SINCOS(space, n)                                                     \
    BUILTIN double##n __jitc_sincos(double##n x, space double##n *cosine)    \
    {                                                                        \
        double##n sine = sincos(x, cosine);                                  \
        return x == 0 ? x : sine;                                            \
    }
#define SINCOS_ANYWHERE(n, ...) EACH_WRITABLE_SPACE(SINCOS, n)
EACH_WIDTH(SINCOS_ANYWHERE)

/* libclc's tanpi gives the wrong zero for an odd integer, and its fdim a negative zero. Its lgamma is
 * negative at some poles, where its lgamma_r also gives a sign. */
#define LGAMMA_R(space, n, type)                                                     \
    BUILTIN type##n __jitc_lgamma_r(type##n x, space int##n *sign)                   \
    {                                                                                \
        type##n result = lgamma_r(x, sign);                                          \
        *sign = convert_int##n(IS_POLE(x) || x != x) ? 0 : *sign;                    \
        return IS_POLE(x) ? (type##n)INFINITY : result;                              \
    }
#define IS_POLE(x) (x <= 0 && x == floor(x))
#define SPECIAL_CASES(n, type)                                                       \
    BUILTIN type##n __jitc_tanpi(type##n x)                                          \
    {                                                                                \
        type##n zero = x * (type)0;                                                  \
        return x != floor(x) ? tanpi(x) : x == 2 * floor(x * (type)0.5) ? zero : -zero; \
    }                                                                                \
    BUILTIN type##n fdim(type##n x, type##n y) { return x <= y ? (type##n)0 : x - y; } \
    BUILTIN type##n __jitc_lgamma(type##n x) { return IS_POLE(x) ? (type##n)INFINITY : lgamma(x); } \
    EACH_WRITABLE_SPACE(LGAMMA_R, n, type)
EACH_WIDTH(SPECIAL_CASES, half)
EACH_WIDTH(SPECIAL_CASES, float)
EACH_WIDTH(SPECIAL_CASES, double)

/* libclc for AMD computes these in half, where their squares overflow. */
#define GEOMETRY(n)                                                 \
    IN_FLOAT(n, normalize)                                          \
    BUILTIN half length(half##n x) { return length(WIDE(n, x)); }   \
    BUILTIN half distance(half##n x, half##n y) { return distance(WIDE(n, x), WIDE(n, y)); }
GEOMETRY() GEOMETRY(2) GEOMETRY(3) GEOMETRY(4)

/* Long division, a bit at a time, which is exact and slow. It returns the remainder and the low bits
 * of the quotient, which is rounded towards zero or to the nearest. */
__attribute__((noinline)) static double2 divide(double x, double y, bool to_nearest)
{
    double rest = fabs(x), divisor = fabs(y);
    if (!isfinite(x) || !(divisor > 0))
        return (double2)(NAN, 0);

    uint quotient = 0;
    for (int shift = rest < divisor ? -1 : ilogb(rest) - ilogb(divisor); shift >= 0; shift--) {
        double step = ldexp(divisor, shift);
        quotient = 2 * quotient + (rest >= step);
        rest -= rest >= step ? step : 0;
    }
    if (to_nearest && (rest > divisor - rest || (rest == divisor - rest && quotient % 2))) {
        rest -= divisor;
        quotient++;
    }
    return (double2)(signbit(x) ? -rest : rest, copysign(quotient % 128, x * y));
}

/* libclc's remainders overflow for a huge double, and take a denormal float for zero. */
static BUILTIN bool is_hard(double x, double y) { return fabs(x) > 0x1p1000; }
static BUILTIN bool is_hard(float x, float y) { return fabs(y) < FLT_MIN || (x && fabs(x) < FLT_MIN); }

#define REMQUO_LANES(n, space, type)                                                 \
    BUILTIN type##n __jitc_remquo(type##n x, type##n y, space int##n *quotient)      \
    {                                                                                \
        int quotients[n];                                                            \
        type##n result = LANEWISE(type, n, __jitc_remquo(x[i], y[i], &quotients[i])); \
        *quotient = LANEWISE(int, n, quotients[i]);                                  \
        return result;                                                               \
    }
#define REMQUO(space, type)                                                          \
    BUILTIN type __jitc_remquo(type x, type y, space int *quotient)                  \
    {                                                                                \
        if (!is_hard(x, y))                                                          \
            return remquo(x, y, quotient);                                           \
        double2 result = divide(x, y, true);                                         \
        *quotient = result.y;                                                        \
        return result.x;                                                             \
    }                                                                                \
    EACH_VECTOR(REMQUO_LANES, space, type)
#define REMAINDER(name, type, to_nearest)                                            \
    BUILTIN type __jitc_##name(type x, type y)                                       \
    {                                                                                \
        return is_hard(x, y) ? divide(x, y, to_nearest).x : name(x, y);              \
    }                                                                                \
    EACH_VECTOR(BINARY_LANES, __jitc_##name, type)
REMAINDER(fmod, double, false)
REMAINDER(remainder, double, true)
REMAINDER(remainder, float, true)
EACH_WRITABLE_SPACE(REMQUO, float)
EACH_WRITABLE_SPACE(REMQUO, double)

/* AMD has an instruction for ldexp. libclc's portable one is wrong for denormals and for exponents
 * that overflow. Each step down here stops short of the denormals, so only the last one rounds. */
#ifndef __AMDGCN__
#define LDEXP_LANES(n, type)                                                                     \
    BUILTIN type##n ldexp(type##n x, int##n k) { return LANEWISE(type, n, ldexp(x[i], k[i])); }  \
    BUILTIN type##n ldexp(type##n x, int k) { return ldexp(x, (int##n)k); }
#define LDEXP(type, bits, digits, most)                                              \
    BUILTIN type ldexp(type x, int k)                                                \
    {                                                                                \
        _Pragma("unroll") for (int i = 0; i < 3; i++) {                              \
            int step = k > most ? most : k < 1 - most ? 1 - most + (i < 2 ? digits : 0) : k; \
            x *= as_##type((bits)(step + most) << (digits - 1));                     \
            k -= step;                                                               \
        }                                                                            \
        return x;                                                                    \
    }                                                                                \
    EACH_VECTOR(LDEXP_LANES, type)
LDEXP(float, uint, FLT_MANT_DIG, 127)
LDEXP(double, ulong, DBL_MANT_DIG, 1023)
#endif
