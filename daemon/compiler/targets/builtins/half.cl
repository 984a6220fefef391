/* cl_khr_fp16, for which libclc's portable library has nothing. Arithmetic is done in float, whose
 * extra bits leave every result within an ulp; whatever only moves bits is done in ushort. */
#include "daemon/compiler/targets/builtins/macros.h"

#define BINARY(n, name) \
    BUILTIN half##n name(half##n x, half##n y) { return NARROW(n, name(WIDE(n, x), WIDE(n, y))); }
#define TERNARY(n, name)                                            \
    BUILTIN half##n name(half##n x, half##n y, half##n z)           \
    {                                                               \
        return NARROW(n, name(WIDE(n, x), WIDE(n, y), WIDE(n, z))); \
    }
#define WITH_INT(n, name) \
    BUILTIN half##n name(half##n x, int##n k) { return NARROW(n, name(WIDE(n, x), k)); }

#define MATH(n, ...)                                                                             \
    IN_FLOAT(n, acos) IN_FLOAT(n, acosh) IN_FLOAT(n, acospi) IN_FLOAT(n, asin)                   \
    IN_FLOAT(n, asinh) IN_FLOAT(n, asinpi) IN_FLOAT(n, atan) IN_FLOAT(n, atanh)                  \
    IN_FLOAT(n, atanpi) IN_FLOAT(n, cbrt) IN_FLOAT(n, ceil) IN_FLOAT(n, cos) IN_FLOAT(n, cosh)   \
    IN_FLOAT(n, cospi) IN_FLOAT(n, degrees) IN_FLOAT(n, erf) IN_FLOAT(n, erfc) IN_FLOAT(n, exp)  \
    IN_FLOAT(n, exp10) IN_FLOAT(n, exp2) IN_FLOAT(n, expm1) IN_FLOAT(n, fabs) IN_FLOAT(n, floor) \
    IN_FLOAT(n, lgamma) IN_FLOAT(n, log) IN_FLOAT(n, log10) IN_FLOAT(n, log1p) IN_FLOAT(n, log2) \
    IN_FLOAT(n, logb) IN_FLOAT(n, radians) IN_FLOAT(n, rint) IN_FLOAT(n, round)                  \
    IN_FLOAT(n, rsqrt) IN_FLOAT(n, sign) IN_FLOAT(n, sin) IN_FLOAT(n, sinh) IN_FLOAT(n, sinpi)   \
    IN_FLOAT(n, sqrt) IN_FLOAT(n, tan) IN_FLOAT(n, tanh) IN_FLOAT(n, tanpi) IN_FLOAT(n, trunc)   \
    BINARY(n, atan2) BINARY(n, atan2pi) BINARY(n, copysign) BINARY(n, fmax)                      \
    BINARY(n, fmin) BINARY(n, fmod) BINARY(n, hypot) BINARY(n, max) BINARY(n, maxmag)            \
    BINARY(n, min) BINARY(n, minmag) BINARY(n, pow) BINARY(n, powr) BINARY(n, remainder)         \
    BINARY(n, step) TERNARY(n, clamp) TERNARY(n, mad) TERNARY(n, mix) TERNARY(n, smoothstep)     \
    WITH_INT(n, ldexp) WITH_INT(n, pown) WITH_INT(n, rootn)                                      \
    BUILTIN int##n ilogb(half##n x) { return ilogb(WIDE(n, x)); }                                \
    BUILTIN half##n nan(ushort##n code) { return as_half##n((ushort##n)(code | (ushort)0x7e00)); } \
    BUILTIN half##n fma(half##n x, half##n y, half##n z)                                         \
    {                                                                                            \
        return __builtin_elementwise_fma(x, y, z);                                               \
    }
EACH_WIDTH(MATH)

