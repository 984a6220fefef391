/* A list of those who wait for one event, such as the end of a disk lookup. */
#pragma once

struct waiter {
    void (*resume)(struct waiter *waiter);
    struct waiter **list; /* the one that it is in, or NULL */
    struct waiter *prev, *next;
};

/* Moves @waiter to the end of @list, or out of any list if that is NULL. */
void waiter_move(struct waiter *waiter, struct waiter **list);

/* Takes each waiter out of @list and resumes it. One that comes back waits for the next call. */
void waiters_resume(struct waiter **list);
