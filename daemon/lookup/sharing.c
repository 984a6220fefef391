#include "daemon/lookup/sharing.h"

#include "daemon/config.h"
#include "daemon/lookup/write_behind.h"
#include "daemon/remote/remote.h"
#include "daemon/jobs/toolchain.h"
#include "proto/format/parcel.h"

static void on_found(void *context, const struct entry_list *found)
{
    CLEANUP(topic_unrefp) struct topic *topic = topic_ref(context);
    topic->remote_is_asked = false;
    topic->remote_is_exhausted = found->count == 0;

    for (size_t i = 0; i < found->count; i++) {
        CLEANUP(outcome_unrefp)
        struct outcome *outcome = outcome_new(topic->user, &found->entries[i], HIT_REMOTE);
        if (outcome && !topic_knows(topic, &outcome->variant) &&
            outcome_record_is_sound(outcome->entry.record, &outcome->entry.rejected))
            keep_entry(topic, outcome, NULL);
    }
    request_advance_all(&topic->remote_readers);
}

static struct remote_ticket *open_ticket(const struct request *request)
{
    struct identities identities = toolchain_identities();
    struct remote_query query = {
        .uid = request->topic->user->uid,
        .key = request->topic->key,
        .is_blob = request->mode != GET_COMPILE,
        .will_produce =
            request->mode == GET_BLOB_OR_LEASE || (request->mode == GET_COMPILE && !identities.any),
        .max_leases = 2 * config.workers, /* so that each worker has its next job at hand */
        .priority = request->priority,
        .toolchains = identities.digests,
        .toolchain_count = identities.count,
        .any_toolchain = identities.any,
    };
    return remote_fetch(&query, on_found, request->topic);
}

bool sharing_fetch(struct request *request)
{
    struct topic *topic = request->topic;
    if (topic->remote_is_exhausted)
        return false;

    if (!topic->ticket)
        topic->ticket = open_ticket(request);
    else if (!topic->remote_is_asked)
        remote_fetch_again(topic->ticket);
    if (!topic->ticket)
        return false;

    remote_raise(topic->ticket, request->priority);
    topic->remote_is_asked = true;
    request_wait_in(request, &topic->remote_readers);
    return true;
}

void sharing_publish(struct topic *topic, const struct entry *entry)
{
    if (parcel_brought(entry))
        return;

    /* A job that started since, for other files, goes on under the same lease. */
    bool ends_lease = topic->remote_is_exhausted && !topic->job;
    remote_publish(entry, ends_lease ? topic->ticket : NULL);
    if (ends_lease)
        sharing_release(topic);
}

void sharing_release(struct topic *topic)
{
    if (topic->remote_readers)
        return;
    remote_release(MOVE(topic->ticket));
    topic->remote_is_asked = topic->remote_is_exhausted = false;
}