#define VECTOR_FORMS(n, ...)                                                                     \
    BUILTIN half##n fmax(half##n x, half y) { return fmax(x, (half##n)y); }                      \
    BUILTIN half##n fmin(half##n x, half y) { return fmin(x, (half##n)y); }                      \
    BUILTIN half##n max(half##n x, half y) { return max(x, (half##n)y); }                        \
    BUILTIN half##n min(half##n x, half y) { return min(x, (half##n)y); }                        \
    BUILTIN half##n ldexp(half##n x, int k) { return ldexp(x, (int##n)k); }                      \
    BUILTIN half##n step(half edge, half##n x) { return step((half##n)edge, x); }                \
    BUILTIN half##n mix(half##n x, half##n y, half a) { return mix(x, y, (half##n)a); }          \
    BUILTIN half##n clamp(half##n x, half low, half high)                                        \
    {                                                                                            \
        return clamp(x, (half##n)low, (half##n)high);                                            \
    }                                                                                            \
    BUILTIN half##n smoothstep(half low, half high, half##n x)                                   \
    {                                                                                            \
        return smoothstep((half##n)low, (half##n)high, x);                                       \
    }
EACH_VECTOR(VECTOR_FORMS)

#define SECOND_RESULT(n, space, name, finish)                 \
    BUILTIN half##n name(half##n x, space half##n *second)    \
    {                                                         \
        float##n wide;                                        \
        half##n first = NARROW(n, name(WIDE(n, x), &wide));   \
        *second = NARROW(n, wide);                            \
        return finish;                                        \
    }
#define BELOW_ONE 0x1.ffcp-1h
#define TWO_RESULTS(space, n)                                                                    \
    SECOND_RESULT(n, space, fract, first > BELOW_ONE ? (half##n)BELOW_ONE : first)               \
    SECOND_RESULT(n, space, modf, first)                                                         \
    SECOND_RESULT(n, space, sincos, first)                                                       \
    BUILTIN half##n frexp(half##n x, space int##n *k) { return NARROW(n, frexp(WIDE(n, x), k)); } \
    BUILTIN half##n lgamma_r(half##n x, space int##n *sign)                                      \
    {                                                                                            \
        return NARROW(n, lgamma_r(WIDE(n, x), sign));                                            \
    }                                                                                            \
    BUILTIN half##n remquo(half##n x, half##n y, space int##n *quotient)                         \
    {                                                                                            \
        return NARROW(n, remquo(WIDE(n, x), WIDE(n, y), quotient));                              \
    }
#define TWO_RESULTS_ANYWHERE(n, ...) EACH_WRITABLE_SPACE(TWO_RESULTS, n)
EACH_WIDTH(TWO_RESULTS_ANYWHERE)

#define DOT(n) BUILTIN half dot(half##n x, half##n y) { return dot(WIDE(n, x), WIDE(n, y)); }
DOT() DOT(2) DOT(3) DOT(4)
BINARY(3, cross)
BINARY(4, cross)

/* Comparisons give an int for scalars and shorts for vectors, as the operators do. */
#define TEST(n, truth, name) \
    BUILTIN truth##n name(half##n x) { return convert_##truth##n(name(WIDE(n, x))); }
#define COMPARISON(n, truth, name)                               \
    BUILTIN truth##n name(half##n x, half##n y)                  \
    {                                                            \
        return convert_##truth##n(name(WIDE(n, x), WIDE(n, y))); \
    }
#define RELATIONS(n, truth)                                                                      \
    TEST(n, truth, isfinite) TEST(n, truth, isinf) TEST(n, truth, isnan)                         \
    COMPARISON(n, truth, isequal) COMPARISON(n, truth, isnotequal) COMPARISON(n, truth, isless)  \
    COMPARISON(n, truth, islessequal) COMPARISON(n, truth, islessgreater)                        \
    COMPARISON(n, truth, isgreater) COMPARISON(n, truth, isgreaterequal)                         \
    COMPARISON(n, truth, isordered) COMPARISON(n, truth, isunordered)                            \
    BUILTIN truth##n signbit(half##n x) { return as_short##n(x) < (short)0; }                    \
    BUILTIN truth##n isnormal(half##n x) { return fabs(x) >= HALF_MIN && fabs(x) <= HALF_MAX; }
RELATIONS(, int)
EACH_VECTOR(RELATIONS, short)

#define SELECT(n, name, mask)                                          \
    BUILTIN half##n name(half##n x, half##n y, mask##n choice)         \
    {                                                                  \
        return as_half##n(name(as_ushort##n(x), as_ushort##n(y), as_ushort##n(choice))); \
    }
EACH_WIDTH(SELECT, select, short)
EACH_WIDTH(SELECT, select, ushort)
EACH_WIDTH(SELECT, bitselect, half)

#define SHUFFLE(m, n)                                                          \
    BUILTIN half##n shuffle(half##m x, ushort##n mask)                         \
    {                                                                          \
        return as_half##n(shuffle(as_ushort##m(x), mask));                     \
    }                                                                          \
    BUILTIN half##n shuffle2(half##m x, half##m y, ushort##n mask)             \
    {                                                                          \
        return as_half##n(shuffle2(as_ushort##m(x), as_ushort##m(y), mask));   \
    }
#define SHUFFLES(m) SHUFFLE(m, 2) SHUFFLE(m, 4) SHUFFLE(m, 8) SHUFFLE(m, 16)
SHUFFLES(2)
SHUFFLES(4)
SHUFFLES(8)
SHUFFLES(16)

/* Loads and stores use the type half, since a ushort access could move past the caller's own. */
#define LOAD(space, n)                                              \
    BUILTIN half##n vload##n(size_t offset, const space half *p)    \
    {                                                               \
        return LANEWISE(half, n, p[offset * n + i]);                \
    }
#define STORE(space, n)                                             \
    BUILTIN void vstore##n(half##n x, size_t offset, space half *p) \
    {                                                               \
        _Pragma("unroll") for (int i = 0; i < n; i++)               \
            p[offset * n + i] = x[i];                               \
    }
#define LOADS_AND_STORES(n, ...) \
    LOAD(constant, n) EACH_WRITABLE_SPACE(LOAD, n) EACH_WRITABLE_SPACE(STORE, n)
EACH_VECTOR(LOADS_AND_STORES)

#define COPY(n, to_space, from_space, to_stride, from_stride)                                    \
    BUILTIN event_t async_work_group_strided_copy(to_space half##n *to,                          \
                                                  const from_space half##n *from, size_t count,  \
                                                  size_t stride, event_t event)                  \
    {                                                                                            \
        size_t group_size = get_local_size(0) * get_local_size(1) * get_local_size(2);           \
        for (size_t i = get_local_linear_id(); i < count; i += group_size)                       \
            to[i * to_stride] = from[i * from_stride];                                           \
        return event;                                                                            \
    }                                                                                            \
    BUILTIN event_t async_work_group_copy(to_space half##n *to, const from_space half##n *from,  \
                                          size_t count, event_t event)                           \
    {                                                                                            \
        return async_work_group_strided_copy(to, from, count, 1, event);                         \
    }
#define COPIES(n, ...)                   \
    COPY(n, local, global, 1, stride)    \
    COPY(n, global, local, stride, 1)    \
    BUILTIN void prefetch(const global half##n *p, size_t count) {}
EACH_WIDTH(COPIES)
