/* Turns at taking a lease. A machine that leased all of its queue would leave the others idle, so
 * each user has a few turns, and the rest wait in order of priority. */
#pragma once

#include "proto/base/base.h"

struct turn {
    uint32_t uid;
    int32_t priority;
    size_t limit; /* how many turns its user may have at once */
    /* This callback must not call any function below. */
    void (*on_granted)(struct turn *turn);

    enum { TURN_NONE, TURN_AWAITED, TURN_HELD } state;
    struct turn *prev, *next;
};

/* Takes the turn if one is free. Returns whether it is held. */
bool turn_try(struct turn *turn);

/* Waits for a turn, when none is free. @on_granted runs once it is held. */
void turn_await(struct turn *turn);
void turn_raise(struct turn *turn, int32_t priority);

/* Stops holding it or waiting for it, if it does either. */
void turn_end(struct turn *turn);
