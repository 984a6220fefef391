/* A result as one flat run of bytes, the same on the wire, in shared memory and in a bundle.
 *
 *     0  u32  1 if the source was rejected, else 0       (little-endian)
 *     4  u32  size of the binary
 *     8  u32  size of the metadata; 0 for a driver's blob
 *    12  u32  size of the log
 *    16       the binary, a NUL, the metadata (program_schema), the log, a NUL
 *
 * The binary is aligned as the record is, up to 16, and text in it can be used as a C string. */
#pragma once

#include "proto/format/metadata.h"

struct record {
    bool rejected;
    struct span binary;
    struct span metadata;
    struct span log;
};

uint64_t record_size(const struct record *record);

/* Writes record_size() bytes at @out, except for the binary's own, and returns where those go. */
void *record_lay_out(const struct record *record, void *out);

/* Appends @record to @out. */
void record_encode(const struct record *record, struct buffer *out);

/* Makes @ret_record point into @data, which is not trusted. Returns 0 or -EBADMSG. */
int record_parse(struct span data, struct record *ret_record);

/* Decodes the metadata, as schema_decode() does. A blob's is an empty program. */
int record_program(const struct record *record, struct arena *arena, jitc_program *ret_program);
