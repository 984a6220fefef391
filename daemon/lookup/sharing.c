#include "daemon/lookup/sharing.h"

#include "daemon/config.h"
#include "daemon/jobs/job.h"
#include "daemon/jobs/lease.h"
#include "daemon/jobs/toolchain.h"

static bool is_being_made(const struct user_key *id)
{
    return job_exists(id) || lease_exists(id);
}

bool sharing_fetch(struct sharing *sharing, const struct user_key *id,
                   const struct get_message *get, struct waiter *waiter, remote_callback *on_found,
                   void *context)
{
    if (sharing->is_exhausted || is_being_made(id))
        return false;

    /* Only a toolchain's identity says which CPU the host's code is for. */
    struct identities identities = toolchain_identities();
    if (identities.any && get->mode == GET_COMPILE && string_equal(get->target, "host"))
        return false;

    struct remote_query query = {
        .uid = id->uid,
        .key = id->key,
        .is_blob = get->mode != GET_COMPILE,
        .will_produce =
            get->mode == GET_BLOB_OR_LEASE || (get->mode == GET_COMPILE && !identities.any),
        .max_leases = 2 * config.workers, /* so that each worker has its next job at hand */
        .priority = get->priority,
        .toolchains = identities,
    };
    if (!sharing->ticket)
        sharing->ticket = remote_fetch(&query, on_found, context);
    else if (!sharing->is_asked)
        remote_fetch_again(sharing->ticket);
    if (!sharing->ticket)
        return false;

    remote_raise(sharing->ticket, get->priority);
    sharing->is_asked = true;
    waiter_move(waiter, &sharing->waiters);
    return true;
}

void sharing_resume(struct sharing *sharing, const struct entry_list *found)
{
    sharing->is_asked = false;
    sharing->is_exhausted = found->count == 0;
    waiters_resume(&sharing->waiters);
}

void sharing_publish(struct sharing *sharing, const struct entry *entry, bool displaces)
{
    /* A job that has started since, for other files, goes on under the same lease. */
    bool ends_lease =
        sharing->is_exhausted && !is_being_made(&(struct user_key){ entry->uid, entry->key });
    remote_publish(entry, displaces, ends_lease ? sharing->ticket : NULL);
    if (ends_lease)
        sharing_release(sharing);
}

void sharing_release(struct sharing *sharing)
{
    if (sharing->waiters)
        return;
    remote_release(sharing->ticket);
    *sharing = (struct sharing){ 0 };
}
