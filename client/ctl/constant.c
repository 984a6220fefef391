#include "client/ctl/constant.h"

#include "client/ctl/ctl.h"

#include <ctype.h>

static const struct constant_type {
    const char *prefix;
    unsigned bits;
    bool is_real;
} types[] = {
    { "char:", 8, false },  { "short:", 16, false }, { "int:", 32, false },
    { "long:", 64, false }, { "float:", 32, true },  { "double:", 64, true },
};

static bool parse_real(const char *text, unsigned bits, uint64_t *ret_bits)
{
    char *end;
    union {
        float narrow;
        double wide;
        uint32_t narrow_bits;
        uint64_t wide_bits;
    } value;
    if (bits == 32)
        value.narrow = strtof(text, &end);
    else
        value.wide = strtod(text, &end);
    *ret_bits = bits == 32 ? value.narrow_bits : value.wide_bits;
    return end != text && !*end && errno != ERANGE;
}

static bool parse_integer(const char *text, unsigned bits, uint64_t *ret_bits)
{
    bool is_negative = *text == '-';
    const char *digits = text + is_negative;
    char *end;
    uint64_t magnitude = strtoull(digits, &end, strncasecmp(digits, "0x", 2) == 0 ? 16 : 10);
    uint64_t mask = UINT64_MAX >> (64 - bits);
    *ret_bits = (is_negative ? -magnitude : magnitude) & mask;
    return isdigit((unsigned char)*digits) && !*end && errno != ERANGE &&
           magnitude <= (is_negative ? mask / 2 + 1 : mask);
}

static bool parse_value(const char *text, uint64_t *ret_bits)
{
    errno = 0;
    *ret_bits = string_equal(text, "true");
    if (*ret_bits || string_equal(text, "false"))
        return true;

    for (size_t i = 0; i < COUNT_OF(types); i++) {
        const char *value = string_after(text, types[i].prefix);
        if (value)
            return (types[i].is_real ? parse_real : parse_integer)(value, types[i].bits, ret_bits);
    }
    if (strchr(text, '.'))
        return parse_real(text, 32, ret_bits);
    return parse_integer(text, *text == '-' ? 32 : 64, ret_bits);
}

jitc_constant constant_parse(const char *text)
{
    const char *equals = strchr(text, '=');
    jitc_constant constant = { 0 };
    if (!equals || !parse_value(equals + 1, &constant.bits))
        ctl_fail(EXIT_USAGE, "--constant takes ID=VALUE, such as 0=64 or 1=0.5, not '%s'", text);

    const char *id = ctl_format("%.*s", (int)(equals - text), text);
    constant.id = (uint32_t)ctl_parse_count("the ID of --constant", id, UINT32_MAX);
    return constant;
}
