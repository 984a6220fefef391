#include "client/lib/count.h"

#include "client/lib/events.h"
#include "client/lib/pool.h"
#include "client/lib/result.h"

#include <inttypes.h>

#define COUNT_TIMEOUT_MS 2000

static void summarize_build(const jitc_client *client, enum build_event event, const char *driver,
                            uint64_t saved_us)
{
    if (client->in_summary)
        event_add(event, "%" PRIu64 " %s", saved_us, driver);
}

static void summarize_reason(const jitc_client *client, enum build_event event, const char *driver,
                             const char *reason)
{
    if (client->in_summary)
        event_add(event, "%s: %s", driver ?: "", reason ?: "");
}

static void tell_daemon(jitc_client *client, enum message_type type, const void *body)
{
    CLEANUP(pool_returnp) jitc_queue *queue = pool_borrow(client);
    CLEANUP(conversation_freep)
    struct conversation *conversation = conversation_new(type, body, COUNT_TIMEOUT_MS);
    if (queue && conversation)
        queue_run(queue, conversation, NULL);
}

void count_result(const jitc_client *client, const jitc_result *result)
{
    if (result)
        summarize_build(client, result->hit ? EVENT_HIT : EVENT_MISS, result->target,
                        result->saved_us);
}

void count_miss(const jitc_client *client, const char *driver)
{
    summarize_build(client, EVENT_MISS, driver, 0);
}

/* Takes @result's hit out of the summary, and returns the message that does so for the daemon. */
static struct unused_message retract(const jitc_client *client, const jitc_result *result,
                                     const char *reason, bool asks_again)
{
    summarize_build(client, EVENT_RETRACTED, result->target, result->saved_us);
    return (struct unused_message){
        .key = result->key,
        .target = result->target,
        .reason = reason,
        .saved_us = result->saved_us,
        .was_mapped = result->was_mapped,
        .asks_again = asks_again,
    };
}

void count_size_query(jitc_queue *queue, const jitc_result *result)
{
    struct unused_message unused = retract(queue->client, result, NULL, true);
    queue_notify(queue, MESSAGE_UNUSED, 0, &unused);
}

void jitc_count_unused(jitc_client *client, jitc_result *result, const char *reason,
                       bool asks_again)
{
    if (!client || !jitc_result_is_hit(result) || atomic_exchange(&result->is_retracted, true))
        return;
    reason = string_is_empty(reason) ? "no reason was given" : reason;
    struct unused_message unused = retract(client, result, reason, asks_again);
    summarize_reason(client, EVENT_UNUSED, result->target, reason);
    if (!asks_again)
        count_miss(client, result->target);
    tell_daemon(client, MESSAGE_UNUSED, &unused);
}

void jitc_count_bypass(jitc_client *client, const char *driver, const char *reason)
{
    if (!client)
        return;
    summarize_reason(client, EVENT_PASSED, driver, reason);
    tell_daemon(client, MESSAGE_COUNT,
                &(struct counter){ .target = driver, .name = reason, .value = 1 });
}
