#include "daemon/lookup/sharing.h"

#include "daemon/config.h"
#include "daemon/jobs/toolchain.h"
#include "daemon/lookup/write_behind.h"
#include "daemon/remote/remote.h"
#include "proto/format/parcel.h"

static void on_found(void *context, const struct entry_list *found)
{
    CLEANUP(key_state_unrefp) struct key_state *key_state = key_state_ref(context);
    key_state->remote_is_asked = false;
    key_state->remote_is_exhausted = found->count == 0;

    for (size_t i = 0; i < found->count; i++) {
        CLEANUP(outcome_unrefp)
        struct outcome *outcome = outcome_new(key_state->user, &found->entries[i], HIT_REMOTE);
        if (outcome && !key_state_knows(key_state, &outcome->variant) &&
            outcome_record_is_sound(outcome->entry.record, &outcome->entry.rejected))
            write_behind_add(key_state, outcome, NULL);
    }
    request_advance_all(&key_state->remote_readers);
}

static struct remote_ticket *open_ticket(const struct request *request)
{
    struct identities identities = toolchain_identities();
    struct remote_query query = {
        .uid = request->key_state->user->uid,
        .key = request->key_state->key,
        .is_blob = request->mode != GET_COMPILE,
        .will_produce =
            request->mode == GET_BLOB_OR_LEASE || (request->mode == GET_COMPILE && !identities.any),
        .max_leases = 2 * config.workers, /* so that each worker has its next job at hand */
        .priority = request->priority,
        .toolchains = identities.digests,
        .toolchain_count = identities.count,
        .any_toolchain = identities.any,
    };
    return remote_fetch(&query, on_found, request->key_state);
}

bool sharing_fetch(struct request *request)
{
    struct key_state *key_state = request->key_state;
    if (key_state->remote_is_exhausted)
        return false;

    if (!key_state->ticket)
        key_state->ticket = open_ticket(request);
    else if (!key_state->remote_is_asked)
        remote_fetch_again(key_state->ticket);
    if (!key_state->ticket)
        return false;

    remote_raise(key_state->ticket, request->priority);
    key_state->remote_is_asked = true;
    request_wait_in(request, &key_state->remote_readers);
    return true;
}

void sharing_publish(struct key_state *key_state, const struct entry *entry)
{
    if (parcel_brought(entry))
        return;

    /* A job that started since, for other files, goes on under the same lease. */
    bool ends_lease = key_state->remote_is_exhausted && !key_state->job;
    remote_publish(entry, ends_lease ? key_state->ticket : NULL);
    if (ends_lease)
        sharing_release(key_state);
}

void sharing_release(struct key_state *key_state)
{
    if (key_state->remote_readers)
        return;
    remote_release(MOVE(key_state->ticket));
    key_state->remote_is_asked = key_state->remote_is_exhausted = false;
}
