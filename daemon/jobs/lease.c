#include "daemon/jobs/lease.h"

#include "daemon/loop.h"

#include <utlist.h>

#define TICK_US (50 * US_PER_MS)
#define SUCCESSORS_TRIED 32

struct lease {
    struct user_key id;
    bool is_shared;
    UT_hash_handle hh; /* if it is shared */
    struct lease *prev, *next;

    struct lease_waiter *holder;
    struct lease_waiter *waiters; /* the others */
    uint64_t started_us;
    uint64_t granted_us;
    unsigned given_up;
};

static struct lease *all_leases;
static struct lease *shared_leases;
static uv_timer_t ticker;

static struct lease *find(const struct user_key *id)
{
    struct lease *lease;
    HASH_FIND(hh, shared_leases, id, sizeof(*id), lease);
    return lease;
}

/* Frees @lease, and sends @blob to those who wait. */
static void finish(struct lease *lease, struct outcome *blob)
{
    if (lease->is_shared)
        HASH_DEL(shared_leases, lease);
    DL_DELETE(all_leases, lease);
    if (!all_leases)
        loop_stop_timer(&ticker);

    struct lease_waiter *waiter, *next;
    DL_FOREACH_SAFE (lease->waiters, waiter, next) {
        waiter->lease = NULL;
        waiter->handlers->on_waited(waiter, blob);
    }
    free(lease);
}

static void grant(struct lease *lease, struct lease_waiter *holder)
{
    lease->holder = holder;
    lease->granted_us = now_us();
    holder->handlers->on_granted(holder);
    if (lease->waiters)
        holder->handlers->on_contended(holder);
}

/* There may be thousands of waiters, so only the first few are asked whether they have stalled. */
static void pass_on(struct lease *lease)
{
    struct lease_waiter *heir = lease->waiters;
    for (int i = 0; i < SUCCESSORS_TRIED && heir->next && heir->handlers->is_stalled(heir); i++)
        heir = heir->next;
    DL_DELETE(lease->waiters, heir); /* NOLINT(clang-analyzer-core.NullDereference) */
    grant(lease, heir);
}

void lease_leave(struct lease_waiter *waiter, bool gives_up)
{
    struct lease *lease = MOVE(waiter->lease);
    if (!lease)
        return;

    /* The first holder to give up may not have heard yet that others wait. After the second, the
     * blob is taken to be one that cannot be stored, so the rest must not take turns to fail. */
    if (waiter != lease->holder)
        DL_DELETE(lease->waiters, waiter);
    else if (!lease->waiters || (gives_up && ++lease->given_up == 2))
        finish(lease, NULL);
    else
        pass_on(lease);
}

static void tick(UNUSED uv_timer_t *timer)
{
    struct lease *lease, *next;
    DL_FOREACH_SAFE (all_leases, lease, next) {
        struct lease_waiter *holder = lease->holder;
        if (holder->is_background && !lease->waiters) {
            lease->granted_us = now_us();
        } else if (now_us() - lease->granted_us > holder->limit_us) {
            lease_leave(holder, false);
            holder->handlers->on_ended(holder);
        }
    }
}

void lease_join(struct lease_waiter *waiter, const struct user_key *id, bool is_shared)
{
    struct lease *lease = waiter->lease = is_shared ? find(id) : NULL;
    if (lease) {
        if (!lease->waiters)
            lease->holder->handlers->on_contended(lease->holder);
        DL_APPEND(lease->waiters, waiter);
        return;
    }

    lease = waiter->lease = NEW(struct lease);
    *lease = (struct lease){ .id = *id, .is_shared = is_shared, .started_us = now_us() };
    if (is_shared)
        HASH_ADD(hh, shared_leases, id, sizeof(*id), lease);
    if (!all_leases)
        loop_start_timer(&ticker, tick, TICK_US, TICK_US);
    DL_APPEND(all_leases, lease);
    grant(lease, waiter);
}

void lease_fulfil(const struct user_key *id, struct outcome *blob)
{
    struct lease *lease = find(id);
    if (!lease)
        return;
    struct lease_waiter *holder = lease->holder;
    holder->lease = NULL;
    finish(lease, blob);
    holder->handlers->on_ended(holder);
}

bool lease_exists(const struct user_key *id)
{
    return find(id) != NULL;
}

bool leases_are_idle(void)
{
    return !all_leases;
}

void leases_list(uint32_t uid, size_t limit, running_jobs *list)
{
    for (struct lease *lease = all_leases; lease && list->count < limit; lease = lease->next) {
        if (!user_matches(user_get(lease->id.uid), uid))
            continue;
        uint32_t others;
        struct lease_waiter *waiter;
        DL_COUNT(lease->waiters, waiter, others);
        ARRAY_ADD(list, (struct running_job){ .uid = lease->id.uid,
                                              .key = lease->id.key,
                                              .name = "",
                                              .target = lease->holder->driver,
                                              .state = "leased",
                                              .elapsed_us = now_us() - lease->started_us,
                                              .waiters = 1 + others });
    }
}
