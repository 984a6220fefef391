/* Conversions to and from half, which libclc lacks, and those of its own that are wrong: it leaves
 * a saturated NaN undefined, and rounds a tiny value to zero when it should round away from it. */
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

/* float holds every half, and every integer up to far beyond the largest half. */
#define TO_HALF(rounding, from) CONVERSION(half, rounding, from, convert_half##rounding((float)x))
#define FROM_HALF(rounding, to, saturation) \
    CONVERSION(to, saturation##rounding, half, convert_##to##saturation##rounding((float)x))

#define INTEGRAL(x) trunc(x)
#define INTEGRAL_rte(x) rint(x)
#define INTEGRAL_rtz(x) trunc(x)
#define INTEGRAL_rtp(x) ceil(x)
#define INTEGRAL_rtn(x) floor(x)

#define SATURATE_FROM(to, from, least, most)                                  \
    static BUILTIN to saturate_##to(from x)                                   \
    {                                                                         \
        return isnan(x) ? 0 : x <= (from)least ? least : x >= (from)most ? most : (to)x; \
    }                                                                         \
    EACH_ROUNDING(SATURATED, to, from)
#define SATURATED(rounding, to, from) \
    CONVERSION(to, _sat##rounding, from, saturate_##to(INTEGRAL##rounding(x)))

#define INTEGER(type, least, most)           \
    SATURATE_FROM(type, float, least, most)  \
    SATURATE_FROM(type, double, least, most) \
    EACH_ROUNDING(TO_HALF, type)             \
    EACH_ROUNDING(FROM_HALF, type, )         \
    EACH_ROUNDING(FROM_HALF, type, _sat)

INTEGER(char, CHAR_MIN, CHAR_MAX)
INTEGER(uchar, 0, UCHAR_MAX)
INTEGER(short, SHRT_MIN, SHRT_MAX)
INTEGER(ushort, 0, USHRT_MAX)
INTEGER(int, INT_MIN, INT_MAX)
INTEGER(uint, 0, UINT_MAX)
INTEGER(long, LONG_MIN, LONG_MAX)
INTEGER(ulong, 0, ULONG_MAX)

#define EXACT(rounding, to) CONVERSION(to, rounding, half, x)
EACH_ROUNDING(EXACT, half)
EACH_ROUNDING(EXACT, float)
EACH_ROUNDING(EXACT, double)

#define STORE_VECTOR(n, space, type, rounding)                                             \
    BUILTIN void vstore_half##n##rounding(type##n x, size_t offset, space half *p)         \
    {                                                                                      \
        vstore##n(convert_half##n##rounding(x), offset, p);                                \
    }                                                                                      \
    BUILTIN void vstorea_half##n##rounding(type##n x, size_t offset, space half *p)        \
    {                                                                                      \
        vstore_half##n##rounding(x, 0, p + offset * vec_step(x));                          \
    }
#define STORE(space, type, rounding)                                                       \
    BUILTIN void vstore_half##rounding(type x, size_t offset, space half *p)               \
    {                                                                                      \
        p[offset] = convert_half##rounding(x);                                             \
    }                                                                                      \
    EACH_VECTOR(STORE_VECTOR, space, type, rounding)

EACH_WRITABLE_SPACE(STORE, float, _rtp)
EACH_WRITABLE_SPACE(STORE, float, _rtn)
EACH_WRITABLE_SPACE(STORE, double, _rtp)
EACH_WRITABLE_SPACE(STORE, double, _rtn)
