#include "cache/remote/backend.h"

#include "cache/remote/wire.h"
#include "proto/base/system.h"

#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/param.h>

#define PROGRESS_BYTES (64 * KIB)

/* No request needs more than two objects. Bytes past that do not count as progress, so that an
 * endless reply still runs into its deadline. */
#define MAX_RECEIVED_BYTES (2 * REMOTE_OBJECT_BYTES)

#define MAX_TRIES 16
#define FIRST_PAUSE_US (10 * US_PER_MS)
#define LAST_PAUSE_US US_PER_S

#define MAX_THREADS 64

struct lease_name lease_name_of(const char *name)
{
    struct lease_name lease;
    snprintf(lease.text, sizeof(lease.text), "%s.lease", name);
    return lease;
}

bool link_fail(struct link *link, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(link->error, sizeof(link->error), format, arguments);
    va_end(arguments);
    link->is_passing = false;
    link->retry_after_us = 0;
    return false;
}

/* The last eighth of the timeout is left for the last try, so that jitcd learns the store's own
 * reason, and not just that it was late. */
bool link_pause(struct link *link, unsigned tries)
{
    uint64_t earliest = now_us() + link->retry_after_us;
    uint64_t eighth = link->timeout_us / 8, latest = link->deadline - eighth;
    if (!link->is_passing || tries >= MAX_TRIES || earliest >= latest)
        return false;

    /* Any pause up to the longest is as likely, so that machines which failed together part. */
    uint64_t longest = MIN(FIRST_PAUSE_US << (tries - 1), MIN(eighth + 1, LAST_PAUSE_US));
    uint64_t pause = link->retry_after_us + system_random() % MIN(longest, latest - earliest);
    poll(NULL, 0, (int)MIN(pause / US_PER_MS, INT_MAX));
    return true;
}

static void report_progress(struct link *link)
{
    link->deadline = now_us() + link->timeout_us;
    link->on_progress(link->id);
}

void link_advance(struct link *link)
{
    if (now_us() + link->timeout_us > link->deadline + link->timeout_us / 8)
        report_progress(link);
}

void link_receive(struct link *link, size_t bytes)
{
    uint64_t steps = link->received / PROGRESS_BYTES;
    link->received += bytes;
    if (link->received / PROGRESS_BYTES > steps && link->received <= MAX_RECEIVED_BYTES)
        report_progress(link);
}

struct jobs {
    link_job *job;
    void *context;
    size_t count;
    atomic_size_t next;
};

struct runner {
    struct jobs *jobs;
    struct link link;
    pthread_t thread;
    bool has_failed;
};

static void *run_jobs(void *context)
{
    struct runner *runner = context;
    struct jobs *jobs = runner->jobs;
    for (size_t index; !runner->has_failed && (index = jobs->next++) < jobs->count;)
        runner->has_failed = !jobs->job(&runner->link, jobs->context, index);
    if (runner->has_failed)
        jobs->next = jobs->count;
    return NULL;
}

bool link_in_parallel(struct link *link, size_t count, link_job *job, void *context)
{
    struct jobs jobs = { job, context, count, 0 };
    struct runner runners[MAX_THREADS] = { { .jobs = &jobs, .link = *link } };
    size_t started = 1;
    for (; started < MIN(count, MAX_THREADS); started++) {
        runners[started] = runners[0];
        if (pthread_create(&runners[started].thread, NULL, run_jobs, &runners[started]) != 0)
            break;
    }
    run_jobs(&runners[0]);

    bool has_failed = false;
    for (size_t i = 0; i < started; i++) {
        if (i > 0)
            pthread_join(runners[i].thread, NULL);
        link->deadline = MAX(link->deadline, runners[i].link.deadline);
        if (runners[i].has_failed)
            link_fail(link, "%s", runners[i].link.error);
        has_failed |= runners[i].has_failed;
    }
    return !has_failed;
}
