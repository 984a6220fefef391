/* Where the toolchain's own files are. The build says: with absolute paths for a toolchain that is
 * the system's, or with paths from the worker's folder for one that comes with jitc. */
#pragma once

#include "proto/base/arena.h"

struct places {
    const char *clang_headers;
    const char *libclc;
    const char *rocm; /* its device libraries */
    /* The worker's folder, with a slash, if the toolchain comes with jitc. Otherwise NULL. Such a
     * toolchain takes nothing from the system unasked, so its identity is the same anywhere. */
    const char *bundle;
};

/* The strings are in @arena. */
struct places places_find(struct arena *arena);
