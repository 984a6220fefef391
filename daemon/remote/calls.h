/* Requests to jitc-remote: their queues and deadlines, and the breaker that a failure trips. */
#pragma once

#include "cache/remote/wire.h"
#include "daemon/remote/remote.h"

#define RENEWAL_US (REMOTE_LEASE_MS * US_PER_MS / 3)

struct call {
    enum remote_message type;
    struct remote_request request;
    /* May be NULL. @reply is NULL if the remote has failed, or a fetch has taken too long. A fetch
     * that is still downloading then runs its course, as if abandoned. */
    void (*on_done)(struct call *call, const struct remote_reply *reply);
    void *owner;
    bool is_retry; /* of a call that brought a warning, to learn whether that still applies */

    struct arena arena;
    uint32_t id;         /* 0 until it is sent */
    struct queue *queue; /* until then */
    uint64_t since;      /* when it was queued, or sent */
    uint64_t deadline;
    uint64_t renewal; /* when the lease of a publication that has been sent is due, or 0 */
    struct call *prev, *next;
};

/* Borrows @options. */
void calls_open(const struct remote_options *options);
void calls_close(void);

/* Queues a copy of @request. Returns NULL if it is not taken: a publication, if too much is
 * waiting; anything else, while the remote is skipped. */
struct call *calls_submit(enum remote_message type, const struct remote_request *request);

/* Frees a call that is still queued. One that has been sent runs its course without an owner. */
void calls_abandon(struct call *call);

/* Whether @call is queued, and its lane has no room for it. */
bool calls_is_held_up(const struct call *call);

/* Whether a call that fetches ahead has been given up, and still takes room. */
bool calls_guesses_are_stuck(void);

/* These are as their namesakes in remote.h. */
bool calls_want_uploads(void);
bool calls_are_fetching(void);
const char *calls_failure(void);
uint64_t calls_outage_us(void);
struct finding calls_finding(uint64_t lost_uploads, struct arena *arena);
