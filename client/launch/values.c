#include "client/launch/values.h"

#include <inttypes.h>
#include <stdio.h>

#include "proto/abi/scalar.h"

#define DOUBLE_DIGITS 17

static const struct {
    const char *name;
    enum value_class class;
    unsigned size;
} scalars[] = {
    { "char", VALUE_SIGNED, 1 },  { "uchar", VALUE_UNSIGNED, 1 },  { "half", VALUE_FLOAT, 2 },
    { "short", VALUE_SIGNED, 2 }, { "ushort", VALUE_UNSIGNED, 2 }, { "float", VALUE_FLOAT, 4 },
    { "int", VALUE_SIGNED, 4 },   { "uint", VALUE_UNSIGNED, 4 },   { "double", VALUE_FLOAT, 8 },
    { "long", VALUE_SIGNED, 8 },  { "ulong", VALUE_UNSIGNED, 8 },
};

static const unsigned widths[] = { 0, 2, 3, 4, 8, 16 };

int value_type_parse(struct span name, struct value_type *ret_type)
{
    for (size_t i = 0; i < COUNT_OF(scalars); i++) {
        for (size_t j = 0; j < COUNT_OF(widths); j++) {
            char candidate[sizeof("ushort") + 10];
            snprintf(candidate, sizeof(candidate), "%s%.0u", scalars[i].name, widths[j]);
            if (span_equal(name, span_of_string(candidate))) {
                *ret_type = (struct value_type){ scalars[i].class, scalars[i].size,
                                                 widths[j] ? widths[j] : 1 };
                return 0;
            }
        }
    }
    return -EINVAL;
}

size_t value_type_size(struct value_type type)
{
    return (size_t)type.scalar_size * (type.lanes == 3 ? 4 : type.lanes);
}

size_t value_offset(struct value_type type, size_t index)
{
    return index / type.lanes * value_type_size(type) + index % type.lanes * type.scalar_size;
}

static int parse_float(unsigned size, const char *text, void *to)
{
    char *end;
    if (size == sizeof(float))
        memcpy(to, &(float){ strtof(text, &end) }, size);
    else if (size == sizeof(double))
        memcpy(to, &(double){ strtod(text, &end) }, size);
    else
        memcpy(to, &(_Float16){ (_Float16)strtod(text, &end) }, size);
    return end == text || *end ? -EINVAL : 0;
}

static int parse_integer(unsigned size, const char *text, void *to)
{
    bool negative = *text == '-';
    const char *digits = text + (negative || *text == '+');
    bool hexadecimal = digits[0] == '0' && (digits[1] == 'x' || digits[1] == 'X');
    if (*digits < '0' || *digits > '9')
        return -EINVAL;

    char *end;
    errno = 0;
    uint64_t magnitude = strtoull(digits, &end, hexadecimal ? 16 : 10);
    if (*end)
        return -EINVAL;

    uint64_t most = UINT64_MAX >> (64 - 8 * size);
    memcpy(to, &(uint64_t){ negative ? -magnitude : magnitude }, size);
    return errno || magnitude > (negative ? most / 2 + 1 : most) ? -ERANGE : 0;
}

int value_parse(struct value_type type, const char *text, void *to)
{
    return type.class == VALUE_FLOAT ? parse_float(type.scalar_size, text, to)
                                     : parse_integer(type.scalar_size, text, to);
}

uint64_t value_as_integer(struct value_type type, const void *from)
{
    return scalar_read_integer(from, type.scalar_size, type.class == VALUE_SIGNED);
}

double value_as_double(struct value_type type, const void *from)
{
    return scalar_read_float(from, type.scalar_size);
}

static void print_float(struct value_type type, const void *from, struct buffer *out)
{
    char text[32];
    char again[sizeof(double)];
    double value = value_as_double(type, from);
    /* Starting at 6 digits keeps 100 from becoming 1e+02; %g drops the trailing zeros. */
    for (int digits = type.scalar_size == 2 ? 5 : 6; digits <= DOUBLE_DIGITS; digits++) {
        snprintf(text, sizeof(text), "%.*g", digits, value);
        if (value_parse(type, text, again) == 0 && memcmp(again, from, type.scalar_size) == 0)
            break;
    }
    buffer_add_string(out, text);
}

void value_print(struct value_type type, const void *from, struct buffer *out)
{
    if (type.class == VALUE_FLOAT)
        print_float(type, from, out);
    else if (type.class == VALUE_SIGNED)
        buffer_printf(out, "%" PRId64, (int64_t)value_as_integer(type, from));
    else
        buffer_printf(out, "%" PRIu64, value_as_integer(type, from));
}
