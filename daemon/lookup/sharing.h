/* One key's dealings with the remote tier, which comes after the store and before a compile.
 * Without a remote these calls do nothing. */
#pragma once

#include "daemon/remote/remote.h"
#include "daemon/user.h"
#include "daemon/wait_list.h"

/* All zeros is a key that the remote has not been asked about. */
struct sharing {
    struct remote_ticket *ticket;
    struct waiter *waiters;
    bool is_asked;
    bool is_exhausted;
};

/* Makes @waiter wait for the remote, unless that has nothing more, and returns whether it waits.
 * @on_found gets @context and the new variants, and must end with sharing_resume(). */
bool sharing_fetch(struct sharing *sharing, const struct user_key *id,
                   const struct get_message *get, struct waiter *waiter, remote_callback *on_found,
                   void *context);
void sharing_resume(struct sharing *sharing, const struct entry_list *found);

/* Offers an entry that was made here to the other machines, and ends the lease on its key.
 * @displaces is as for remote_publish(). */
void sharing_publish(struct sharing *sharing, const struct entry *entry, bool displaces);

/* Gives up the remote's lease on the key, unless someone is waiting for the remote. */
void sharing_release(struct sharing *sharing);
