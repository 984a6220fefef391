/* The event loop, and work that is put off until it has nothing else to do. */
#pragma once

#include "proto/base/base.h"

#include <uv.h>

/* Runs once before the loop next sleeps, however often it was asked for. This gathers many small
 * writes into one, and keeps a callback from running inside the call that caused it. */
struct deferred {
    void (*run)(struct deferred *deferred);
    bool pending;
    struct deferred *prev, *next;
};

void loop_init(void);
void loop_defer(struct deferred *deferred);
void loop_cancel(struct deferred *deferred);

/* Starts a timer that does not keep the loop alive. @timer is static, and so zero at first. */
void loop_start_timer(uv_timer_t *timer, uv_timer_cb callback, uint64_t after_us,
                      uint64_t every_us);
void loop_stop_timer(uv_timer_t *timer);
bool loop_timer_is_running(const uv_timer_t *timer);

/* Waits for events and handles them. Returns false once nothing is left to wait for. */
bool loop_run_once(void);

/* These make the daemon's own small allocations, and abort if they fail. Clients then reconnect. */
__attribute__((returns_nonnull)) void *must_allocate(size_t size);
#define NEW(type) ((type *)must_allocate(sizeof(type)))
#define MUST_ADD(array, item) (ARRAY_ADD(array, item) ? (void)0 : out_of_memory())
_Noreturn void out_of_memory(void);
