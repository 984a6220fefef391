/* Decides which compile gets a worker next.
 *
 * There are as many slots as the "workers" setting says. The user with the fewest goes first, and
 * within a user the highest priority. Compiles can take minutes, so a user who is below an equal
 * share does not wait for a free slot: the machine is overbooked until the others' compiles end. */
#pragma once

#include "daemon/user.h"

/* One compile's claim to a worker. Its owner fills in the first four members. */
struct claim {
    struct user *user;
    int32_t priority;
    uint64_t number;    /* the lower, the older */
    bool is_background; /* it takes no slot, and gives up its worker to any other */

    enum { CLAIM_NONE, CLAIM_QUEUED, CLAIM_RUNNING } state;
    bool holds_slot;
    size_t place;              /* in its user's queue */
    struct claim *prev, *next; /* among those that run */
};

void scheduler_add(struct claim *claim);
void scheduler_raise(struct claim *claim, int32_t priority);

/* Takes @claim out of the queue, or frees its worker and its slot. */
void scheduler_remove(struct claim *claim);

/* Returns the queued claim whose turn it is, or NULL if none may start now. */
struct claim *scheduler_next(void);

/* Whether a worker can be had without taking it from another claim. */
bool scheduler_has_worker(void);

/* Picks a running claim to give up its worker for @claim: one in the background, one that
 * @is_stalled, or the youngest of a user who has more than @claim's would then have. */
struct claim *scheduler_choose_victim(const struct claim *claim,
                                      bool (*is_stalled)(const struct claim *running));

/* Moves @claim from the queue to a worker and a slot. */
void scheduler_start(struct claim *claim);

/* A claim whose worker waits for a slow client keeps the worker and lends out the slot. */
void scheduler_set_slot(struct claim *claim, bool holds_slot);

/* Returns how many cores a running claim may use: its own, and those that are idle. */
uint32_t scheduler_threads_for(const struct claim *claim);
