#include "daemon/server/status.h"

#include "daemon/config.h"
#include "daemon/disk.h"
#include "daemon/jobs/job.h"
#include "daemon/jobs/toolchain.h"
#include "daemon/jobs/worker.h"
#include "daemon/server/housekeeping.h"

#include <utlist.h>

#define MAX_JOBS_SHOWN 1000

void status_read_store(uint32_t uid, struct arena *arena, struct status_message *ret_status)
{
    *ret_status = (struct status_message){
        .cache_directory = store_directory(the_store),
        .disk_bytes = store_disk_bytes(the_store),
    };
    /* A store that cannot be read is just what doctor must still be able to say. */
    if (store_counters(the_store, uid, arena, &ret_status->counters) < 0)
        ret_status->counters = (struct counter_list){ 0 };
    store_findings(the_store, arena, &ret_status->findings, &ret_status->finding_count);
}

/* Hands the elements in @list, each of @size bytes, over to @arena. */
static void *finish_list(struct buffer *list, size_t size, struct arena *arena, size_t *ret_count)
{
    *ret_count = list->size / size;
    arena->failed |= list->failed;
    return list->data ? arena_adopt(arena, list->data) : NULL;
}

static void add_jobs(uint32_t uid, struct buffer *list)
{
    static const char *const states[] = {
        [JOB_PARKED] = "reading",      [JOB_ASKING] = "reading",  [JOB_QUEUED] = "queued",
        [JOB_COMPILING] = "compiling", [JOB_READING] = "reading", [JOB_LEASED] = "leased",
    };

    struct job *job;
    DL_FOREACH (all_jobs, job) {
        if (!user_matches(job->user, uid) ||
            list->size >= MAX_JOBS_SHOWN * sizeof(struct running_job))
            continue;
        struct running_job shown = {
            .uid = job->user->uid,
            .key = job->key_state->key,
            .name = job->input ? job->input->request.name : "",
            .target = job->input ? job->input->request.target : job->leader->target,
            .state = states[job->state],
            .elapsed_us = now_us() - job->started_us,
        };
        struct request *waiter;
        DL_COUNT(job->waiters, waiter, shown.waiters);
        buffer_add(list, &shown, sizeof(shown));
    }
}

static void add_findings(struct arena *arena, struct buffer *list)
{
    struct finding finding = { "config", config.file ?: "no jitcd.conf; the defaults apply",
                               false };
    buffer_add(list, &finding, sizeof(finding));

    size_t count;
    const struct finding *of_bundles = bundles_findings(the_bundles, &count);
    buffer_add(list, of_bundles, count * sizeof(finding));

    if (remote_finding(arena, &finding))
        buffer_add(list, &finding, sizeof(finding));
}

int status_complete(uint32_t uid, struct arena *arena, struct status_message *status)
{
    status->version = JITC_VERSION;
    status->pid = (uint32_t)getpid();
    status->uptime_us = housekeeping_uptime_us();
    status->max_bytes = config.max_bytes;
    status->workers = (uint32_t)worker_count();
    status->slots = (uint32_t)config.workers;
    status->connections = (uint32_t)client_count();

    struct counter_list *saved = &status->counters;
    struct buffer counters = { 0 };
    buffer_add(&counters, saved->counters, saved->count * sizeof(struct counter));
    stats_finish_reading(uid, &counters);
    saved->counters = finish_list(&counters, sizeof(struct counter), arena, &saved->count);

    struct buffer jobs = { 0 };
    add_jobs(uid, &jobs);
    status->jobs = finish_list(&jobs, sizeof(struct running_job), arena, &status->job_count);

    struct buffer findings = { 0 };
    buffer_add(&findings, status->findings, status->finding_count * sizeof(struct finding));
    add_findings(arena, &findings);
    status->findings =
        finish_list(&findings, sizeof(struct finding), arena, &status->finding_count);
    return arena->failed ? -ENOMEM : 0;
}
