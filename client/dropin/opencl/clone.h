/* Runs a function in a short-lived copy of this process, which the application cannot notice and
 * which can crash without harm. */
#pragma once

#include "proto/base/buffer.h"

/* The function runs with one thread and none of the application's descriptors, and returns whether
 * it succeeded. */
typedef bool clone_function(void *context, struct buffer *out);

/* Waits for @function, and adds what it gave to @out. Returns 0, or -EDEADLK if it stalled, as on a
 * lock that another thread held when the copy was made, or another negative code. */
int clone_run(clone_function *function, void *context, struct buffer *out);

/* Has @function called when this thread ends. If that is by exit(), it is called before the exit
 * handlers and the destructors of static objects. Returns whether it will be. */
bool call_before_exit_handlers(void (*function)(void *unused));
