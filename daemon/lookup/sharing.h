/* Where the remote tier comes into a request: after the store, and before a compile. Without a
 * remote these do nothing. */
#pragma once

#include "daemon/lookup/request.h"

/* Makes @request wait for the remote, unless that has nothing more. Returns whether it waits. */
bool sharing_fetch(struct request *request);

/* Offers an entry that was made here to the other machines, and ends the lease on its key. An
 * import stays here: the cluster's secret must not vouch for it. */
void sharing_publish(struct key_state *key_state, const struct entry *entry);
void sharing_release(struct key_state *key_state);
