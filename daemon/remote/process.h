/* The connection to jitc-remote, which systemd starts if it listens for it, and we do otherwise. */
#pragma once

#include "daemon/peer.h"
#include "daemon/remote/remote.h"

struct process_handlers {
    int (*on_frame)(struct peer *peer, struct frame *frame);
    void (*on_lost)(struct peer *peer, int code); /* must call process_stop() */
};

/* Returns 0 and a peer that has been sent its settings, or a negative code. */
int process_start(const struct remote_options *options, const struct process_handlers *handlers,
                  struct peer **ret_peer);

/* Ends the process, whatever it is doing, and frees @peer. */
void process_stop(struct peer *peer);
