/* Finding the daemon's socket, and starting a daemon if none listens there. */
#pragma once

#include "client/lib/client.h"
#include "client/lib/connection.h"

/* Returns 0, or JITC_ERROR_UNAVAILABLE with the reason in the thread's error text. */
int discovery_connect(struct connection *connection, const jitc_client *client);
