#include "daemon/jobs/scheduler.h"

#include "daemon/config.h"
#include "daemon/jobs/toolchain.h"
#include "daemon/jobs/worker.h"

#include <sys/param.h>
#include <utlist.h>

static uint64_t slots_taken;
static uint64_t queued;
static uint64_t last_turn;

static void enqueue(struct job *job)
{
    job_queue_add(&job->user->queue, job);
    queued++;
}

static void dequeue(struct job *job)
{
    job_queue_remove(&job->user->queue, job);
    queued--;
}

void scheduler_add(struct job *job)
{
    job_set_state(job, JOB_QUEUED);
    enqueue(job);
    scheduler_wake();
}

void scheduler_raise(struct job *job, int32_t priority)
{
    if (priority <= job->priority)
        return;
    job->priority = priority;
    if (job->state == JOB_QUEUED) {
        dequeue(job);
        enqueue(job);
    }
}

void scheduler_release_slot(struct job *job)
{
    if (!job->holds_slot)
        return;
    job->holds_slot = false;
    job->user->slots--;
    slots_taken--;
    scheduler_wake();
}

void scheduler_retake_slot(struct job *job)
{
    if (job->holds_slot || job->rebuild)
        return;
    job->holds_slot = true;
    job->user->slots++;
    slots_taken++;
}

void scheduler_remove(struct job *job)
{
    if (job->state == JOB_QUEUED)
        dequeue(job);
    scheduler_release_slot(job);
}

uint32_t scheduler_threads_for(const struct job *job)
{
    uint64_t busy = slots_taken + queued;
    return job->rebuild || busy >= config.workers ? 1 : (uint32_t)(config.workers - busy + 1);
}

static struct user *next_user(void)
{
    struct user *best = NULL;
    uint64_t active = 0;
    FOR_EACH_USER (user) {
        active += user->queue.count > 0 || user->slots > 0;
        if (user->queue.count > 0 &&
            (!best || user->slots < best->slots ||
             (user->slots == best->slots && user->last_turn < best->last_turn)))
            best = user;
    }
    if (best && slots_taken >= config.workers && best->slots >= MAX(1, config.workers / active))
        return NULL;
    return best;
}

/* With every worker in use, picks a job to take one from: a rebuild, one whose client has stalled,
 * or the youngest of a user who has more than @user would then have. */
static struct job *choose_victim(const struct user *user)
{
    struct job *victim = NULL;
    size_t most = worker_count_of(user) + 1;
    struct job *job;
    DL_FOREACH (all_jobs, job) {
        if (!job->compile.worker)
            continue;
        if (job->rebuild || (job->state == JOB_READING && job_leader_is_stalled(job)))
            return job;
        size_t count = worker_count_of(job->user);
        if (count > most || (victim && count == most)) {
            most = count;
            victim = job;
        }
    }
    return victim;
}

/* Returns false if nothing more can start for now. */
static bool start(struct job *job)
{
    if (job_leader_is_stalled(job)) {
        job_restart(job);
        return true;
    }
    if (!worker_is_available()) {
        struct job *victim = job->rebuild ? NULL : choose_victim(job->user);
        if (victim)
            job_restart(victim);
        if (!worker_is_available())
            return false;
    }

    job->compile.worker = worker_acquire(job);
    if (!job->compile.worker)
        return false;
    dequeue(job);
    job->user->last_turn = ++last_turn;
    scheduler_retake_slot(job);
    compile_begin(job);
    return true;
}

static void run(UNUSED struct deferred *deferred)
{
    for (struct user *user; (user = next_user());) {
        enum toolchain_state state = toolchain_state();
        if (state == TOOLCHAIN_ABSENT)
            job_refuse(job_queue_first(&user->queue), JITC_ERROR_TOOLCHAIN, toolchain_complaint());
        else if (state == TOOLCHAIN_UNKNOWN || !start(job_queue_first(&user->queue)))
            return;
    }
}

void scheduler_wake(void)
{
    static struct deferred deferred = { .run = run };
    loop_defer(&deferred);
}
