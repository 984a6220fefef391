/* OpenCL C's scalar and vector types, and their values as text: for jitcctl and the tests. */
#pragma once

#include "proto/base/buffer.h"

enum value_class { VALUE_SIGNED, VALUE_UNSIGNED, VALUE_FLOAT };

struct value_type {
    enum value_class class;
    unsigned scalar_size;
    unsigned lanes;
};

/* Understands "float" and "uchar16". Returns 0 or -EINVAL. */
int value_type_parse(struct span name, struct value_type *ret_type);

/* A vector of three lanes takes the room of four. */
size_t value_type_size(struct value_type type);

/* Where the @index-th scalar of an array of @type lies. */
size_t value_offset(struct value_type type, size_t index);

/* Writes one scalar to @to. An integer may be signed or unsigned, but has to fit the type's bits.
 * Returns 0, -EINVAL or -ERANGE; after -ERANGE, @to holds the low bits. */
int value_parse(struct value_type type, const char *text, void *to);

/* One scalar, extended to 64 bits as its class says, or as a double. */
uint64_t value_as_integer(struct value_type type, const void *from);
double value_as_double(struct value_type type, const void *from);

/* Appends one scalar in as few digits as read back to the same value. */
void value_print(struct value_type type, const void *from, struct buffer *out);
