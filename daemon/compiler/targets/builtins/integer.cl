/* Functions that are worked out in integers, for every target. */
#include "daemon/compiler/targets/builtins/macros.h"

/* ROCm 5.2's abs_diff overflows for arguments that are far apart. */
#define ABS_DIFF(type) \
    BUILTIN u##type abs_diff(type x, type y) { return (u##type)max(x, y) - (u##type)min(x, y); }
ABS_DIFF(int)
ABS_DIFF(long)

/* libclc's mad_sat saturates some results that fit. */
BUILTIN long mad_sat(long x, long y, long z)
{
    ulong low = (ulong)x * (ulong)y + (ulong)z;
    long high = mul_hi(x, y) + (z >> 63) + (low < (ulong)z);
    return high == (long)low >> 63 ? (long)low : high < 0 ? LONG_MIN : LONG_MAX;
}
#define MAD_SAT(n, ...)                                             \
    BUILTIN long##n mad_sat(long##n x, long##n y, long##n z)        \
    {                                                               \
        return LANEWISE(long, n, mad_sat(x[i], y[i], z[i]));        \
    }
EACH_VECTOR(MAD_SAT)

/* ROCm 5.2's nextafter loses the sign when it arrives at zero. */
#define NEXTAFTER(type, bits)                                                          \
    BUILTIN type nextafter(type x, type toward)                                        \
    {                                                                                  \
        if (x != x || toward != toward)                                                \
            return x + toward;                                                         \
        if (x == toward)                                                               \
            return toward;                                                             \
        if (x == 0)                                                                    \
            return copysign(as_##type((bits)1), toward);                               \
        return as_##type((bits)(as_##bits(x) + ((x < toward) == (x > 0) ? 1 : -1)));   \
    }                                                                                  \
    EACH_VECTOR(BINARY_LANES, nextafter, type)
NEXTAFTER(half, short)
NEXTAFTER(float, int)
NEXTAFTER(double, long)

/* ROCm 5.2 counts with the size of a full work-group, also in a partial one. */
BUILTIN size_t get_local_linear_id(void)
{
    uint row = (uint)get_local_id(2) * (uint)get_local_size(1) + (uint)get_local_id(1);
    return row * (uint)get_local_size(0) + (uint)get_local_id(0);
}
