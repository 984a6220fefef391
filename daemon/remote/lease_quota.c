#include "daemon/remote/lease_quota.h"

#include "daemon/loop.h"

#include <utlist.h>

/* A user has one of these while holding any turn. */
static struct lease_quota {
    uint32_t uid;
    size_t held;
    struct turn *waiting;
    struct lease_quota *next;
} *quotas;

static struct lease_quota *quota_of(const struct turn *turn)
{
    struct lease_quota *quota;
    LL_SEARCH_SCALAR(quotas, quota, uid, turn->uid);
    if (!quota) {
        quota = NEW(struct lease_quota);
        quota->uid = turn->uid;
        LL_PREPEND(quotas, quota);
    }
    return quota;
}

bool turn_try(struct turn *turn)
{
    struct lease_quota *quota = quota_of(turn);
    if (turn->state == TURN_NONE && quota->held < turn->limit) {
        quota->held++;
        turn->state = TURN_HELD;
    }
    return turn->state == TURN_HELD;
}

void turn_await(struct turn *turn)
{
    struct lease_quota *quota = quota_of(turn);
    struct turn *before = quota->waiting ? quota->waiting->prev : NULL;
    while (before && before->priority < turn->priority)
        before = before == quota->waiting ? NULL : before->prev;
    DL_APPEND_ELEM(quota->waiting, before, turn);
    turn->state = TURN_AWAITED;
}

void turn_raise(struct turn *turn, int32_t priority)
{
    if (priority <= turn->priority)
        return;
    turn->priority = priority;
    if (turn->state == TURN_AWAITED) {
        turn_end(turn);
        turn_await(turn);
    }
}

static void pass_on(struct lease_quota *quota)
{
    struct turn *next = quota->waiting;
    if (next) {
        DL_DELETE(quota->waiting, next);
        next->state = TURN_HELD;
        next->on_granted(next);
    } else if (--quota->held == 0) {
        LL_DELETE(quotas, quota);
        free(quota);
    }
}

void turn_end(struct turn *turn)
{
    if (turn->state == TURN_NONE)
        return;
    struct lease_quota *quota = quota_of(turn);
    if (turn->state == TURN_AWAITED)
        DL_DELETE(quota->waiting, turn);
    else
        pass_on(quota);
    turn->state = TURN_NONE;
}
