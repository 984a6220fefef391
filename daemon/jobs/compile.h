/* One attempt at a job in one worker: it relays the worker's questions and judges its result. */
#pragma once

#include "daemon/jobs/inclusions.h"
#include "daemon/jobs/input.h"
#include "daemon/jobs/outcome.h"
#include "daemon/jobs/scheduler.h"

struct compile;

/* Any of these may free the compile, and all but the first must. */
struct compile_handlers {
    /* The worker waits for compile_give_files(). */
    void (*on_lookup)(void *owner);
    /* @outcome is a result, or a failure that the same files would bring about again. */
    void (*on_finished)(void *owner, struct outcome *outcome, bool is_cacheable);
    /* The attempt was lost through no fault of the source. Only if the order allows a retry. */
    void (*on_interrupted)(void *owner);
    /* The same, where a shortcut may be what crashed the worker or used up its memory. */
    void (*on_shortcut_failed)(void *owner);
    void (*on_refused)(void *owner, int code, const char *text);
};

/* What the pointers lead to must outlast the compile. */
struct compile_order {
    struct digest key;
    const struct input *input;
    const struct claim *claim;
    bool is_afresh; /* it neither reads nor writes any cache */
    bool avoids_shortcuts;
    bool may_retry;
    const struct compile_handlers *handlers;
    void *owner;
};

/* Takes a worker for @order. Returns NULL if none could be started. No handler runs before
 * compile_begin(), which sends the worker the source as soon as it is ready for it. */
struct compile *compile_new(const struct compile_order *order);
void compile_begin(struct compile *compile);

/* Kills the worker if it is still at work. */
void compile_free(struct compile *compile);

/* The paths that the worker waits for, and the files that it has had so far. */
const struct lookup_message *compile_lookup(const struct compile *compile);
struct inclusions *compile_inclusions(struct compile *compile);

/* Answers the lookup. Returns 0, or a negative code and a constant text. */
int compile_give_files(struct compile *compile, struct file_list *files, const char **ret_problem);

/* Enforces the time limit. Call it often while the worker is not waiting for files. */
void compile_watch(struct compile *compile);
