/* The service's state, for `jitcctl stats` and `doctor`. All of it lives in @arena. */
#pragma once

#include "proto/wire/messages.h"

/* The store's share, off the loop, after stats_begin_reading(). */
void status_read_store(uint32_t uid, struct arena *arena, struct status_message *ret_status);

/* The rest, on the loop. Send it before the loop goes on. */
int status_complete(uint32_t uid, struct arena *arena, struct status_message *status);
