#include "daemon/jobs/compile.h"

#include "daemon/config.h"
#include "daemon/disk.h"
#include "daemon/jobs/failures.h"
#include "daemon/jobs/parts.h"
#include "daemon/jobs/toolchain.h"
#include "daemon/jobs/worker.h"
#include "proto/base/log.h"
#include "proto/limits.h"

#include <stdio.h>

struct compile {
    struct compile_order order;
    struct user *user;
    struct worker *worker;
    bool begun;
    bool risks_shortcut;
    uint64_t resumed_us; /* when the worker last got what it needs to go on; 0 while it waits */
    uint64_t spent_us;   /* before then; waits for files do not count */

    struct inclusions inclusions;
    size_t held_bytes;
    struct arena lookup_arena;
    struct lookup_message lookup;
    struct file_list expected; /* by the worker, if it only checks them */
    struct parts parts;
};

void compile_begin(struct compile *compile)
{
    const struct compile_order *order = &compile->order;
    struct worker *worker = compile->worker;
    if (!worker->ready)
        return;
    if (!worker->confined && compile->user->uid != geteuid()) {
        order->handlers->on_refused(
            order->owner, -EPERM,
            "this kernel cannot confine the compiler, so jitcd compiles only for its own user");
        return;
    }

    struct work_message work = { .request = order->input->request,
                                 .threads = scheduler_threads_for(order->claim) };
    work.request.flags &= ~(uint32_t)JITC_NO_CACHE;
    work.request.flags |= order->is_afresh || order->avoids_shortcuts ? JITC_NO_CACHE : 0;
    compile->begun = true;
    compile->resumed_us = now_us();
    peer_send(&worker->peer, MESSAGE_WORK, 0, &work);
}

void compile_free(struct compile *compile)
{
    if (!compile)
        return;
    if (compile->worker && compile->begun)
        worker_retire(compile->worker);
    else if (compile->worker)
        worker_release(compile->worker);
    parts_free(&compile->parts);
    inclusions_free(&compile->inclusions);
    arena_free(&compile->lookup_arena);
    user_hold(compile->user, &compile->held_bytes, 0);
    free(compile);
}

static uint64_t time_spent(const struct compile *compile)
{
    return compile->spent_us + (compile->resumed_us ? now_us() - compile->resumed_us : 0);
}

static struct entry describe(const struct compile *compile)
{
    const jitc_request *request = &compile->order.input->request;
    return (struct entry){
        .key = compile->order.key,
        .kind = ENTRY_COMPILED,
        .origin = ORIGIN_WORKER,
        .name = request->name,
        .target = request->target,
        .options = request->options,
        .compile_us = time_spent(compile),
        .files = inclusions_list(&compile->inclusions),
    };
}

/* A failure lists its files as a result does, so only those with the same files share the error. */
static void fail(struct compile *compile, int code, const char *text)
{
    const struct compile_order *order = &compile->order;
    struct user *user = compile->user;
    struct entry entry = describe(compile);
    if (code == JITC_ERROR_CRASHED || code == JITC_ERROR_HUNG || code == JITC_ERROR_MEMORY) {
        /* The rest of the text is the compiler's, and may quote the user's source. */
        log_warning("user %u, key %.12s, %s: %.*s", user->uid, digest_format(&entry.key).text,
                    entry.target, (int)strcspn(text, ":\n"), text);
        stats_count(user, entry.target, COUNTER_FAILURES, 1);
        entry.request = order->input->encoded;
        failures_add(user, &entry, text);
    }

    CLEANUP(outcome_unrefp) struct outcome *outcome = outcome_new(user, &entry, HIT_SHARED);
    if (!outcome) {
        order->handlers->on_refused(order->owner, code, text);
        return;
    }
    outcome->failure = (struct error_message){ code, arena_strdup(&outcome->arena, text) };
    order->handlers->on_finished(order->owner, outcome, false);
}

