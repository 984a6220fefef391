/* One user's waiting jobs, as a binary heap: the highest priority first, then the oldest. */
#pragma once

#include "proto/base/base.h"

struct job;

struct job_queue {
    struct job **jobs;
    size_t count;
    size_t capacity;
};

void job_queue_add(struct job_queue *queue, struct job *job);
void job_queue_remove(struct job_queue *queue, struct job *job);

static inline struct job *job_queue_first(const struct job_queue *queue)
{
    return queue->count > 0 ? queue->jobs[0] : NULL;
}
