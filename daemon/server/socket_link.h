/* A user's programs do not all look for the daemon in one place: a cron job has no XDG_RUNTIME_DIR,
 * say. They still share a store, and a store has one daemon. So that daemon leaves a link to its
 * socket beside the store, and a second one that a client starts passes the link on and exits. */
#pragma once

#include "proto/base/base.h"

void socket_link_leave(const char *store_folder, const char *socket_path);

/* Returns whether the socket's path now leads to the daemon that has the store. */
bool socket_link_follow(void);
