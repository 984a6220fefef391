/* The making of one entry, by a worker or under a client's lease, and those who wait for it.
 *
 * One of the waiters leads: it is asked for the source and the files. If it leaves or stalls,
 * another takes over where it was. The result then rests on two clients' files, which is sound
 * because everyone, the leader too, checks its file list before taking it. */
#pragma once

#include "daemon/jobs/compile.h"
#include "daemon/jobs/input.h"
#include "daemon/lookup/request.h"

enum job_state {
    JOB_PARKED, /* every waiter has stalled */
    JOB_ASKING, /* for the source */
    JOB_QUEUED,
    JOB_COMPILING,
    JOB_READING, /* the worker waits for the leader's files */
    JOB_LEASED,
};

/* A compile from an entry's stored inputs, at idle priority, that nobody waits for. */
struct rebuild {
    struct input *input;
    struct recorded_files *files;
    void (*ended)(void);
};

struct job {
    struct key_state *key_state;
    struct user *user;
    enum job_state state;
    uint64_t started_us;
    uint64_t since_us; /* in this state, or with this leader */
    struct job *prev, *next;

    struct request *waiters;
    struct request *leader;
    const struct rebuild *rebuild;
    bool afresh;
    bool is_lease;
    unsigned leases_given_up;
    uint64_t patience_us;

    struct input *input;
    struct compile compile;
    unsigned restarts;

    /* scheduler.c */
    int32_t priority;
    bool holds_slot;
    uint64_t number; /* in the order of arrival */
    size_t place;    /* in its user's queue */
};

extern struct job *all_jobs;

/* Adds @request to the job for its key, starting one if there is none. */
void job_join(struct request *request);
void job_leave(struct job *job, struct request *request);
void job_take_cancel(struct request *request);
void job_take_input(struct job *job, struct input *input);
void job_start_rebuild(struct key_state *key_state, const struct rebuild *rebuild);

/* Does whatever the job's state now allows. It may end the job. */
void job_proceed(struct job *job);

void job_set_state(struct job *job, enum job_state state);

/* Drops the compile under way, to start again from the source. */
void job_restart(struct job *job);

/* Ends the job. The leader gets @outcome; the other waiters are offered it if
 * @is_for_all, and otherwise each compile for themselves. */
void job_finish(struct job *job, struct outcome *outcome, bool is_for_all);

/* Ends the job with an error for all. */
void job_refuse(struct job *job, int code, const char *text);

bool job_leader_is_stalled(const struct job *job);
