/* When a built program is stored.
 *
 * Asking PoCL for a binary compiles every kernel, and the binary holds the code that it makes for
 * a launch only once that launch has been. So unless another process needs it now, the binary is
 * taken at the first of these: the program is released or built again, the same program is built,
 * the process exits. */
#pragma once

#include "client/dropin/opencl/program.h"

/* Lets the layer see exit() coming, if this is the main thread. */
void deferred_watch_exit(void);

/* Stores nothing more: the driver is being taken down. */
void deferred_close(void);

/* Takes over @build, which the driver has just done for the locked @program and which holds the
 * lease. Counts the miss, and stores it now or later. */
void deferred_store(struct program *program, struct build *build);

/* These store the build that is waiting for @program, or under @key, if there is one. */
void deferred_finish(struct program *program);
void deferred_finish_key(const struct digest *key);

/* Marks the rest of a scope as one where the driver may hold its compiler's lock. An exit() from in
 * there, by a fatal error or a signal handler, must not ask for a binary. */
int deferred_enter(void);
void deferred_leave(const int *unused);
#define INSIDE_DRIVER CLEANUP(deferred_leave) UNUSED const int inside_driver = deferred_enter()
