/* The pool of jitc-worker processes. A worker starts with no user; its first job binds it to one
 * for life. */
#pragma once

#include "daemon/peer.h"
#include "daemon/user.h"

#define WORKER_LOG_BYTES 600

struct worker {
    struct peer peer;
    uv_process_t process;
    unsigned open_handles;
    struct worker *prev, *next; /* the most recently used first */

    struct user *user;
    struct job *job;
    bool is_idle_priority;
    unsigned generation; /* of the toolchain that it announced */
    uint64_t started_us;
    uint64_t idle_since_us;
    bool ready;
    bool confined;
    bool retired;

    /* How it ended. */
    bool exited;
    int exit_status;
    int exit_signal;
    int lost_with; /* 0 while the socket is good */
    int log_fd;
    char log[WORKER_LOG_BYTES]; /* the start of what it printed during this job */
    size_t log_size;
};

/* Whether worker_acquire() has room for one more. */
bool worker_is_available(void);

/* Gives @job a worker, which may still be starting. NULL if none could be started. */
struct worker *worker_acquire(struct job *job);
void worker_release(struct worker *worker);

/* Kills it. Its job, if it has one, hears no more of it. */
void worker_retire(struct worker *worker);

/* Starts a worker with no job, unless one is starting already. */
void worker_start_spare(void);

void worker_retire_all(void);

size_t worker_count(void);
size_t worker_count_of(const struct user *user); /* those at work; for all users if NULL */

/* Empties the pipe of its standard error, so that it never blocks there. */
void worker_read_log(struct worker *worker);
