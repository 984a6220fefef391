#include "daemon/remote/lease_quota.h"

#include "daemon/loop.h"

#include <utlist.h>

/* Of a user who holds a turn. */
static struct rota {
    uint32_t uid;
    size_t held;
    struct turn *waiting;
    struct rota *next;
} *rotas;

static struct rota *rota_of(const struct turn *turn)
{
    struct rota *rota;
    LL_SEARCH_SCALAR(rotas, rota, uid, turn->uid);
    if (!rota) {
        rota = NEW(struct rota);
        rota->uid = turn->uid;
        LL_PREPEND(rotas, rota);
    }
    return rota;
}

bool turn_try(struct turn *turn)
{
    struct rota *rota = rota_of(turn);
    if (turn->state == TURN_NONE && rota->held < turn->limit) {
        rota->held++;
        turn->state = TURN_HELD;
    }
    return turn->state == TURN_HELD;
}

void turn_await(struct turn *turn)
{
    struct rota *rota = rota_of(turn);
    struct turn *before = rota->waiting ? rota->waiting->prev : NULL;
    while (before && before->priority < turn->priority)
        before = before == rota->waiting ? NULL : before->prev;
    DL_APPEND_ELEM(rota->waiting, before, turn);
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

static void pass_on(struct rota *rota)
{
    struct turn *next = rota->waiting;
    if (next) {
        DL_DELETE(rota->waiting, next);
        next->state = TURN_HELD;
        next->on_granted(next);
    } else if (--rota->held == 0) {
        LL_DELETE(rotas, rota);
        free(rota);
    }
}

void turn_end(struct turn *turn)
{
    if (turn->state == TURN_NONE)
        return;
    struct rota *rota = rota_of(turn);
    if (turn->state == TURN_AWAITED)
        DL_DELETE(rota->waiting, turn);
    else
        pass_on(rota);
    turn->state = TURN_NONE;
}
