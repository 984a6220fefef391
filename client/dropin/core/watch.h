/* Records what a compiler looks at while it runs on this thread, and adds it to a lease. */
#pragma once

#include "client/dropin/core/compiler.h"
#include "client/dropin/core/source.h"
#include "client/include/jitc.h"

/* All zeros is a watch that has not begun. */
struct watch {
    struct compiler *compiler;
    jitc_lease *lease;
    struct libraries libraries; /* those loaded at the start */
    unsigned long long loads;   /* the dynamic linker's count when the hooks were last set */

    struct string_set inputs;     /* looked at or opened, found or not */
    struct string_set opened;     /* those of them that it tried to open */
    struct string_set created;    /* its own files and directories, but for those of its cache */
    struct string_set incidental; /* paths that count only if it opens them */
    const char *doubt;            /* why the record is not complete */
};

void watch_free(struct watch *watch);

/* Says that the result does not depend on whether @path exists. */
void watch_overlook(struct watch *watch, struct span path);

/* Put the call of the compiler between these two. watch_end() adds the headers that were read to
 * @source, and returns why the result must not be stored, or NULL. */
void watch_begin(struct watch *watch, struct compiler *compiler, jitc_lease *lease);
const char *watch_end(struct watch *watch, struct source *source);

/*
 * For the hooks. These keep errno, and do nothing on a thread without a watch.
 */

enum access_kind {
    ACCESS_LOOK,
    ACCESS_READ,
    ACCESS_LIST,
    ACCESS_CREATE,
    ACCESS_OPAQUE, /* one that a list of files cannot express */
};

void watch_note_path(enum access_kind kind, const char *path);
void watch_note_variable(const char *name);
void watch_note_loading(void);
