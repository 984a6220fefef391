/* A user's programs do not all look for the daemon in one place: a cron job has no XDG_RUNTIME_DIR,
 * and a batch job may have a /tmp of its own. They still share a store, and a store has one daemon.
 * So that daemon also listens in the store's folder, which is the one place that they all see. A
 * second daemon that a client starts makes its own socket's path a link to there, and exits. */
#pragma once

#include "proto/base/base.h"

/* Returns whether the socket's path now leads to the daemon that has the store. If not, other
 * daemons that start on demand wait here until this one has called socket_link_offer(). */
bool socket_link_follow(void);

void socket_link_offer(const char *store_folder);
