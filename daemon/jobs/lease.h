/* The right to make one blob. One client holds it while its driver compiles, and the others who
 * want that blob wait. It passes to the next when its holder leaves or runs out of time. */
#pragma once

#include "daemon/jobs/outcome.h"

struct lease_waiter;

struct lease_handlers {
    bool (*is_stalled)(const struct lease_waiter *waiter);
    void (*on_granted)(struct lease_waiter *waiter);
    void (*on_contended)(struct lease_waiter *holder); /* someone has begun to wait for it */

    /* After either of these the waiter has left the lease. The first says that the holder's turn
     * is over. The second brings the blob, or NULL if each waiter must make its own. */
    void (*on_ended)(struct lease_waiter *holder);
    void (*on_waited)(struct lease_waiter *waiter, struct outcome *blob);
};

/* Its owner fills in the first four members. */
struct lease_waiter {
    const struct lease_handlers *handlers;
    const char *driver;
    uint64_t limit_us;  /* how long it may hold the lease */
    bool is_background; /* its time runs only while someone waits */

    struct lease *lease; /* NULL unless it holds one or waits for one */
    struct lease_waiter *prev, *next;
};

/* Waits for the lease on @id, or gets it at once. Unless @is_shared, it is a lease of its own that
 * nobody else waits for. */
void lease_join(struct lease_waiter *waiter, const struct user_key *id, bool is_shared);

/* Does nothing if @waiter has no lease. @gives_up says that it could not make the blob. */
void lease_leave(struct lease_waiter *waiter, bool gives_up);

/* Ends the shared lease on @id, if there is one, since @blob has been stored. */
void lease_fulfil(const struct user_key *id, struct outcome *blob);

bool lease_exists(const struct user_key *id);
bool leases_are_idle(void);

/* Adds the leases of @uid, which may be UID_ALL, to @list until that has @limit items. */
void leases_list(uint32_t uid, size_t limit, running_jobs *list);
