#include "daemon/jobs/job.h"

#include "daemon/config.h"
#include "daemon/jobs/scheduler.h"
#include "daemon/jobs/toolchain.h"

#include <utlist.h>

#define TICK_US (50 * US_PER_MS)
#define SUCCESSORS_TRIED 32

/* How long a leader may owe a reply while others wait. It doubles each time that it runs out, so
 * that a file system that is slow for everyone still gets its files read. */
#define FIRST_PATIENCE_US (1 * US_PER_S)

struct job *all_jobs;
static uv_timer_t ticker;

void job_set_state(struct job *job, enum job_state state)
{
    job->state = state;
    job->since_us = now_us();
}

bool job_leader_is_stalled(const struct job *job)
{
    return job->leader && job->leader->client->stalled;
}

/* Moves its waiters to @ret_waiters. */
static void job_free(struct job *job, struct request **ret_waiters)
{
    while (job->waiters) {
        job->waiters->job = NULL;
        request_wait_in(job->waiters, ret_waiters);
    }
    scheduler_remove(job);
    compile_reset(job);
    input_unref(job->input);
    if (job->key_state->job == job)
        job->key_state->job = NULL;
    key_state_unref(job->key_state);
    DL_DELETE(all_jobs, job);
    if (!all_jobs)
        loop_stop_timer(&ticker);
    if (job->rebuild)
        job->rebuild->ended();
    free(job);
}

void job_finish(struct job *job, struct outcome *outcome, bool is_for_all)
{
    struct request *leader = job->leader;
    bool is_lease = job->is_lease;
    bool read_leaders_files = !job->compile.mixed;
    struct request *waiters = NULL;
    job_free(job, &waiters);

    while (waiters) {
        struct request *request = waiters;
        request_wait_in(request, NULL);
        if (request == leader && is_lease) {
            request_free(request);
        } else if (request == leader) {
            request->compiled = true;
            request_offer(request, outcome, read_leaders_files);
        } else if (is_for_all) {
            request_offer(request, outcome, false);
        } else {
            request->alone = true;
            request_advance(request);
        }
    }
}

void job_refuse(struct job *job, int code, const char *text)
{
    struct request *waiters = NULL;
    job_free(job, &waiters);
    while (waiters)
        request_fail(waiters, code, text);
}

/* Looks at a few waiters, and sends those that will not do to the back: there may be thousands. */
static struct request *find_successor(struct job *job)
{
    for (int i = 0; i < SUCCESSORS_TRIED && job->waiters; i++) {
        struct request *request = job->waiters;
        if (request != job->leader && !request->client->stalled)
            return request;
        request_wait_in(request, &job->waiters);
    }
    return NULL;
}

static void grant_lease(struct job *job)
{
    struct request *holder = job->leader;
    job_set_state(job, JOB_LEASED);
    stats_miss(job->user, holder->target, now_us() - holder->started_us);
    stats_count(job->user, holder->target, request_miss_reason(holder), 1);
    client_send(holder->client, MESSAGE_LEASE, holder->id, NULL);
    if (job->waiters->next)
        client_send(holder->client, MESSAGE_CONTENDED, holder->id, NULL);
}

/* Puts to a new leader what the job is waiting for. */
static void brief_leader(struct job *job)
{
    if (job->is_lease) {
        grant_lease(job);
    } else if (!job->input) {
        job_set_state(job, JOB_ASKING);
        client_send(job->leader->client, MESSAGE_NEED_INPUT, job->leader->id, NULL);
    } else {
        compile_change_leader(job);
    }
}

void job_proceed(struct job *job)
{
    if (!job->waiters && !job->rebuild) {
        job_free(job, NULL);
        return;
    }

    struct request *successor =
        !job->leader || job_leader_is_stalled(job) ? find_successor(job) : NULL;
    if (!successor && !job->leader)
        successor = job->waiters;
    if (successor && (job->state != JOB_LEASED || !job->leader)) {
        job->leader = successor;
        brief_leader(job);
    }

    bool is_unstarted = job->state == JOB_PARKED || job->state == JOB_ASKING;
    if (is_unstarted && job->input && !job_leader_is_stalled(job))
        scheduler_add(job);
}

void job_take_input(struct job *job, struct input *input)
{
    if (input && !job->input)
        job->input = input_ref(input);
    job_proceed(job);
}

