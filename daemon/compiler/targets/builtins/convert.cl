/* Conversions of real numbers, for every target. libclc and ROCm's libraries do not saturate a NaN to
 * 0. libclc rounds a tiny value to zero when it should round away from it, and its portable library
 * has no halves. ROCm 5.2 rounds an integer to the wrong half. */
#include "daemon/compiler/targets/builtins/macros.h"

#define EACH_ROUNDING(F, ...)                                                        \
    F(, __VA_ARGS__) F(_rte, __VA_ARGS__) F(_rtz, __VA_ARGS__) F(_rtp, __VA_ARGS__) \
    F(_rtn, __VA_ARGS__)

#define VECTOR(n, to, suffix, from)                             \
    BUILTIN to##n convert_##to##n##suffix(from##n x)            \
    {                                                           \
        return LANEWISE(to, n, convert_##to##suffix(x[i]));     \
    }

#define CONVERSION(to, suffix, from, expression)                    \
    BUILTIN to convert_##to##suffix(from x) { return expression; }  \
    EACH_VECTOR(VECTOR, to, suffix, from)

/* A directed rounding is the nearest half, or its neighbour if that lies on the wrong side. Halves
 * of one sign are ordered like their bits, with infinity just after the largest. */
#define DIRECTED(type)                                                                  \
    static BUILTIN half directed(type x, bool away_from_zero)                           \
    {                                                                                   \
        half nearest = x;                                                               \
        type error = fabs((type)nearest) - fabs(x);                                     \
        return as_half((ushort)(as_ushort(nearest) +                                    \
                                (away_from_zero ? error < 0 : -(error > 0))));          \
    }                                                                                   \
    CONVERSION(half, , type, x)                                                         \
    CONVERSION(half, _rte, type, x)                                                     \
    CONVERSION(half, _rtz, type, directed(x, false))                                    \
    CONVERSION(half, _rtp, type, directed(x, x > 0))                                    \
    CONVERSION(half, _rtn, type, directed(x, x < 0))

DIRECTED(float)
DIRECTED(double)

#define INTEGRAL(x) x
#define INTEGRAL_rte(x) __builtin_elementwise_roundeven(x)
#define INTEGRAL_rtz(x) x
#define INTEGRAL_rtp(x) __builtin_elementwise_ceil(x)
#define INTEGRAL_rtn(x) __builtin_elementwise_floor(x)

/* With -fno-strict-float-cast-overflow, a cast saturates, and gives 0 for a NaN. */
#define TO_INTEGER(rounding, to, from, wide)                      \
    CONVERSION(to, rounding, from, INTEGRAL##rounding((wide)x))   \
    CONVERSION(to, _sat##rounding, from, INTEGRAL##rounding((wide)x))

/* float holds every half, and every integer up to far beyond the largest half. */
#define TO_HALF(rounding, from) CONVERSION(half, rounding, from, convert_half##rounding((float)x))

#define INTEGER(type)                               \
    EACH_ROUNDING(TO_INTEGER, type, half, float)    \
    EACH_ROUNDING(TO_INTEGER, type, float, float)   \
    EACH_ROUNDING(TO_INTEGER, type, double, double) \
    EACH_ROUNDING(TO_HALF, type)

INTEGER(char) INTEGER(uchar) INTEGER(short) INTEGER(ushort)
INTEGER(int) INTEGER(uint) INTEGER(long) INTEGER(ulong)

#define EXACT(rounding, to) CONVERSION(to, rounding, half, x)
EACH_ROUNDING(EXACT, half)
EACH_ROUNDING(EXACT, float)
EACH_ROUNDING(EXACT, double)

#define STORE_VECTOR(n, name, stride, space, type, rounding)                      \
    BUILTIN void name##n##rounding(type##n x, size_t offset, space half *p)       \
    {                                                                             \
        _Pragma("unroll") for (int i = 0; i < n; i++)                             \
            p[offset * stride + i] = convert_half##rounding(x[i]);                \
    }
#define STORE_VECTORS(n, ...)                      \
    STORE_VECTOR(n, vstore_half, n, __VA_ARGS__)   \
    STORE_VECTOR(n, vstorea_half, vec_step(x), __VA_ARGS__)
#define STORE_DIRECTED(space, type, rounding)                                     \
    BUILTIN void vstore_half##rounding(type x, size_t offset, space half *p)      \
    {                                                                             \
        p[offset] = convert_half##rounding(x);                                    \
    }                                                                             \
    EACH_VECTOR(STORE_VECTORS, space, type, rounding)

/* ROCm's vstorea_half3 writes a fourth half, whatever the rounding. */
#define STORES(space, type)                              \
    STORE_DIRECTED(space, type, _rtp)                    \
    STORE_DIRECTED(space, type, _rtn)                    \
    STORE_VECTOR(3, vstorea_half, 4, space, type, )      \
    STORE_VECTOR(3, vstorea_half, 4, space, type, _rte)  \
    STORE_VECTOR(3, vstorea_half, 4, space, type, _rtz)

EACH_WRITABLE_SPACE(STORES, float)
EACH_WRITABLE_SPACE(STORES, double)
