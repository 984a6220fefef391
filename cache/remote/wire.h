/* What jitcd and jitc-remote say to each other, in the frames of proto/wire/channel.h.
 *
 * jitcd sends REMOTE_CONFIGURE, and then requests, each answered by a REMOTE_REPLY with its id.
 * jitc-remote only retries: jitcd polls, renews leases, and enforces deadlines by closing the
 * connection, which ends the process wherever it is stuck. */
#pragma once

#include "cache/remote/settings.h"
#include "proto/format/entry.h"

#define REMOTE_FD 3 /* where systemd puts an accepted connection */

/* How long a lease outlives its last renewal. */
#define REMOTE_LEASE_MS 6000

/* The most that is kept for a key, all its variants together. */
#define REMOTE_OBJECT_BYTES (64 * MIB)

enum remote_message {
    REMOTE_CONFIGURE, /* struct remote_settings; no reply */
    REMOTE_PROBE,
    REMOTE_FETCH,   /* if there is nothing new, and a token is given, tries to take the lease */
    REMOTE_PUBLISH, /* then gives the lease up, if a token is given */
    REMOTE_RENEW,
    REMOTE_RELEASE,
    REMOTE_FETCH_AHEAD, /* all for @keys at once, pipelined or in parallel; no lease */
    REMOTE_REPLY,
    REMOTE_PROGRESS, /* an empty remote_reply: the request with this id has advanced */
};

struct remote_key {
    struct digest key;
    bool personal;
};

struct remote_request {
    uint64_t timeout_us; /* how long jitcd waits for the reply, from now or any progress */
    uint32_t uid;
    struct digest key;
    bool personal;    /* a client supplied it, so it stays out of a group's namespace */
    uint64_t token;   /* names the holder of a lease */
    uint64_t awaited; /* a holder; while it has the lease, a fetch reads nothing else */

    const struct digest *toolchains;
    size_t toolchain_count;
    bool any_toolchain;
    const struct digest *seen; /* variants that are not wanted again */
    size_t seen_count;

    struct entry entry; /* to publish */
    bool displaces;     /* it takes the place of all the key's variants, not only of its own */
    bool if_missing;    /* it does not even take the place of its own */

    const struct remote_key *keys; /* to fetch ahead */
    size_t key_count;
};

struct remote_reply {
    const char *failure; /* the remote cannot be used */
    const char *warning; /* this request did not do all that it should */
    struct entry_list found;
    uint64_t holder;     /* the token that has the lease, or 0 */
    bool is_published;   /* the store has the entry now */
    bool was_there;      /* and had it before, so that @if_missing wrote nothing */
    bool may_pass;       /* or it has not, but may take the entry if that is sent again at once */
    uint64_t downloaded; /* the bytes of the objects that were fetched ahead */
};

extern const struct schema remote_settings_schema;
extern const struct schema remote_request_schema;
extern const struct schema remote_reply_schema;
