/* The pool of jitc-worker processes. A worker starts with no role, and keeps the first that it is
 * given for life. */
#pragma once

#include "daemon/peer.h"
#include "daemon/user.h"

#define WORKER_LOG_BYTES 600

struct worker_role {
    struct user *user;
    bool is_untrusted;
    bool is_background;
};

struct worker_handlers {
    void (*on_ready)(void *owner); /* only if it was still starting when it was acquired */
    int (*on_frame)(void *owner, struct frame *frame); /* a negative code loses the worker */
    /* The worker is gone. If @is_blameless, that was not the doing of what it was compiling. */
    void (*on_lost)(void *owner, int code, const char *text, bool is_blameless);
};

struct worker {
    struct peer peer;
    uv_process_t process;
    unsigned open_handles;
    struct worker *prev, *next; /* the most recently used first */

    struct worker_role role;
    const struct worker_handlers *handlers;
    void *owner;         /* NULL while it is idle */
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
    char log[WORKER_LOG_BYTES]; /* the start of what it printed for this owner */
    size_t log_size;
};

/* Returns a worker, which may still be starting, or NULL if none could be started. */
struct worker *worker_acquire(const struct worker_role *role,
                              const struct worker_handlers *handlers, void *owner);
void worker_release(struct worker *worker);

/* Kills @worker. Its owner, if it has one, hears no more of it. */
void worker_retire(struct worker *worker);

/* Starts a worker with no role, unless one is starting already. */
void worker_start_spare(void);

void worker_retire_all(void);

size_t worker_count(void);

/* Empties the pipe of its standard error, so that it never blocks there. */
void worker_read_log(struct worker *worker);
