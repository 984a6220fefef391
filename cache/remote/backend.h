/* A remote store, whatever its protocol: named objects, and leases on them.
 *
 * A link is one request's way to the store, for one thread. Calls block, and try again after a
 * passing fault while there is time; only jitcd ends one that hangs (see wire.h). One that fails
 * returns false, with the reason in the link's @error. */
#pragma once

#include "cache/remote/secrets.h"
#include "proto/base/buffer.h"

struct link {
    const struct remote_settings *settings;
    const struct secrets *secrets;
    void (*on_progress)(uint32_t id); /* any thread may call it */
    uint32_t id;
    uint64_t timeout_us;
    uint64_t deadline; /* jitcd's, as near as can be known here */
    uint64_t received;

    char error[256];         /* never holds a credential */
    bool is_passing;         /* the same call may well succeed in a moment */
    uint64_t retry_after_us; /* how long the store has asked to be left alone */
};

/* Each of these may reach the store twice, since an answer can be lost. */
struct backend {
    /* Leaves @object empty if there is none, or if it is over REMOTE_OBJECT_BYTES. */
    bool (*get)(struct link *link, const char *name, struct buffer *object);
    /* The same for @count objects, all asked for at once, and each of at most @limit bytes. */
    bool (*get_many)(struct link *link, const char *const *names, size_t count, size_t limit,
                     struct buffer *objects);
    bool (*put)(struct link *link, const char *name, struct span object);
    /* Puts off the object's expiry, and waits for no answer. NULL for a store without one. */
    void (*refresh)(struct link *link, const char *name);

    /* A holder of 0 is none, which is all that a store without leases ever has. */
    bool (*holder)(struct link *link, const char *name, uint64_t *ret_holder);
    /* Takes or renews the lease unless another token has it, and says which has it then. */
    bool (*claim)(struct link *link, const char *name, uint64_t token, uint64_t *ret_holder);
    /* A renewal never takes the lease, so one that arrives after the release does no harm. */
    bool (*renew)(struct link *link, const char *name, uint64_t token);
    bool (*release)(struct link *link, const char *name, uint64_t token);
};

extern const struct backend redis_backend;
extern const struct backend http_backend; /* S3 too */

struct lease_name {
    char text[128];
};

/* The name of the lease on the object @name. */
struct lease_name lease_name_of(const char *name);

/* Sets the link's error, as one that is not passing, and returns false. */
PRINTF_LIKE(2) bool link_fail(struct link *link, const char *format, ...);

/* Call this when try number @tries, from 1, has failed. Returns true after a pause, or false at
 * once if the fault is not passing or there is no time for another try. */
bool link_pause(struct link *link, unsigned tries);

/* Notes that the request has advanced. If much of its time has gone, it gets a new timeout. */
void link_advance(struct link *link);

/* Counts bytes as they arrive, and reports progress now and then. */
void link_receive(struct link *link, size_t bytes);

/* Runs @job for each index below @count, on many threads, each with a copy of @link. Returns false,
 * and starts no more of them, once one has failed. */
typedef bool link_job(struct link *link, void *context, size_t index);
bool link_in_parallel(struct link *link, size_t count, link_job *job, void *context);
