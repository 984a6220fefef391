#include "client/ctl/constant.h"

#include "client/ctl/ctl.h"

#include <ctype.h>
#include <math.h>
#include <utlist.h>

static const struct constant_type {
    const char *names[5]; /* ours, and what the metadata may call it */
    unsigned bits;
    bool is_real;
} types[] = {
    { { "char", "uchar", "int8_t", "uint8_t" }, 8, false },
    { { "short", "ushort", "int16_t", "uint16_t" }, 16, false },
    { { "int", "uint" }, 32, false },
    { { "long", "ulong", "int64_t", "uint64_t" }, 64, false },
    { { "half", "float16_t" }, 16, true },
    { { "float" }, 32, true },
    { { "double" }, 64, true },
};

static struct written {
    jitc_constant constant;
    const char *value; /* without its type */
    struct written *next;
} *all_written;

static const struct constant_type *find_type(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (names_find(types[i].names, name) >= 0)
            return &types[i];
    return NULL;
}

static bool is_hex(const char *text)
{
    return strncasecmp(text, "0x", 2) == 0;
}

static bool parse_real(const char *text, unsigned bits, uint64_t *ret_bits)
{
    char *end;
    double number = strtod(text, &end);
    union {
        _Float16 half;
        float single;
        double full;
        uint64_t bits;
    } value = { .bits = 0 };

    if (bits == 16)
        number = value.half = (_Float16)number;
    else if (bits == 32)
        number = value.single = (float)number;
    else
        value.full = number;
    *ret_bits = value.bits;
    return end != text && !*end && isfinite(number);
}

static bool parse_integer(const char *text, unsigned bits, uint64_t *ret_bits)
{
    bool is_negative = *text == '-';
    const char *digits = text + is_negative;
    char *end;
    errno = 0;
    uint64_t magnitude = strtoull(digits, &end, is_hex(digits) ? 16 : 10);
    uint64_t mask = UINT64_MAX >> (64 - bits);
    *ret_bits = (is_negative ? -magnitude : magnitude) & mask;
    return isdigit((unsigned char)*digits) && !*end && errno != ERANGE &&
           magnitude <= (is_negative ? mask / 2 + 1 : mask);
}

static bool parse_as(const struct constant_type *type, const char *text, uint64_t *ret_bits)
{
    return (type->is_real && !is_hex(text) ? parse_real : parse_integer)(text, type->bits,
                                                                         ret_bits);
}

static const char *guess_type(const char *value)
{
    if (strchr(value, '.'))
        return "float";
    return *value == '-' ? "int" : "long";
}

static bool parse_value(const char *text, struct written *ret_written)
{
    int truth = names_find((const char *const[]){ "false", "true", NULL }, text);
    const char *colon = strchr(text, ':');
    const char *value = colon ? colon + 1 : text;
    ret_written->value = truth >= 0 ? ctl_format("%d", truth) : value;

    const struct constant_type *type =
        find_type(colon ? ctl_format("%.*s", (int)(colon - text), text) : guess_type(value));
    return type && parse_as(type, ret_written->value, &ret_written->constant.bits);
}

jitc_constant constant_parse(const char *text)
{
    const char *equals = strchr(text, '=');
    struct written *written = CTL_NEW(struct written, 1);
    if (!equals || !parse_value(equals + 1, written))
        ctl_fail(EXIT_USAGE, "--constant takes ID=VALUE, such as 0=64 or 1=0.5, not '%s'", text);

    const char *id = ctl_format("%.*s", (int)(equals - text), text);
    written->constant.id = (uint32_t)ctl_parse_count("the ID of --constant", id, UINT32_MAX);
    LL_PREPEND(all_written, written);
    return written->constant;
}

static void check_written(const struct written *written, const jitc_constant_info *declared)
{
    const struct constant_type *type = find_type(declared->type);
    uint64_t bits;
    if (!type || (parse_as(type, written->value, &bits) && bits == written->constant.bits))
        return;
    ctl_fail(EXIT_USAGE, "constant %u has the type %s; give it as --constant %u=%s:VALUE",
             declared->id, declared->type, declared->id, declared->type);
}

void constants_check(const jitc_result *result)
{
    const struct written *written;
    LL_FOREACH (all_written, written) {
        const jitc_program *program = ctl_need(jitc_result_program(result));
        for (size_t i = 0; i < program->constant_count; i++)
            if (program->constants[i]->id == written->constant.id)
                check_written(written, program->constants[i]);
    }
}
