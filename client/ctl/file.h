/* The files that a user names. "-" is standard input or output, and a failure exits. */
#pragma once

#include "proto/base.h"

static inline bool file_is_standard(const char *path)
{
    return string_equal(path, "-");
}

/* The contents, in ctl_arena and followed by a NUL. They must be within the source size limit. */
struct span file_read(const char *path);

/* Replaces the file, and leaves none if it cannot be written whole. */
void file_write(const char *path, struct span contents);

/* Whether both name one regular file. */
bool file_is_same(const char *a, const char *b);
