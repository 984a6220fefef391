/* The layer's side of its helper program. Any thread may call. A function that returns a string
 * gives the reason for a failure, or NULL. */
#pragma once

#include "client/dropin/opencl/job.h"

/* Gives @job its ID, and hands it to the process's helper, which is started at the first. */
const char *helper_keep_job(struct helper_job *job);

/* Says that the program of the job @id has had its last launch. @id may be 0. */
void helper_start_job(uint64_t id);

/* Has the process's helper let go of any lease on the build @key. The driver's own cache repeats
 * one of this process's builds sooner than the helper gets its binary. */
void helper_give_way(const struct digest *key);

/* Has a helper of its own do @job at normal priority, and waits for that. */
const char *helper_ask(struct helper_job *job, struct arena *arena, struct snapshot *ret_snapshot);
