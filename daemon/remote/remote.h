/* The remote tier, as the daemon sees it. The network and the secrets are jitc-remote's.
 *
 * All of this runs on the loop and never blocks, and no call runs a callback before it returns. A
 * remote that fails or is late is skipped until it answers a probe again. */
#pragma once

#include "cache/remote/settings.h"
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

/* No callback follows, though tickets must still be released. What has yet to be published keeps
 * the loop running for up to the timeout. */
void remote_close(void);

struct remote_query {
    uint32_t uid;
    struct digest key;
    bool is_blob;
    bool will_produce; /* if it is missing; then wait for whoever is making it, or take the lease */
    size_t max_leases; /* for this user's compiles; further ones wait for a turn */
    int32_t priority;  /* in that wait */
    struct identities toolchains;
};

/* @found has authentic variants that this ticket has not yielded before, of ORIGIN_REMOTE and with
 * the query's uid; they last until the callback returns. If it is empty, compile here: the ticket
 * holds the lease, if one was to be had. The callback may use or release the ticket. */
typedef void remote_callback(void *context, const struct entry_list *found);

/* Returns NULL, and never calls back, if the remote is being skipped. */
struct remote_ticket *remote_fetch(const struct remote_query *query, remote_callback *callback,
                                   void *context);

/* Asks for more variants, since none of those so far held. The callback runs once more. */
void remote_fetch_again(struct remote_ticket *ticket);

/* Raises the ticket's priority, when a more urgent request comes to wait for the same key. */
void remote_raise(struct remote_ticket *ticket, int32_t priority);

/* Copies @entry, which must have no inputs, to be written behind. If it @displaces, the key's other
 * variants go. If @ticket is not NULL, its lease ends once the entry is there. */
void remote_publish(const struct entry *entry, bool displaces, struct remote_ticket *ticket);

/* Frees @ticket, which may be NULL, at any time: no callback follows, and its lease is given up. */
void remote_release(struct remote_ticket *ticket);

/* How much has yet to be published, or 0 if the remote is being skipped. */
uint64_t remote_upload_bytes(void);

/* The state of the remote, for `jitcctl doctor`. Returns false if there is none. */
bool remote_finding(struct arena *arena, struct finding *ret_finding);
