#include "daemon/server/status.h"

#include "daemon/config.h"
#include "daemon/jobs/job.h"
#include "daemon/jobs/lease.h"
#include "daemon/jobs/toolchain.h"
#include "daemon/jobs/worker.h"
#include "daemon/lookup/uploads.h"
#include "daemon/server/housekeeping.h"

#define MAX_JOBS_SHOWN 1000

/* The counters are read in the lane of writes, so that those saved before are in the store. */
static void begin(struct question *question)
{
    if (!question_permits(question, question->asked.filter.uid))
        return;
    if (toolchain_is_left_out())
        toolchain_check();
    stats_begin_reading();
    question_ask_store(question, disk_write);
}

/* This never fails, because a store that cannot be read is just what doctor must report. */
static int read_store(struct question *question)
{
    struct status_message *status = &question->answer.status;
    struct arena *arena = &question->arena;
    status->cache_directory = store_directory(the_store);
    status->disk_bytes = store_disk_bytes(the_store);
    if (store_counters(the_store, question->asked.filter.uid, arena, &status->counters) < 0)
        status->counters = (struct counter_list){ 0 };
    store_findings(the_store, arena, &status->findings, &status->finding_count);
    return 0;
}

/* Hands the items of an ARRAY() over to @arena, and yields them. */
#define ADOPT(arena, array)                                                                        \
    ((arena)->failed |= (array).failed, (array).items ? arena_adopt(arena, (array).items) : NULL)

static void add_findings(struct status_message *status, struct arena *arena)
{
    ARRAY(struct finding) findings = { 0 };
    for (size_t i = 0; i < status->finding_count; i++)
        ARRAY_ADD(&findings, status->findings[i]);
    struct finding finding = { "config", config.file ?: "no jitcd.conf; the defaults apply",
                               false };
    ARRAY_ADD(&findings, finding);

    finding = (struct finding){ FINDING_NO_COMPILER, toolchain_complaint(), false };
    if (toolchain_is_left_out())
        ARRAY_ADD(&findings, finding);

    size_t count;
    const struct finding *of_bundles = bundles_findings(the_bundles, &count);
    for (size_t i = 0; i < count; i++)
        ARRAY_ADD(&findings, of_bundles[i]);
    if (remote_finding(uploads_lost(), arena, &finding))
        ARRAY_ADD(&findings, finding);
    status->findings = ADOPT(arena, findings);
    status->finding_count = findings.count;
}

static int complete(struct question *question)
{
    struct status_message *status = &question->answer.status;
    struct arena *arena = &question->arena;
    uint32_t uid = question->asked.filter.uid;
    status->version = JITC_VERSION;
    status->pid = (uint32_t)getpid();
    status->uptime_us = housekeeping_uptime_us();
    status->max_bytes = store_max_bytes(the_store);
    status->workers = (uint32_t)worker_count();
    status->slots = (uint32_t)config.workers;
    status->connections = (uint32_t)client_count();

    counter_array counters = { 0 };
    for (size_t i = 0; i < status->counters.count; i++)
        ARRAY_ADD(&counters, status->counters.counters[i]);
    stats_finish_reading(uid, &counters);
    status->counters = (struct counter_list){ ADOPT(arena, counters), counters.count };

    running_jobs jobs = { 0 };
    jobs_list(uid, MAX_JOBS_SHOWN, &jobs);
    leases_list(uid, MAX_JOBS_SHOWN, &jobs);
    status->jobs = ADOPT(arena, jobs);
    status->job_count = jobs.count;

    add_findings(status, arena);
    return arena->failed ? -ENOMEM : 0;
}

const struct question_kind status_question = { MESSAGE_STATUS, begin, read_store, complete };
