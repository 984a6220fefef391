/* The daemons that have stopped answering, as all the clients of this process know them.
 *
 * A daemon answers a ping however busy its workers are. One that does not is waited for once. It is
 * then sent a ping on a connection of its own, and calls fail at once until that is answered. */
#pragma once

#include "proto/base/base.h"

/* A waiting client pings after the first of these, and gives up after the second: under 2 s. */
#define SILENCE_PING_AFTER_US (400 * US_PER_MS)
#define SILENCE_PING_TIMEOUT_US (1500 * US_PER_MS)

/* Both take the path of the daemon's socket. Neither waits, and any thread may call them. */
void silence_begin(const char *path);
bool silence_lasts(const char *path);
