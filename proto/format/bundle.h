/* Bundles: entries in one file, to be imported elsewhere or served as they are. Link with zstd.
 *
 * Writing and reading go straight through, so a pipe will do, and hold one entry at a time; the
 * writer also keeps 16 bytes for each. Failures are negative codes for bundle_describe_error(). */
#pragma once

#include "proto/base/array.h"
#include "proto/format/entry.h"

#include <stdio.h>

/* Starts as { .stream = ... }. The stream stays the caller's. */
struct bundle_writer {
    FILE *stream;
    uint64_t size; /* written so far */
    ARRAY(struct bundle_slot) index;
};

/* Adds a compiled entry or a blob: without its sources at DETAIL_RESULT, with at DETAIL_INPUTS. */
int bundle_write(struct bundle_writer *writer, const struct entry *entry);
/* Writes the index and flushes. A bundle without that reads as cut short. */
int bundle_finish(struct bundle_writer *writer);
void bundle_writer_free(struct bundle_writer *writer);

/* Starts as { .stream = ... }, and needs no freeing. */
struct bundle_reader {
    FILE *stream;
    uint64_t count; /* read so far */
};

/* Returns 1 with the next entry in @arena, checked against its digest, or 0 at the end of a whole
 * bundle. */
int bundle_read(struct bundle_reader *reader, struct arena *arena, struct entry *ret_entry);

/* A bundle opened for lookups, by one thread at a time. */
struct bundle;

int bundle_open(const char *path, struct bundle **ret_bundle);
void bundle_close(struct bundle *bundle);
DEFINE_CLEANUP(struct bundle *, bundle_close)
size_t bundle_count(const struct bundle *bundle);

/* Returns 1 with the next entry for @key in @arena, 0 if there are no more, or a failure of that
 * one entry, after which the search can go on. *cursor starts at 0. */
int bundle_find(struct bundle *bundle, const struct digest *key, size_t *cursor,
                struct arena *arena, struct entry *ret_entry);

/* To follow the file's name and a colon. */
const char *bundle_describe_error(int error);
