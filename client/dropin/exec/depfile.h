/* A compiler lists headers in an order that follows from their paths, so in another checkout the
 * same depfile has another order. This file gives that order.
 *
 * It knows depfiles of one line, "TARGET: SOURCE HEADER...", with one space between words. */
#pragma once

#include "proto/base/buffer.h"

enum depfile_order {
    DEPFILE_AS_GIVEN,
    DEPFILE_SORTED, /* that of a std::set */
    DEPFILE_HASHED, /* that of libstdc++'s std::unordered_set */
};

/* Appends @depfile, whose headers are in the order of their reading, with them in @order. */
void depfile_arrange(struct span depfile, enum depfile_order order, struct buffer *out);

/* The reverse: appends @depfile with its headers in the order of the paths in @read. Returns false
 * if @depfile is not one, or if depfile_arrange() would not restore it. */
bool depfile_unarrange(struct span depfile, enum depfile_order order, const char *const *read,
                       size_t read_count, struct buffer *out);
