/* A remote store, whatever its protocol: named objects, and perhaps leases.
 *
 * A link is one connection, made at first use, for one thread at a time. Calls block without a
 * deadline (see wire.h). One that fails returns false, with the reason in the link's @error. */
#pragma once

#include "cache/remote/secrets.h"
#include "proto/base/buffer.h"

struct link {
    const struct remote_settings *settings;
    const struct secrets *secrets;
    void *connection;
    char error[256]; /* never holds a credential */

    /* For the request under way. */
    void (*on_progress)(uint32_t id);
    uint32_t id;
    uint64_t received;

    struct link *next;
};

struct backend {
    /* Leaves @object empty if there is none, or if it is over REMOTE_OBJECT_BYTES. */
    bool (*get)(struct link *link, const char *name, struct buffer *object);
    bool (*put)(struct link *link, const char *name, struct span object);
    /* Puts off the object's expiry. NULL for a store without one. */
    bool (*refresh)(struct link *link, const char *name);

    /* The rest are NULL for a store without leases. A holder of 0 is none. */
    bool (*holder)(struct link *link, const char *name, uint64_t *ret_holder);
    /* Takes or renews the lease unless another token has it, and says which has it then. */
    bool (*claim)(struct link *link, const char *name, uint64_t token, uint64_t *ret_holder);
    /* A renewal never takes the lease, so one that arrives after the release does no harm. */
    bool (*renew)(struct link *link, const char *name, uint64_t token);
    bool (*release)(struct link *link, const char *name, uint64_t token);
};

extern const struct backend redis_backend;
extern const struct backend http_backend; /* S3 too */

/* Sets the link's error, and returns false. */
PRINTF_LIKE(2) bool link_fail(struct link *link, const char *format, ...);

/* Counts bytes as they arrive, and reports progress now and then. */
void link_receive(struct link *link, size_t bytes);
