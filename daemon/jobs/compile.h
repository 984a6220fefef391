/* One attempt at a job in one worker: relaying its lookups, and judging what it returns. */
#pragma once

#include "daemon/jobs/inclusions.h"
#include "daemon/jobs/parts.h"
#include "proto/wire/channel.h"

struct job;
struct request;

struct compile {
    struct worker *worker;
    bool begun;
    uint64_t spent_us; /* before the present stretch of compiling; waits for files do not count */

    struct inclusions inclusions;
    size_t held_bytes;
    bool mixed; /* not all of them came from the present leader */

    struct arena lookup_arena;
    struct lookup_message lookup; /* the one that the leader has yet to answer */
    struct parts parts;
};

/* Hands the job to its worker, once that is ready. */
void compile_begin(struct job *job);

/* Ends the attempt, and the worker with it if that is still at work. */
void compile_reset(struct job *job);

/* From the worker. A negative code means that it can no longer be trusted. */
int compile_take_frame(struct job *job, struct frame *frame);

/* From a client. An answer that comes too late is dropped. */
void compile_take_files(struct job *job, const struct request *from, struct file_list *files);

void compile_change_leader(struct job *job);

/* Enforces the time limit. */
void compile_watch(struct job *job);

/* The worker is gone. If @may_retry, it was not this compile's doing. */
void compile_lose_worker(struct job *job, int code, const char *text, bool may_retry);
