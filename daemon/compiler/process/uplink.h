/* The worker's connection to the daemon. Any thread may use it, but only one at a time, since it
 * has no lock. A worker without a daemon has nothing to do, so these calls exit on failure. */
#pragma once

#include "proto/wire/messages.h"

void uplink_init(int fd);

/* Queues a message, which leaves with the next call of uplink_flush() or uplink_receive(). */
void uplink_send(enum message_type type, const void *body);
void uplink_flush(void);

/* Sends what is queued, and returns whether the daemon then sends nothing for @us. */
bool uplink_stays_quiet(uint64_t us);

/* Waits for a message of @type, and decodes it into @arena. */
union message uplink_receive(enum message_type type, struct arena *arena);
