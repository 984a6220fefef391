/* The compiling of one key, and those who wait for it. job.c has the states.
 *
 * One of the waiters leads: it is asked for the source and the files. If it leaves or stalls,
 * another takes over where it was. The result then rests on two clients' files, which is sound
 * because everyone, the leader too, checks its file list before taking it.
 *
 * While a slow compile runs, the waiters are asked for the files that it has read. One whose files
 * differ moves on to the key's next job, so variants compile side by side, each of them once. */
#pragma once

#include "daemon/jobs/inclusions.h"
#include "daemon/jobs/input.h"
#include "daemon/jobs/outcome.h"

struct job_waiter;

/* How a waiter stands to the outcome of its job. */
enum job_share {
    JOB_SHARE_OWN,     /* it led, and supplied every file */
    JOB_SHARE_LED,     /* it led at the end, and must check the files */
    JOB_SHARE_OFFERED, /* it only waited, and must check the files */
    JOB_SHARE_NONE,    /* the outcome is the leader's alone, so it must compile for itself */
};

struct job_handlers {
    /* A stalled waiter does not lead if another can. @on_late says that it now counts as one. */
    bool (*is_stalled)(const struct job_waiter *waiter);
    void (*on_late)(struct job_waiter *leader);

    /* The answers go to job_take_input() and job_take_files(). */
    void (*ask_for_input)(struct job_waiter *leader);
    void (*ask_for_files)(struct job_waiter *waiter, const struct lookup_message *lookup);

    /* Runs before any waiter hears of @outcome. @inclusions, which may be taken over, is NULL
     * unless the outcome is to be kept. */
    void (*on_made)(struct job_waiter *leader, struct outcome *outcome, struct input *input,
                    struct inclusions *inclusions);

    /* After any of these the waiter has left the job. After the first, it should join again. */
    void (*on_files_differ)(struct job_waiter *waiter);
    void (*on_outcome)(struct job_waiter *waiter, struct outcome *outcome, enum job_share share);
    void (*on_refused)(struct job_waiter *waiter, int code, const char *text);
};

/* Its owner fills in the first three members. */
struct job_waiter {
    const struct job_handlers *handlers;
    const char *target;
    int32_t priority;

    struct job *job; /* NULL unless it waits for one */
    struct job_waiter *prev, *next;
    size_t agreed; /* how many of the compile's first files are known to be this waiter's too */
    size_t asked;  /* how many after those it has been asked for */
    uint64_t passed_over; /* it joins only jobs with a higher number than this */
};

enum job_kind {
    JOB_SHARED,
    JOB_PRIVATE,    /* nobody else waits for it */
    JOB_AFRESH,     /* the same, and it uses no cache */
    JOB_BACKGROUND, /* it runs at idle priority, and is cancelled if a client wants its key */
};

/* Adds @waiter to the oldest job for @id that may suit it, or starts one. @input may be NULL. */
void job_join(struct job_waiter *waiter, const struct user_key *id, enum job_kind kind,
              struct input *input);

/* Does nothing if @waiter has no job. A job ends when its last waiter leaves. */
void job_leave(struct job_waiter *waiter);

/* These drop an answer that comes too late. */
void job_take_input(struct job_waiter *waiter, struct input *input);
void job_take_files(struct job_waiter *waiter, struct file_list *files);

/* Whether the job that @waiter is in has its source. */
bool job_has_input(const struct job_waiter *waiter);

/* Whether a shared job, or one in the background, is making @id. */
bool job_exists(const struct user_key *id);

bool jobs_are_idle(void);
void jobs_cancel_all(void);

/* Adds the jobs of @uid, which may be UID_ALL, to @list until that has @limit items. */
void jobs_list(uint32_t uid, size_t limit, running_jobs *list);
