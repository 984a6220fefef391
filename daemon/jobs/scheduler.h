/* Which job gets a worker next.
 *
 * There are as many slots as the "workers" setting says. The user with the fewest goes first, and
 * within a user the highest priority. Compiles can take minutes, so a user who is below an equal
 * share does not wait for a free slot: the machine is overbooked until the others' compiles end. */
#pragma once

#include "daemon/jobs/job.h"

void scheduler_add(struct job *job);
void scheduler_raise(struct job *job, int32_t priority);

/* Takes @job out of the queue, or frees its slot. */
void scheduler_remove(struct job *job);

/* While a worker waits for a slow client. */
void scheduler_release_slot(struct job *job);
void scheduler_retake_slot(struct job *job);

/* How many cores the job may use: its own and those that are idle. */
uint32_t scheduler_threads_for(const struct job *job);

/* Looks again for jobs that can start. */
void scheduler_wake(void);
