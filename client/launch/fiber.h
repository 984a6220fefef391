/* A function with a stack of its own, which runs until it yields. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct fiber;

/* @main starts at the first fiber_resume(), and never returns. */
struct fiber *fiber_new(size_t stack_size, void (*main)(void *argument), void *argument);
void fiber_free(struct fiber *fiber);

void fiber_resume(struct fiber *fiber);
/* Call this from within @fiber, or from a signal handler that interrupted it. It restores the
 * resumer's signal mask too. */
void fiber_yield(struct fiber *fiber);

/* Whether these bytes lie on the fiber's stack. */
bool fiber_holds(const struct fiber *fiber, const void *object, size_t size);
