/* Tells a signal for this process alone from one for its whole group or job, as a scheduler sends
 * it. The program has got the latter already, so passing it on would deliver it twice.
 *
 * The kernel does not say which it was. The witness is an idle process beside the program, and a
 * signal that it has got too, from the same sender, was for all. */
#pragma once

#include <signal.h>
#include <stdbool.h>

struct witness {
    pid_t pid; /* 0 if there is none, and then it has seen nothing */
    int socket;
};

/* Call it with all signals blocked. */
struct witness witness_start(void);
void witness_stop(struct witness *witness);

/* Takes a few milliseconds to say no. */
bool witness_has_seen(struct witness *witness, const siginfo_t *info);
