/* OpenCL C's printf formats, as the compiler checks them and the decoder follows them.
 *
 * A printf buffer has the layout that ROCm's runtime expects, on the host target too:
 *
 *     u32 used        bytes of records
 *     u32 capacity    bytes that follow this header
 *     records         each a u32 format id, then one value for each conversion
 *
 * The format table gives each value's size, a multiple of 4. A scalar takes 4 or 8 bytes. A
 * vector's lanes share its size equally, three lanes taking the room of four. A string is stored
 * itself, ended by a NUL. Nothing is aligned to more than 4 bytes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define PRINTF_HEADER_SIZE 8
#define PRINTF_FIELD_MAX 4095 /* of a width or a precision; C promises as much */
#define PRINTF_C_FORMAT_SIZE 32

enum printf_kind {
    PRINTF_TEXT, /* also "%%" */
    PRINTF_SIGNED,
    PRINTF_UNSIGNED,
    PRINTF_FLOAT,
    PRINTF_CHARACTER,
    PRINTF_STRING,
    PRINTF_POINTER,
};

struct printf_piece {
    enum printf_kind kind;
    const char *text; /* what to print for PRINTF_TEXT, else the conversion as written */
    size_t length;
    unsigned lanes;        /* 1 for a scalar */
    unsigned integer_bits; /* that an integer is cut to, or 0 to take a vector's lanes whole */
    /* The conversion of one lane for C's printf, where every integer is a long long. */
    char c_format[PRINTF_C_FORMAT_SIZE];
};

/* Reads the piece of a format at *cursor and moves past it. Returns 1, 0 at the end, or -EINVAL
 * for a conversion that OpenCL C does not have, which the piece's text then spans. A piece of text
 * ends after a backslash, since a record for ROCm may have to end there. */
int printf_format_next(const char **cursor, struct printf_piece *piece);
