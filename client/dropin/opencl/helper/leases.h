/* The helper's leases, so that whoever asks for a build while its binary is taken gets that binary.
 * They share one connection, and no call waits for the daemon. A lease that cannot be had is no
 * failure: others then do the build themselves. */
#pragma once

#include "proto/format/entry.h"

#include <poll.h>

/* Asks for the lease on @entry's key, which ends once someone has waited for @limit_us. Returns a
 * number for it, or 0. */
uint32_t leases_take(const struct entry *entry, uint64_t limit_us);

/* Ends the lease @number, which may be 0 or have ended. */
void leases_drop(uint32_t number);

/* What to wait for before the next leases_work(). */
struct pollfd leases_event(void);

/* Sends and reads what it can, and calls @on_wanted for each lease that someone now waits for. */
void leases_work(void (*on_wanted)(uint32_t number));
