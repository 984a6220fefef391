#include "daemon/lookup/sharing.h"

#include "daemon/config.h"
#include "daemon/jobs/job.h"
#include "daemon/jobs/lease.h"
#include "daemon/jobs/toolchain.h"

static bool is_being_made(const struct user_key *id)
{
    return job_exists(id) || lease_exists(id);
}

/* Only a toolchain's identity says which CPU the host's code is for. */
bool sharing_may_take(bool is_blob, const char *target)
{
    return is_blob || !toolchain_identities().any || !string_equal(target, "host");
}

bool sharing_fetch(struct sharing *sharing, const struct user_key *id,
                   const struct get_message *get, struct waiter *waiter, remote_callback *on_found,
                   void *context)
{
    if (!remote_is_open() || sharing->is_exhausted || is_being_made(id) ||
        !sharing_may_take(get->mode != GET_COMPILE, get->target))
        return false;
    if (sharing->is_read_ahead && !sharing->ticket) {
        waiter_move(waiter, &sharing->waiters);
        return true;
    }

    struct identities identities = toolchain_identities();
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

/* A batch of requests queues for the few connections that fetches have, so a guess may overtake. */
bool sharing_begin_read_ahead(struct sharing *sharing, const struct user_key *id)
{
    if (sharing->is_read_ahead || is_being_made(id) ||
        (sharing->ticket && !remote_is_queued(sharing->ticket)))
        return false;
    return sharing->is_read_ahead = true;
}

void sharing_end_read_ahead(struct sharing *sharing)
{
    sharing->is_read_ahead = false;
    waiters_resume(&sharing->waiters);
}

void sharing_publish(struct sharing *sharing, const struct entry *entry, bool displaces,
                     enum upload_kind kind)
{
    /* A job that has started since, for other files, goes on under the same lease. */
    bool ends_lease =
        sharing->is_exhausted && !is_being_made(&(struct user_key){ entry->uid, entry->key });
    uploads_add(&(struct remote_upload){ .entry = entry,
                                         .displaces = displaces,
                                         .ticket = ends_lease ? sharing->ticket : NULL },
                kind);
    if (ends_lease)
        sharing_release(sharing);
}

void sharing_release(struct sharing *sharing)
{
    if (sharing->waiters)
        return;
    remote_release(sharing->ticket);
    *sharing = (struct sharing){ .is_read_ahead = sharing->is_read_ahead };
}
