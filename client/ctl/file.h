/* The files that a user names. "-" is standard input or output, and a failure exits. */
#pragma once

#include "proto/base/base.h"

static inline bool file_is_standard(const char *path)
{
    return string_equal(path, "-");
}

/* The contents, in ctl_arena and followed by a NUL. They must be within the source size limit. */
struct span file_read(const char *path);

/* The lines of a text file, without a byte order mark, their ends or the blanks around them. A line
 * that starts with '#' is made empty. */
char **file_read_lines(const char *path, size_t *ret_count);

/* Replaces the file, and leaves none if it cannot be written whole. */
void file_write(const char *path, struct span contents);

/* Makes a new directory that only its owner can read. */
void file_make_directory(const char *path);

/* The last part of @path, cut and cleaned so that it is a harmless name for a file. */
const char *file_safe_name(const char *path);

/* The directory that holds @path. */
const char *file_directory_of(const char *path);

/* @path as seen from @directory. */
const char *file_join(const char *directory, const char *path);

/* Whether both name one regular file, or would if it were made. */
bool file_is_same(const char *a, const char *b);
