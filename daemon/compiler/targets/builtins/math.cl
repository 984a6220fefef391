/* Math functions that libclc gets wrong. */
#include "daemon/compiler/targets/builtins/macros.h"

#define STIRLING_FROM 10
#define SQRT_2_PI 2.50662827463100050242

/* The logarithm of what Stirling's formula lacks: the sum of B(2k) / (2k (2k - 1) z^(2k - 1)). */
static double stirling_remainder(double z)
{
    double w = 1 / (z * z);
    double sum = 1.0 / 156 - w * (3617.0 / 122400);
    sum = 1.0 / 1188 - w * (691.0 / 360360 - w * sum);
    sum = 1.0 / 1260 - w * (1.0 / 1680 - w * sum);
    return (1.0 / 12 - w * (1.0 / 360 - w * sum)) / z;
}

/* The gamma of a positive @x as two factors, since their product may overflow where its reciprocal
 * does not underflow. */
static double2 gamma_factors(double x)
{
    double steps = 0, product = 1;
    for (; x + steps < STIRLING_FROM; steps++)
        product *= x + steps;

    /* The digamma function says what it costs that the sum is rounded. */
    double z = x + steps;
    double correction = (x - (z - steps)) * (log(z) - 0.5 / z);
    double root = pow(z, z / 2 - 0.25);
    return (double2)(SQRT_2_PI * exp(stirling_remainder(z) + correction) * (root * exp(-z)) / product,
                     root);
}

/* libclc's is exp(lgamma(x)), which is hundreds of ulps off where 16 are allowed. */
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

#define VECTOR(n, type) \
    BUILTIN type##n tgamma(type##n x) { return LANEWISE(type, n, tgamma(x[i])); }
EACH_VECTOR(VECTOR, float)
EACH_VECTOR(VECTOR, double)

/* libclc's pow and powr overflow inside for huge exponents. Any finite one beyond this limit, which
 * is an even integer too, gives the same result. portable.c sends programs' calls here. */
#define EXPONENT_LIMIT 0x1p80
#define POWER(n, name)                                                                       \
    BUILTIN double##n __jitc_##name(double##n x, double##n y)                                \
    {                                                                                        \
        return name(x, isfinite(y) ? clamp(y, -EXPONENT_LIMIT, EXPONENT_LIMIT) : y);         \
    }
EACH_WIDTH(POWER, pow)
EACH_WIDTH(POWER, powr)
