/* Shows what a compiler asks of the C library, by pointing its imports at wrappers. The wrappers
 * report to the calling thread's observer, if it has one, and then make the call. */
#pragma once

#include "client/dropin/core/libraries.h"

enum access_kind {
    ACCESS_LOOK,
    ACCESS_READ,
    ACCESS_LIST,
    ACCESS_CREATE,
    ACCESS_OPAQUE, /* an access that a list of files cannot express */
};

/* The wrappers restore errno after each of these calls, and leave out any that is NULL. */
struct observer {
    void (*on_path)(struct observer *observer, enum access_kind kind, const char *path);
    void (*on_variable)(struct observer *observer, const char *name);
    void (*on_symbol_lookup)(struct observer *observer);
    void (*on_clock)(struct observer *observer); /* a time is turned into a date or a text */
    char *false_time;                            /* if not NULL, what ctime() returns */

    /* Takes the place of creating @path with fopen(), and returns a descriptor to write to. */
    int (*divert_output)(struct observer *observer, const char *path);
};

/* Hooks @library, again if need be. Returns 0 or a negative code. */
int hooks_install(const struct library *library);

/* Sets the calling thread's observer, or removes it if @observer is NULL. */
void hooks_observe(struct observer *observer);
bool hooks_are_observed(void);
