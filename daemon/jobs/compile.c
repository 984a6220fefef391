#include "daemon/jobs/compile.h"

#include "daemon/config.h"
#include "daemon/jobs/failures.h"
#include "daemon/jobs/job.h"
#include "daemon/jobs/scheduler.h"
#include "daemon/jobs/toolchain.h"
#include "daemon/jobs/worker.h"
#include "daemon/lookup/sharing.h"
#include "daemon/lookup/write_behind.h"
#include "proto/base/log.h"
#include "proto/format/recorded.h"

#include <stdio.h>

/* For a worker killed from outside, or a toolchain that changes under the compile. */
#define MAX_RESTARTS 4

void compile_begin(struct job *job)
{
    struct worker *worker = job->compile.worker;
    job_set_state(job, JOB_COMPILING);
    if (!worker->ready)
        return;
    if (!worker->confined && job->user->uid != geteuid()) {
        job_refuse(
            job, -EPERM,
            "this kernel cannot confine the compiler, so jitcd compiles only for its own user");
        return;
    }

    struct work_message work = { .request = job->input->request,
                                 .threads = scheduler_threads_for(job) };
    work.request.flags &= ~(uint32_t)JITC_NO_CACHE;
    work.request.flags |= job->afresh ? JITC_NO_CACHE : 0;
    job->compile.begun = true;
    peer_send(&worker->peer, MESSAGE_WORK, 0, &work);
}

void compile_reset(struct job *job)
{
    struct compile *compile = &job->compile;
    if (compile->worker && compile->begun)
        worker_retire(compile->worker);
    else if (compile->worker)
        worker_release(compile->worker);
    parts_free(&compile->parts);
    inclusions_free(&compile->inclusions);
    arena_free(&compile->lookup_arena);
    user_hold(job->user, &compile->held_bytes, 0);
    *compile = (struct compile){ 0 };
}

static uint64_t time_spent(const struct job *job)
{
    return job->compile.spent_us + (job->state == JOB_COMPILING ? now_us() - job->since_us : 0);
}

static struct entry describe(const struct job *job)
{
    return (struct entry){
        .key = job->key_state->key,
        .kind = ENTRY_COMPILED,
        .origin = ORIGIN_WORKER,
        .name = job->input->request.name,
        .target = job->input->request.target,
        .options = job->input->request.options,
        .compile_us = time_spent(job),
        .files = inclusions_list(&job->compile.inclusions),
    };
}

/* Others who wait get the same error only if their files are the same. */
static void fail(struct job *job, int code, const char *text)
{
    struct entry entry = describe(job);
    if (code == JITC_ERROR_CRASHED || code == JITC_ERROR_HUNG || code == JITC_ERROR_MEMORY) {
        /* The rest of the text is the compiler's, and may quote the user's source. */
        log_warning("user %u, key %.12s, %s: %.*s", job->user->uid, digest_format(&entry.key).text,
                    entry.target, (int)strcspn(text, ":\n"), text);
        stats_count(job->user, entry.target, "failures", 1);
        entry.request = job->input->encoded;
        failures_add(job->user, &entry, text);
    }

    CLEANUP(outcome_unrefp) struct outcome *outcome = outcome_new(job->user, &entry, HIT_SHARED);
    if (!outcome) {
        job_refuse(job, code, text);
        return;
    }
    outcome->failure = (struct error_message){ code, arena_strdup(&outcome->arena, text) };
    sharing_release(job->key_state);
    job_finish(job, outcome, true);
}

void compile_lose_worker(struct job *job, int code, const char *text, bool may_retry)
{
    job->compile.worker = NULL;
    if ((may_retry || !job->compile.begun) && ++job->restarts <= MAX_RESTARTS)
        job_restart(job);
    else if (job->compile.begun)
        fail(job, code, text);
    else
        job_refuse(job, JITC_ERROR_TOOLCHAIN, text);
}

void compile_watch(struct job *job)
{
    worker_read_log(job->compile.worker);
    parts_watch(&job->compile.parts);
    if (!job->compile.begun || time_spent(job) <= config.compile_timeout_us)
        return;
    char text[128];
    snprintf(text, sizeof(text), "the compile ran past the compile-timeout limit of %g seconds",
             (double)config.compile_timeout_us / US_PER_S);
    fail(job, JITC_ERROR_HUNG, text);
}

/* The other waiters' files may be within the limits. */
static void refuse_leader(struct job *job, int code, const char *text)
{
    struct request *leader = job->leader;
    if (!leader) {
        job_refuse(job, code, text);
        return;
    }
    job_restart(job);
    request_fail(leader, code, text);
}

static void pass_files(struct job *job, struct file_list *files)
{
    struct compile *compile = &job->compile;
    const char *problem = USER_MEMORY_TEXT;
    int r = user_holds_too_much(job->user) ? JITC_ERROR_LIMIT
                                           : inclusions_add(&compile->inclusions, files, &problem);
    if (r < 0) {
        refuse_leader(job, r, problem);
        return;
    }
    user_hold(job->user, &compile->held_bytes, compile->inclusions.bytes);
    peer_send(&compile->worker->peer, MESSAGE_FILES, 0, files);
    job_set_state(job, JOB_COMPILING);
    scheduler_retake_slot(job);
}

