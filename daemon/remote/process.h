/* The connection to jitc-remote, which systemd starts if it listens for it, and we do otherwise. */
#pragma once

#include "daemon/peer.h"
#include "daemon/remote/remote.h"

/* Returns 0 and a peer that has been sent its settings, or a negative code. The handlers' @on_lost
 * must call process_stop(), and their @on_closed is not used. */
int process_start(const struct remote_options *options, struct peer_handlers handlers,
                  struct peer **ret_peer);

/* Ends the process, whatever it is doing, and frees @peer. */
void process_stop(struct peer *peer);
