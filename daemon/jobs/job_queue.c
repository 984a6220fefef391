#include "daemon/jobs/job_queue.h"

#include "daemon/jobs/job.h"

static bool goes_before(const struct job *a, const struct job *b)
{
    return a->priority != b->priority ? a->priority > b->priority : a->number < b->number;
}

static void put(struct job_queue *queue, size_t place, struct job *job)
{
    queue->jobs[place] = job;
    job->place = place;
}

/* Puts @job where it belongs, starting from the free @place. */
static void settle(struct job_queue *queue, size_t place, struct job *job)
{
    for (; place > 0 && goes_before(job, queue->jobs[(place - 1) / 2]); place = (place - 1) / 2)
        put(queue, place, queue->jobs[(place - 1) / 2]);

    for (size_t child; (child = 2 * place + 1) < queue->count; place = child) {
        if (child + 1 < queue->count && goes_before(queue->jobs[child + 1], queue->jobs[child]))
            child++;
        if (!goes_before(queue->jobs[child], job))
            break;
        put(queue, place, queue->jobs[child]);
    }
    put(queue, place, job);
}

void job_queue_add(struct job_queue *queue, struct job *job)
{
    if (queue->count == queue->capacity) {
        CLEANUP(freep) struct job **old = queue->jobs;
        queue->capacity = 2 * queue->capacity + 16;
        queue->jobs = must_allocate(queue->capacity * sizeof(*old));
        if (old)
            memcpy(queue->jobs, old, queue->count * sizeof(*old));
    }
    queue->count++;
    settle(queue, queue->count - 1, job);
}

void job_queue_remove(struct job_queue *queue, struct job *job)
{
    struct job *last = queue->jobs[--queue->count];
    if (last != job)
        settle(queue, job->place, last);
}
