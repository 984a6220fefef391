/* One key's dealings with the remote tier, which comes after the store and before a compile.
 * Without a remote these calls do nothing. */
#pragma once

#include "daemon/lookup/uploads.h"
#include "daemon/wait_list.h"

/* All zeros is a key that the remote has not been asked about. */
struct sharing {
    struct remote_ticket *ticket;
    struct waiter *waiters;
    bool is_asked;
    bool is_exhausted;
    bool is_read_ahead;
};

/* Whether this machine can tell that a remote entry for @target suits it. */
bool sharing_may_take(bool is_blob, const char *target);

/* Makes @waiter wait for the remote, unless that has nothing more, and returns whether it waits.
 * @on_found gets @context and the new variants, and must end with sharing_resume(). */
bool sharing_fetch(struct sharing *sharing, const struct user_key *id,
                   const struct get_message *get, struct waiter *waiter, remote_callback *on_found,
                   void *context);
void sharing_resume(struct sharing *sharing, const struct entry_list *found);

/* Returns false if the key need not be read ahead, since it is being fetched or made. Otherwise
 * requests wait for the end, when they are resumed. */
bool sharing_begin_read_ahead(struct sharing *sharing, const struct user_key *id);
void sharing_end_read_ahead(struct sharing *sharing);

/* Offers an entry that was made here to the other machines, and ends the lease on its key.
 * @displaces is as in struct remote_upload. */
void sharing_publish(struct sharing *sharing, const struct entry *entry, bool displaces,
                     enum upload_kind kind);

/* Gives up the remote's lease on the key, unless someone is waiting for the remote. */
void sharing_release(struct sharing *sharing);