static void ask_leader(struct job *job)
{
    job_set_state(job, JOB_READING);
    client_send(job->leader->client, MESSAGE_LOOKUP, job->leader->id, &job->compile.lookup);
}

static int take_lookup(struct job *job, const struct lookup_message *lookup)
{
    struct compile *compile = &job->compile;
    if (job->input->request.flags & JITC_NO_FILESYSTEM)
        return -EBADMSG;
    compile->spent_us = time_spent(job);

    arena_free(&compile->lookup_arena);
    int r = schema_copy(message_schema(MESSAGE_LOOKUP), lookup, &compile->lookup_arena,
                        &compile->lookup);
    if (r < 0)
        return r;
    if (!job->rebuild) {
        ask_leader(job);
        return 0;
    }

    struct file_list files;
    r = recorded_files_answer(job->rebuild->files, lookup, &compile->lookup_arena, &files);
    if (r == 0)
        pass_files(job, &files);
    return r;
}

void compile_take_files(struct job *job, const struct request *from, struct file_list *files)
{
    const struct lookup_message *lookup = &job->compile.lookup;
    if (job->state != JOB_READING || from != job->leader || files->count != lookup->count)
        return;
    for (size_t i = 0; i < files->count; i++)
        if (!string_equal(files->files[i].path, lookup->paths[i]))
            return;
    pass_files(job, files);
}

void compile_change_leader(struct job *job)
{
    job->compile.mixed |= inclusions_list(&job->compile.inclusions).count > 0;
    if (job->state == JOB_READING)
        ask_leader(job);
}

static void succeed(struct job *job, const struct entry *entry, bool is_cacheable)
{
    struct user *user = job->user;
    CLEANUP(outcome_unrefp) struct outcome *outcome = outcome_new(user, entry, HIT_SHARED);
    if (!outcome) {
        job_refuse(job, -ENOMEM, "the daemon is out of memory");
        return;
    }
    stats_count(user, entry->target, "compiles", 1);
    stats_count(user, entry->target, "compile_us", entry->compile_us);
    stats_count(user, entry->target, "rejected", entry->rejected);
    if (job->leader)
        stats_miss(user, entry->target, now_us() - job->leader->started_us);

    const char *reason = job->leader ? request_miss_reason(job->leader) : NULL;
    if (is_cacheable && !job->afresh) {
        if (!keep_is_behind())
            parts_keep(&job->compile.parts, user, entry->target);
        write_behind_add(
            job->key_state, outcome,
            &(struct write_behind_options){ job->input, &job->compile.inclusions, reason, false });
    } else if (reason) {
        stats_count(user, entry->target, job->afresh ? reason : "miss.uncacheable", 1);
        sharing_release(job->key_state);
    }
    job_finish(job, outcome, is_cacheable);
    outcome->source = HIT_MEMORY;
}

static bool is_workers_error(int code)
{
    return code == JITC_ERROR_OPTION || code == JITC_ERROR_LIMIT || code == JITC_ERROR_CRASHED ||
           code == JITC_ERROR_MEMORY || code == JITC_ERROR_TOOLCHAIN;
}

static int take_done(struct job *job, const struct done_message *done)
{
    struct compile *compile = &job->compile;
    struct worker *worker = compile->worker;
    struct entry entry = describe(job);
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

    log_debug("user %u, key %.12s, %s: %.1f ms in worker %d", job->user->uid,
              digest_format(&entry.key).text, entry.target, (double)entry.compile_us / US_PER_MS,
              worker->process.pid);
    compile->worker = NULL;
    if (done->last || code == JITC_ERROR_CRASHED || code == JITC_ERROR_MEMORY)
        worker_retire(worker);
    else
        worker_release(worker);

    if (!is_current && ++job->restarts <= MAX_RESTARTS)
        job_restart(job);
    else if (code)
        fail(job, code, done->failure.text);
    else if (done->record.size > LIMIT_RECORD_BYTES)
        fail(job, JITC_ERROR_LIMIT, "the result is over the result size limit of 128 MiB");
    else
        succeed(job, &entry, is_current && !done->uncacheable && !compile->inclusions.untracked);
    return 0;
}

int compile_take_frame(struct job *job, struct frame *frame)
{
    if (job->state != JOB_COMPILING || !job->compile.begun)
        return -EBADMSG;

    CLEANUP(arena_free) struct arena arena = { 0 };
    union message message;
    int r = frame_decode(frame, &arena, &message);
    if (r < 0)
        return r;

    struct compile *compile = &job->compile;
    switch (frame->type) {
    case MESSAGE_LOOKUP:
        return take_lookup(job, &message.lookup);
    case MESSAGE_GET_PARTS:
        return parts_find(&compile->parts, job->user, &message.parts, &compile->worker->peer);
    case MESSAGE_PUT_PARTS:
        parts_add(&compile->parts, &message.parts);
        return 0;
    case MESSAGE_DONE:
        return take_done(job, &message.done);
    default:
        return -EBADMSG;
    }
}
