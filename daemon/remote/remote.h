/* The remote tier, as the daemon sees it. The network and the secrets are jitc-remote's.
 *
 * All of this runs on the loop and never blocks, and no call runs a callback before it returns. A
 * remote that fails or is late is skipped until it answers a probe again. */
#pragma once

#include "cache/remote/wire.h"
#include "cache/store/store.h"

/* One key's dealings with the remote, from a local miss until it has been answered. */
struct remote_ticket;

struct remote_options {
    struct remote_settings settings; /* the strings are borrowed for good */
    const char *socket;              /* where systemd listens for jitc-remote; may be NULL */
    const char *program;             /* jitc-remote, to be started if nothing listens there */
    uint64_t timeout_us;             /* how long a miss waits for the remote to answer */
    uint64_t patience_us;            /* how long it waits for another machine's compile */
};

/* Returns 0, or -EINVAL, logged, for settings that cannot work. Without a URL there is no remote,
 * and the calls below do nothing. */
int remote_open(const struct remote_options *options);

/* No ticket's callback follows, though tickets must still be released. What has yet to be published
 * keeps the loop running for up to the timeout. */
void remote_close(void);

bool remote_is_open(void);
bool remote_takes_uploads(void);

/* Why the remote is being skipped, or NULL; and for how long it has been. */
const char *remote_failure(void);
uint64_t remote_outage_us(void);

struct remote_query {
    uint32_t uid;
    struct digest key;
    bool is_blob;
    bool will_produce; /* if it is missing; then wait for whoever is making it, or take the lease */
    size_t max_leases; /* for this user's compiles; further ones wait for a turn */
    int32_t priority;  /* in that wait */
    struct identities toolchains;
};

/* @found has authentic variants that this ticket has not yielded before;
 * they last until the callback returns. If it is empty, compile here: the ticket
 * holds the lease, if one was to be had. The callback may use or release the ticket. */
typedef void remote_callback(void *context, const struct entry_list *found);

/* Returns NULL, and never calls back, if the remote is being skipped. */
struct remote_ticket *remote_fetch(const struct remote_query *query, remote_callback *callback,
                                   void *context);

/* Asks for more variants, since none of those so far held. The callback runs once more. */
void remote_fetch_again(struct remote_ticket *ticket);

/* Raises the ticket's priority, when a more urgent request comes to wait for the same key. */
void remote_raise(struct remote_ticket *ticket, int32_t priority);

/* Whether the ticket's first fetch is waiting for others to finish. */
bool remote_is_queued(const struct remote_ticket *ticket);

/* Whether any ticket's fetch is queued or under way. */
bool remote_is_fetching(void);

/* Frees @ticket, which may be NULL, at any time: no callback follows, and its lease is given up. */
void remote_release(struct remote_ticket *ticket);

/* A call that needs no ticket. Once it is taken, @on_done runs exactly once. @reply is NULL if the
 * remote has failed, or was too slow. */
struct remote_errand {
    void (*on_done)(struct remote_errand *errand, const struct remote_reply *reply);
};

struct remote_upload {
    const struct entry *entry;    /* it has no inputs, and is copied */
    bool displaces;               /* the key's other variants go */
    bool if_missing;              /* the remote keeps this variant, if it has it */
    struct remote_ticket *ticket; /* may be NULL; its lease ends once the entry is there */
};

/* Returns false if too much is waiting, which never is so while remote_wants_uploads(). What is
 * taken while the remote is skipped waits for it to recover. */
bool remote_publish(const struct remote_upload *upload, struct remote_errand *errand);
bool remote_wants_uploads(void);

/* How many calls should fetch ahead at once, and how many keys each. A call is one round trip. */
#define REMOTE_AHEAD_CALLS 4
#define REMOTE_AHEAD_KEYS 32

/* Fetches all the variants of @keys, on connections that no ticket waits for. A failure does not
 * make the remote skipped, and its reply has what did arrive. Returns false if it is skipped. */
bool remote_fetch_ahead(uint32_t uid, const struct remote_key *keys, size_t count,
                        const struct identities *toolchains, struct remote_errand *errand);

/* The state of the remote, for `jitcctl doctor`. Returns false if there is none. */
bool remote_finding(uint64_t lost_uploads, struct arena *arena, struct finding *ret_finding);
