#include "daemon/jobs/scheduler.h"

#include "daemon/config.h"
#include "daemon/loop.h"

#include <sys/param.h>
#include <utlist.h>

struct share {
    ARRAY(struct claim *) queue; /* a binary heap: the highest priority first, then the oldest */
    uint64_t slots;
    uint64_t workers;
    uint64_t last_turn;
};
DEFINE_PER_USER(struct share, share_of)

static struct claim *running;
static uint64_t workers_taken;
static uint64_t slots_taken;
static uint64_t queued;
static uint64_t last_turn;

static bool goes_before(const struct claim *a, const struct claim *b)
{
    return a->priority != b->priority ? a->priority > b->priority : a->number < b->number;
}

static void put(struct claim **heap, size_t place, struct claim *claim)
{
    heap[place] = claim;
    claim->place = place;
}

/* Puts @claim where it belongs in the queue, starting from the free @place. */
static void settle(struct share *share, size_t place, struct claim *claim)
{
    struct claim **heap = share->queue.items;
    for (; place > 0 && goes_before(claim, heap[(place - 1) / 2]); place = (place - 1) / 2)
        put(heap, place, heap[(place - 1) / 2]);

    for (size_t child; (child = 2 * place + 1) < share->queue.count; place = child) {
        if (child + 1 < share->queue.count && goes_before(heap[child + 1], heap[child]))
            child++;
        if (!goes_before(heap[child], claim))
            break;
        put(heap, place, heap[child]);
    }
    put(heap, place, claim);
}

void scheduler_add(struct claim *claim)
{
    struct share *share = share_of(claim->user);
    MUST_ADD(&share->queue, claim);
    settle(share, share->queue.count - 1, claim);
    claim->state = CLAIM_QUEUED;
    queued++;
}

void scheduler_raise(struct claim *claim, int32_t priority)
{
    claim->priority = MAX(claim->priority, priority);
    if (claim->state == CLAIM_QUEUED)
        settle(share_of(claim->user), claim->place, claim);
}

void scheduler_set_slot(struct claim *claim, bool holds_slot)
{
    if (claim->holds_slot == holds_slot || claim->is_background)
        return;
    claim->holds_slot = holds_slot;
    share_of(claim->user)->slots += holds_slot ? 1 : -1;
    slots_taken += holds_slot ? 1 : -1;
}

void scheduler_remove(struct claim *claim)
{
    struct share *share = share_of(claim->user);
    if (claim->state == CLAIM_QUEUED) {
        struct claim *last = share->queue.items[--share->queue.count];
        if (last != claim)
            settle(share, claim->place, last);
        queued--;
    } else if (claim->state == CLAIM_RUNNING) {
        scheduler_set_slot(claim, false);
        DL_DELETE(running, claim);
        share->workers--;
        workers_taken--;
    }
    claim->state = CLAIM_NONE;
}

void scheduler_start(struct claim *claim)
{
    scheduler_remove(claim);
    claim->state = CLAIM_RUNNING;
    DL_APPEND(running, claim);
    share_of(claim->user)->last_turn = ++last_turn;
    share_of(claim->user)->workers++;
    workers_taken++;
    scheduler_set_slot(claim, true);
}

struct claim *scheduler_next(void)
{
    const struct share *best = NULL;
    uint64_t active = 0;
    FOR_EACH_USER (user) {
        const struct share *share = share_of(user);
        active += share->queue.count > 0 || share->slots > 0;
        if (share->queue.count > 0 &&
            (!best || share->slots < best->slots ||
             (share->slots == best->slots && share->last_turn < best->last_turn)))
            best = share;
    }
    if (!best || (slots_taken >= config.workers && best->slots >= MAX(1, config.workers / active)))
        return NULL;
    return best->queue.items[0];
}

bool scheduler_has_worker(void)
{
    return workers_taken < config_max_workers();
}

struct claim *scheduler_choose_victim(const struct claim *claim,
                                      bool (*is_stalled)(const struct claim *running))
{
    struct claim *victim = NULL;
    uint64_t most = share_of(claim->user)->workers + 1;
    for (struct claim *other = running; other && !claim->is_background; other = other->next) {
        if (other->is_background || is_stalled(other))
            return other;
        uint64_t count = share_of(other->user)->workers;
        if (count > most || (victim && count == most && other->number > victim->number)) {
            most = count;
            victim = other;
        }
    }
    return victim;
}

uint32_t scheduler_threads_for(const struct claim *claim)
{
    uint64_t busy = slots_taken + queued;
    return claim->is_background || busy >= config.workers ? 1
                                                          : (uint32_t)(config.workers - busy + 1);
}
