/* The libraries of this process. */
#pragma once

#include "client/dropin/core/image.h"
#include "proto/base/arena.h"
#include "proto/base/array.h"

struct library {
    const char *path;
    const char *soname;
    struct image image; /* may be read only while something keeps the library loaded */
    bool marked;
};

struct libraries {
    ARRAY(struct library) all;
    struct arena arena;
};

/* Lists what is loaded now, into zeroed @libraries. Returns 0 or -ENOMEM. */
int libraries_list(struct libraries *libraries);
void libraries_free(struct libraries *libraries);

/* These return NULL if there is none. @name is a soname, or a path whose directory is ignored. */
struct library *libraries_find(const struct libraries *libraries, const char *name);
struct library *libraries_find_at(const struct libraries *libraries, const void *address);

/* Whether @soname is the C library's or the dynamic linker's, which are no part of a compiler. */
static inline bool library_is_libc(const char *soname)
{
    return string_after(soname, "libc.so.") || string_after(soname, "ld-linux");
}

/* Marks @library and all that it needs, but for the C library and the dynamic linker. */
void libraries_mark(struct libraries *libraries, struct library *library);
