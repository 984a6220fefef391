#include "proto/base/text.h"

#include <ctype.h>
#include <strings.h>

#define BOM "\xef\xbb\xbf"

struct unit {
    const char *suffix;
    uint64_t scale;
};

/* This avoids strtod(), which follows the locale and takes signs, exponents and "inf". */
static int parse_scaled(const char *text, const struct unit *units, uint64_t *ret_value)
{
    if (!isdigit((unsigned char)*text))
        return -EINVAL;

    long double number = 0;
    long double divisor = 1;
    for (; isdigit((unsigned char)*text); text++)
        number = number * 10 + (*text - '0');
    if (*text == '.') {
        for (text++; isdigit((unsigned char)*text); text++) {
            number = number * 10 + (*text - '0');
            divisor *= 10;
        }
    }
    text += *text == ' ';

    for (; units->suffix; units++) {
        long double value = number * (long double)units->scale / divisor;
        if (strcasecmp(text, units->suffix) == 0 && value < (long double)INT64_MAX) {
            *ret_value = (uint64_t)value;
            return 0;
        }
    }
    return -EINVAL;
}

int text_parse_size(const char *text, uint64_t *ret_bytes)
{
    static const struct unit units[] = {
        { "", 1 },           { "B", 1 },           { "K", KIB },   { "KB", KIB },
        { "KiB", KIB },      { "M", MIB },         { "MB", MIB },  { "MiB", MIB },
        { "G", GIB },        { "GB", GIB },        { "GiB", GIB }, { "T", KIB * GIB },
        { "TB", KIB * GIB }, { "TiB", KIB * GIB }, { NULL, 0 },
    };
    return parse_scaled(text, units, ret_bytes);
}

int text_parse_duration(const char *text, uint64_t *ret_us)
{
    static const struct unit units[] = {
        { "", US_PER_S },          { "ms", US_PER_MS },        { "s", US_PER_S },
        { "m", 60 * US_PER_S },    { "min", 60 * US_PER_S },   { "h", 3600 * US_PER_S },
        { "d", 86400 * US_PER_S }, { "w", 604800 * US_PER_S }, { NULL, 0 },
    };
    return parse_scaled(text, units, ret_us);
}

int text_parse_count(const char *text, uint64_t max, uint64_t *ret_count)
{
    char *end;
    errno = 0;
    uint64_t count = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno || count > max)
        return -EINVAL;
    *ret_count = count;
    return 0;
}

struct span text_without_bom(struct span text)
{
    size_t size = strlen(BOM);
    if (text.size < size || memcmp(text.data, BOM, size) != 0)
        return text;
    return span_of((const char *)text.data + size, text.size - size);
}

const char *string_without_bom(const char *text)
{
    return string_after(text, BOM) ?: text;
}

char *text_trim(char *text)
{
    text += strspn(text, " \t");
    char *end = text;
    for (char *at = text; *at; at++) {
        if (*at != ' ' && *at != '\t') {
            at += at[0] == '\\' && at[1] != '\0';
            end = at + 1;
        }
    }
    *end = '\0';
    return text;
}

size_t text_utf8_length(struct span text)
{
    static const uint32_t smallest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
    const uint8_t *bytes = text.data;
    if (text.size == 0 || bytes[0] < 0x80)
        return text.size > 0;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;

    size_t length = 2 + (size_t)(bytes[0] >= 0xe0) + (size_t)(bytes[0] >= 0xf0);
    if (length > text.size)
        return 0;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= smallest[length] && code <= 0x10ffff && !is_surrogate ? length : 0;
}

static bool is_control(const uint8_t *character, bool multiline)
{
    if (character[0] == '\n' || character[0] == '\t')
        return !multiline;
    bool is_c1 = character[0] == 0xc2 && character[1] < 0xa0;
    return character[0] < 0x20 || character[0] == 0x7f || is_c1;
}

void text_add_printable(struct buffer *out, struct span text, bool multiline)
{
    const uint8_t *bytes = text.data;
    for (size_t at = 0; at < text.size;) {
        size_t length = text_utf8_length(span_of(bytes + at, text.size - at));
        if (length == 0 || is_control(bytes + at, multiline)) {
            buffer_printf(out, "\\x%02x", bytes[at++]);
        } else {
            buffer_add(out, bytes + at, length);
            at += length;
        }
    }
}