static void succeed(struct compile *compile, const struct entry *entry, bool is_cacheable)
{
    const struct compile_order *order = &compile->order;
    struct user *user = compile->user;
    CLEANUP(outcome_unrefp) struct outcome *outcome = outcome_new(user, entry, HIT_SHARED);
    if (!outcome) {
        order->handlers->on_refused(order->owner, -ENOMEM, "the daemon is out of memory");
        return;
    }
    stats_count(user, entry->target, COUNTER_COMPILES, 1);
    stats_count(user, entry->target, COUNTER_COMPILE_US, entry->compile_us);
    stats_count(user, entry->target, COUNTER_REJECTED, entry->rejected);
    if (is_cacheable && !disk_is_behind())
        parts_keep(&compile->parts, entry->target);
    order->handlers->on_finished(order->owner, outcome, is_cacheable);
    outcome->source = HIT_MEMORY;
}

void compile_watch(struct compile *compile)
{
    worker_read_log(compile->worker);
    parts_watch(&compile->parts);
    if (time_spent(compile) <= config.compile_timeout_us)
        return;
    char text[128];
    snprintf(text, sizeof(text), "the compile ran past the compile-timeout limit of %g seconds",
             (double)config.compile_timeout_us / US_PER_S);
    fail(compile, JITC_ERROR_HUNG, text);
}

const struct lookup_message *compile_lookup(const struct compile *compile)
{
    return &compile->lookup;
}

struct inclusions *compile_inclusions(struct compile *compile)
{
    return &compile->inclusions;
}

/* What follows a file that has changed may not be needed, and must not join the result's list. */
static void cut_after_surprise(struct file_list *files, const struct file_list *expected)
{
    for (size_t i = 0; i < files->count && i < expected->count; i++)
        if (files->files[i].kind != expected->files[i].kind ||
            !digest_equal(&files->files[i].digest, &expected->files[i].digest))
            files->count = i + 1;
}

int compile_give_files(struct compile *compile, struct file_list *files, const char **ret_problem)
{
    cut_after_surprise(files, &compile->expected);
    *ret_problem = USER_MEMORY_TEXT;
    int r = user_holds_too_much(compile->user)
                ? JITC_ERROR_LIMIT
                : inclusions_add(&compile->inclusions, files, ret_problem);
    if (r < 0)
        return r;
    user_hold(compile->user, &compile->held_bytes, compile->inclusions.bytes);
    peer_send(&compile->worker->peer, MESSAGE_FILES, 0, files);
    compile->resumed_us = now_us();
    return 0;
}

static int take_lookup(struct compile *compile, const struct lookup_message *lookup,
                       const struct file_list *expected)
{
    if (input_is_untrusted(compile->order.input))
        return -EBADMSG;
    compile->spent_us = time_spent(compile);
    compile->resumed_us = 0;

    arena_free(&compile->lookup_arena);
    int r = schema_copy(message_schema(MESSAGE_LOOKUP), lookup, &compile->lookup_arena,
                        &compile->lookup);
    if (r == 0)
        r = schema_copy(&file_list_schema, expected, &compile->lookup_arena, &compile->expected);
    if (r == 0)
        compile->order.handlers->on_lookup(compile->order.owner);
    return r;
}

static int take_check(struct compile *compile, const struct file_list *files, struct arena *arena)
{
    const char **paths = ARENA_NEW(arena, const char *, files->count);
    if (!paths)
        return -ENOMEM;
    for (size_t i = 0; i < files->count; i++)
        paths[i] = files->files[i].path;
    return take_lookup(compile, &(struct lookup_message){ paths, files->count }, files);
}

static bool is_workers_error(int code)
{
    return code == JITC_ERROR_OPTION || code == JITC_ERROR_LIMIT || code == JITC_ERROR_CRASHED ||
           code == JITC_ERROR_MEMORY || code == JITC_ERROR_TOOLCHAIN;
}