void job_restart(struct job *job)
{
    scheduler_remove(job);
    compile_reset(job);
    job_set_state(job, JOB_PARKED);
    job_proceed(job);
}

static void watch_leader(struct job *job, uint64_t waited_us)
{
    if (waited_us > job->patience_us && !job_leader_is_stalled(job)) {
        job->leader->client->stalled = true;
        job->patience_us *= 2;
    }
    if (job->state == JOB_READING && waited_us > config.compile_timeout_us + FIRST_PATIENCE_US)
        job_restart(job);
    else if (job_leader_is_stalled(job))
        job_proceed(job);
}

static void watch(struct job *job, uint64_t waited_us)
{
    switch (job->state) {
    case JOB_READING:
        if (waited_us > TICK_US)
            scheduler_release_slot(job);
        /* fall through */
    case JOB_ASKING:
        watch_leader(job, waited_us);
        break;
    case JOB_PARKED:
        job_proceed(job);
        break;
    case JOB_COMPILING:
        compile_watch(job);
        break;
    case JOB_LEASED:
        if (waited_us > (job->leader->lease_ms * US_PER_MS ?: config.compile_timeout_us))
            request_free(job->leader);
        break;
    case JOB_QUEUED:
        break;
    }
}

/* Watching a job can end that job and start new ones, but touches no other. */
static void tick(UNUSED uv_timer_t *timer)
{
    struct job *job, *next;
    DL_FOREACH_SAFE (all_jobs, job, next)
        watch(job, now_us() - job->since_us);
    scheduler_wake();
}

static struct job *job_new(struct key_state *key_state)
{
    static uint64_t last_number;

    struct job *job = NEW(struct job);
    job->number = ++last_number;
    job->key_state = key_state_ref(key_state);
    job->user = key_state->user;
    job->started_us = job->since_us = now_us();
    job->patience_us = FIRST_PATIENCE_US;
    if (!all_jobs)
        loop_start_timer(&ticker, tick, TICK_US, TICK_US);
    DL_APPEND(all_jobs, job);
    return job;
}

void job_join(struct request *request)
{
    struct key_state *key_state = request->key_state;
    bool is_lease = request->mode == GET_BLOB_OR_LEASE;
    bool is_shared = request->mode != GET_COMPILE_AFRESH && !request->alone;
    if (!is_lease && toolchain_state() == TOOLCHAIN_ABSENT) {
        request_fail(request, JITC_ERROR_TOOLCHAIN, toolchain_complaint());
        return;
    }

    /* Someone is waiting now, and a worker that has been made idle cannot be raised again. */
    if (key_state->job && key_state->job->rebuild && is_shared)
        job_free(key_state->job, NULL);

    struct job *job = is_shared ? key_state->job : NULL;
    if (job && job->is_lease != is_lease) {
        request_fail(request, JITC_ERROR_PROTOCOL, "one key stands for both a blob and a compile");
        return;
    }
    if (request_fail_for_input(request, job))
        return;
    if (!job) {
        job = job_new(key_state);
        job->afresh = request->mode == GET_COMPILE_AFRESH;
        job->is_lease = is_lease;
        job->priority = request->priority;
        if (is_shared)
            key_state->job = job;
    }

    if (job->state == JOB_LEASED && !job->waiters->next)
        client_send(job->leader->client, MESSAGE_CONTENDED, job->leader->id, NULL);
    client_watch_process(request->client);
    request->job = job;
    request_wait_in(request, &job->waiters);
    scheduler_raise(job, request->priority);
    job_take_input(job, request->input);
}

void job_leave(struct job *job, struct request *request)
{
    if (job->leader == request)
        job->leader = NULL;
    job_proceed(job);
}

/* The first holder to give up may not have heard yet that others wait. After the second, the blob
 * is taken to be one that cannot be stored, and the rest must not each wait for a turn to fail. */
void job_take_cancel(struct request *request)
{
    struct job *job = request->job;
    if (job && job->is_lease && job->leader == request && ++job->leases_given_up == 2)
        job_finish(job, NULL, false);
    else
        request_free(request);
}

void job_start_rebuild(struct key_state *key_state, const struct rebuild *rebuild)
{
    struct job *job = key_state->job = job_new(key_state);
    job->rebuild = rebuild;
    job->input = input_ref(rebuild->input);
    job->priority = INT32_MIN;
    job_proceed(job);
}
