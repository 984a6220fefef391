/* Records what a compiler looks at while it runs on this thread, and adds it to a lease. */
#pragma once

#include "client/dropin/core/compiler.h"
#include "client/dropin/core/hooks.h"
#include "client/dropin/core/source.h"
#include "client/include/jitc.h"

/* All zeros is a watch that has not begun. */
struct watch {
    struct observer observer;
    struct compiler *compiler;
    jitc_lease *lease;
    struct libraries libraries; /* those loaded at the start */
    unsigned long long loads;   /* the dynamic linker's count when the hooks were last set */

    struct string_set inputs;     /* looked at or opened, found or not */
    struct string_set opened;     /* the inputs that the compiler tried to open */
    struct string_set created;    /* what the compiler made, outside its cache */
    struct string_set incidental; /* paths that count only if they are opened */
    const char *doubt;            /* why the record is not complete */
    bool has_read_clock;
    bool is_finding_cuda;

    /* An adapter may set this to a file whose contents it has put in the key. */
    const char *keyed_file;

    /* An adapter may set this. It is called after a compile whose text may use the time, and
     * returns whether it can show that the compile did not. */
    bool (*clears_clock)(struct watch *watch);
};

void watch_free(struct watch *watch);

/* Says that the result does not depend on whether @path exists. */
void watch_overlook(struct watch *watch, struct span path);

/* Put the call of the compiler between these two. watch_end() adds the headers that were read to
 * @source, and returns why the result must not be stored, or NULL. */
void watch_begin(struct watch *watch, struct compiler *compiler, jitc_lease *lease);
const char *watch_end(struct watch *watch, struct source *source);

/* Calls @compile while ctime() gives a text that no compiler accepts in __DATE__ or __TIME__.
 * Returns whether the compiler asked for that text and @compile still succeeded. */
bool watch_with_false_time(bool (*compile)(void *context), void *context);