static int take_done(struct compile *compile, const struct done_message *done)
{
    const struct compile_order *order = &compile->order;
    struct worker *worker = compile->worker;
    struct entry entry = describe(compile);
    entry.toolchain = done->identity;
    entry.record = done->record;

    int code = done->failure.code;
    if (code ? !is_workers_error(code)
             : done->record.size == 0 || !outcome_record_is_sound(done->record, &entry.rejected))
        return -EBADMSG;

    /* A library that changed under the worker may have changed the result, under the old name. */
    toolchain_check_mapped();
    bool is_current = worker->generation == toolchain_generation();
    if (is_current && !code &&
        (digest_is_zero(&done->identity) || !toolchain_accepts(&done->identity)))
        return -EBADMSG;

    log_debug("user %u, key %.12s, %s: %.1f ms in worker %d; shortcuts:%.200s", compile->user->uid,
              digest_format(&entry.key).text, entry.target, (double)entry.compile_us / US_PER_MS,
              worker->process.pid, done->shortcuts);
    compile->worker = NULL;
    if (done->last || code == JITC_ERROR_CRASHED || code == JITC_ERROR_MEMORY)
        worker_retire(worker);
    else
        worker_release(worker);

    bool is_untracked = done->uncacheable || compile->inclusions.untracked;
    if (!is_current && order->may_retry)
        order->handlers->on_interrupted(order->owner);
    else if (code)
        fail(compile, code, done->failure.text);
    else if (done->record.size > LIMIT_RECORD_BYTES)
        fail(compile, JITC_ERROR_LIMIT, "the result is over the result size limit of 128 MiB");
    else
        succeed(compile, &entry, is_current && !is_untracked && !order->is_afresh);
    return 0;
}

static int on_worker_frame(void *owner, struct frame *frame)
{
    struct compile *compile = owner;
    CLEANUP(arena_free) struct arena arena = { 0 };
    union message message;
    int r = compile->resumed_us ? frame_decode(frame, &arena, &message) : -EBADMSG;
    if (r < 0)
        return r;

    switch (frame->type) {
    case MESSAGE_LOOKUP:
        return take_lookup(compile, &message.lookup, &(struct file_list){ 0 });
    case MESSAGE_CHECK_FILES:
        return take_check(compile, &message.files, &arena);
    case MESSAGE_GET_PARTS:
        return parts_find(&compile->parts, &message.get_parts, &compile->worker->peer);
    case MESSAGE_PUT_PARTS:
        parts_add(&compile->parts, &message.parts);
        return 0;
    case MESSAGE_RISKS_SHORTCUT:
        compile->risks_shortcut = true;
        return 0;
    case MESSAGE_DONE:
        return take_done(compile, &message.done);
    default:
        return -EBADMSG;
    }
}

static void on_worker_ready(void *owner)
{
    compile_begin(owner);
}

static void on_worker_lost(void *owner, int code, const char *text, bool is_blameless)
{
    struct compile *compile = owner;
    const struct compile_order *order = &compile->order;
    compile->worker = NULL;
    if ((is_blameless || !compile->begun) && order->may_retry)
        order->handlers->on_interrupted(order->owner);
    else if (compile->risks_shortcut && order->may_retry)
        order->handlers->on_shortcut_failed(order->owner);
    else if (compile->begun)
        fail(compile, code, text);
    else
        order->handlers->on_refused(order->owner, JITC_ERROR_TOOLCHAIN, text);
}

struct compile *compile_new(const struct compile_order *order)
{
    static const struct worker_handlers handlers = { on_worker_ready, on_worker_frame,
                                                     on_worker_lost };

    struct worker_role role = { .user = order->claim->user,
                                .is_untrusted = input_is_untrusted(order->input),
                                .is_background = order->claim->is_background };
    CLEANUP(freep) struct compile *compile = NEW(struct compile);
    compile->order = *order;
    compile->user = role.user;
    compile->parts = (struct parts){ .user = role.user, .is_untrusted = role.is_untrusted };
    compile->worker = worker_acquire(&role, &handlers, compile);
    return compile->worker ? MOVE(compile) : NULL;
}
