/* What the program from generate-values is made of. Its kernel `run` records the results of builtins
 * for awkward arguments, and with -DCOMPARE its kernel `compare` prints where two records differ. */
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define COUNT 48 /* generate-values counts on this many values of each type */

#define BOTH(x) x, -(x)
#define INTEGERS(type, top)                                                                        \
    constant type type##_values[COUNT] = {                                                         \
        0, (type)(top), BOTH(1), BOTH(2), BOTH(3), BOTH(5), BOTH(7), BOTH(8), BOTH(16), BOTH(31),  \
        BOTH(33), BOTH(64), BOTH(100), BOTH(127), BOTH(255), BOTH(2049), BOTH(65519),              \
        BOTH(65520), BOTH(0x1000001), BOTH(0x80000001), BOTH(0x20000000000001),                    \
        BOTH(0x5a3c96f1e7d24b69), BOTH((top) - 1), BOTH((top) / 2), BOTH((top) - 65),              \
    };
#define REALS(type, least, normal, most, below_half)                                               \
    constant type type##_values[COUNT] = {                                                         \
        BOTH(0.0), BOTH(INFINITY), __builtin_nan(""), 0.1, BOTH(least), BOTH(normal), BOTH(most),  \
        BOTH(0x1.8p-24), BOTH(below_half), BOTH(0.5), BOTH(1.0), BOTH(1.5), BOTH(2.0), BOTH(2.5),  \
        BOTH(3.0), BOTH(0x1.0020000001p0), BOTH(30.3), BOTH(127.5), BOTH(255.7), BOTH(65519.0),    \
        BOTH(0x1p31), BOTH(4294967295.5), BOTH(0x1p63), BOTH(1e30), BOTH(1e-10),                   \
    };
INTEGERS(char, 0x80) INTEGERS(uchar, 0x80) INTEGERS(short, 0x8000) INTEGERS(ushort, 0x8000)
INTEGERS(int, 1l << 31) INTEGERS(uint, 1l << 31) INTEGERS(long, 1ul << 63) INTEGERS(ulong, 1ul << 63)
REALS(half, 0x1p-24, 0x1p-14, 65504.0, 0x1.ffcp-2)
REALS(float, 0x1p-149, FLT_MIN, FLT_MAX, 0x1.fffffep-2)
REALS(double, 0x1p-1074, DBL_MIN, DBL_MAX, 0x1.fffffffffffffp-2)

enum {
    DIGITS_char, DIGITS_uchar = 0, DIGITS_short = 0, DIGITS_ushort = 0, DIGITS_int = 0,
    DIGITS_uint = 0, DIGITS_long = 0, DIGITS_ulong = 0,
    DIGITS_half = 11, DIGITS_float = 24, DIGITS_double = 53,
};

/* The first two arguments meet in every pair, and each lane is one value further than the last. */
#define PICK(position, row) (position == 0 ? row : position == 1 ? row / COUNT : row * 5 + row / 7)
#define FILL(lane, place, size, first)                                                             \
    _Pragma("nounroll") for (int i = 0; i < size / sizeof(lane); i++)                              \
        ((volatile lane *)place)[i] = lane##_values[(first + i) % COUNT]
#define INPUT(type, lane, name, position) type name; FILL(lane, &name, sizeof(name), PICK(position, row))
#define MEMORY(type, lane, name) type name[8] __attribute__((aligned(128))); FILL(lane, name, sizeof(name), row)

/* A real number is recorded as a double. */
#define RECORD(lane, name, start, count)                                                           \
    _Pragma("nounroll") for (int i = 0; i < count; i++) {                                          \
        lane x = ((volatile lane *)&name)[i];                                                      \
        out[start + row * count + i] = DIGITS_##lane ? as_ulong((double)x) : (ulong)x;             \
    }

#ifndef COMPARE
/* The argument @zero keeps the optimizer from working out the results. */
#define FUNCTION(name, rows, ...)                                                                  \
    __attribute__((noinline)) static void name(global ulong *out, int zero)                        \
    {                                                                                              \
        _Pragma("nounroll") for (uint row = zero; row < rows; row++) { __VA_ARGS__ }               \
    }
#else
#define FUNCTION(...)

struct output {
    constant char *signature, *name;
    int rows, lanes, digits;
    bool is_exact, has_either_zero;
};
extern constant struct output outputs[];

/* The standard allows each of the two an error of up to 16 ulps, and to flush a denormal float. */
static bool agree(constant struct output *output, ulong a, ulong b)
{
    double x = as_double(a), y = as_double(b);
    if (a == b || output->digits == 0)
        return a == b;
    if (!isfinite(x) || !isfinite(y) || output->is_exact)
        return isnan(x) && isnan(y);
    if (x == 0 && y == 0)
        return output->has_either_zero;
    double least = output->digits == 11 ? 0x1p-22 : output->digits == 24 ? FLT_MIN : 0x1p-1069;
    return fabs(x - y) <= fmax(least, ldexp(fabs(x), (output->digits == 11 ? 3 : 6) - output->digits));
}

kernel void compare(global const ulong *expected, global const ulong *got)
{
    for (constant struct output *output = outputs; output->rows; output++) {
        int count = output->rows * output->lanes, shown = 0;
        for (int i = 0; i < count; i++, expected++, got++) {
            if (agree(output, *expected, *got) || shown++ >= 4)
                continue;
            int row = i / output->lanes, lane = i % output->lanes;
            printf("%s: %s for the values at %d and %d is ", output->signature, output->name,
                   (row + lane) % COUNT, (row / COUNT + lane) % COUNT);
            if (output->digits)
                printf("%a, not %a\n", as_double(*got), as_double(*expected));
            else
                printf("%ld, not %ld\n", *got, *expected);
        }
    }
}
#endif
