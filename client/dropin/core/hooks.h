/* Shows what a compiler asks of the C library, by pointing its imports at wrappers. The wrappers
 * report to the calling thread's observer, if it has one, and then make the call unchanged. */
#pragma once

#include "client/dropin/core/libraries.h"

enum access_kind {
    ACCESS_LOOK,
    ACCESS_READ,
    ACCESS_LIST,
    ACCESS_CREATE,
    ACCESS_OPAQUE, /* an access that a list of files cannot express */
};

/* The wrappers restore errno after each of these calls. */
struct observer {
    void (*on_path)(struct observer *observer, enum access_kind kind, const char *path);
    void (*on_variable)(struct observer *observer, const char *name);
    void (*on_symbol_lookup)(struct observer *observer);
};

/* Hooks @library, again if need be. Returns 0 or a negative code. */
int hooks_install(const struct library *library);

/* Sets the calling thread's observer, or removes it if @observer is NULL. */
void hooks_observe(struct observer *observer);
