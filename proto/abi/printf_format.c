#include "proto/abi/printf_format.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define FLAGS "-+ #0"

/* Longest first. Those after "l" are C's alone, but common in kernels. */
static const struct {
    const char *name;
    unsigned bits;
} modifiers[] = {
    { "hh", 8 }, { "hl", 32 }, { "h", 16 }, { "ll", 64 },
    { "l", 64 }, { "z", 64 },  { "j", 64 }, { "t", 64 },
};

static const struct {
    const char *letters;
    enum printf_kind kind;
} conversions[] = {
    { "di", PRINTF_SIGNED },   { "ouxX", PRINTF_UNSIGNED }, { "fFeEgGaA", PRINTF_FLOAT },
    { "c", PRINTF_CHARACTER }, { "s", PRINTF_STRING },      { "p", PRINTF_POINTER },
};

/* A number that is too large comes back as some number above PRINTF_FIELD_MAX. */
static unsigned take_number(const char **cursor)
{
    unsigned number = 0;
    for (; **cursor >= '0' && **cursor <= '9'; ++*cursor)
        if (number <= PRINTF_FIELD_MAX)
            number = number * 10 + (unsigned)(**cursor - '0');
    return number;
}

static bool take(const char **cursor, const char *word)
{
    if (strncmp(*cursor, word, strlen(word)) != 0)
        return false;
    *cursor += strlen(word);
    return true;
}

/* Writes each flag once, so that the result has a bounded length. */
static char *take_flags(const char **cursor, char *out)
{
    size_t count = strspn(*cursor, FLAGS);
    for (const char *flag = FLAGS; *flag; flag++)
        if (memchr(*cursor, *flag, count))
            *out++ = *flag;
    *cursor += count;
    return out;
}

static unsigned take_modifier(const char **cursor)
{
    for (size_t i = 0; i < sizeof(modifiers) / sizeof(*modifiers); i++)
        if (take(cursor, modifiers[i].name))
            return modifiers[i].bits;
    return 0;
}

static enum printf_kind kind_of(char letter)
{
    for (size_t i = 0; letter && i < sizeof(conversions) / sizeof(*conversions); i++)
        if (strchr(conversions[i].letters, letter))
            return conversions[i].kind;
    return PRINTF_TEXT;
}

static bool is_vector_length(unsigned lanes)
{
    return lanes == 2 || lanes == 3 || lanes == 4 || lanes == 8 || lanes == 16;
}

/* %[flags][width][.precision][vLANES][modifier]letter, from just after the percent sign. */
static bool take_conversion(const char **cursor, struct printf_piece *piece)
{
    char flags[sizeof(FLAGS)];
    *take_flags(cursor, flags) = '\0';
    unsigned width = take_number(cursor);
    bool has_precision = take(cursor, ".");
    unsigned precision = has_precision ? take_number(cursor) : 0;
    bool is_vector = take(cursor, "v");
    piece->lanes = is_vector ? take_number(cursor) : 1;
    unsigned bits = take_modifier(cursor);
    char letter = **cursor;
    *cursor += letter != '\0';

    piece->kind = kind_of(letter);
    bool is_integer = piece->kind == PRINTF_SIGNED || piece->kind == PRINTF_UNSIGNED;
    bool is_number = is_integer || piece->kind == PRINTF_FLOAT;
    if (piece->kind == PRINTF_TEXT || width > PRINTF_FIELD_MAX || precision > PRINTF_FIELD_MAX)
        return false;
    if ((is_vector && !is_vector_length(piece->lanes)) || (!is_number && (is_vector || bits)))
        return false;

    piece->integer_bits = bits || is_vector ? bits : 32;
    /* "%.0u" prints nothing for a zero, which is what an absent field needs. */
    snprintf(piece->c_format, sizeof(piece->c_format), "%%%s%.0u%s%.0u%s%c", flags, width,
             has_precision ? "." : "", precision, is_integer ? "ll" : "", letter);
    return true;
}

int printf_format_next(const char **cursor, struct printf_piece *piece)
{
    const char *start = *cursor;
    if (!*start)
        return 0;

    *piece = (struct printf_piece){ .kind = PRINTF_TEXT, .text = start };
    if (take(cursor, "%%")) {
        piece->length = 1;
        return 1;
    }

    bool valid = true;
    if (take(cursor, "%")) {
        valid = take_conversion(cursor, piece);
    } else {
        *cursor += strcspn(start, "%\\");
        take(cursor, "\\");
    }
    piece->length = (size_t)(*cursor - start);
    return valid ? 1 : -EINVAL;
}
