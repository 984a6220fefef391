/* A guess is first sifted: the store is asked whether it has the key, without reading the result.
 * If not, it goes into a batch, which looks its keys up as a request does, for the sake of bundles
 * and removals, and fetches those that are still missing in one call. */
#include "daemon/lookup/read_ahead.h"

#include "daemon/config.h"
#include "daemon/disk.h"
#include "daemon/jobs/toolchain.h"
#include "daemon/lookup/write_behind.h"
#include "daemon/loop.h"

#include <sys/param.h>
#include <utlist.h>

#define SIFTED_AT_ONCE 256
/* A guess counts for at least this much, so that the bound limits requests too. */
#define LEAST_COST (64 * KIB)
/* Guesses must not push out much of a small store. */
#define STORE_SHARE 8

/* Whoever joins a batch waits for all of it. No object in one may be larger than this either. */
#define BATCH_BYTES (REMOTE_OBJECT_BYTES / REMOTE_AHEAD_KEYS)
/* This much may be under way; but little while a request's own fetch needs the link. */
#define IN_FLIGHT_BYTES (32 * MIB)
#define YIELDING_BYTES BATCH_BYTES
#define YIELD_US (10 * US_PER_MS)

struct guess {
    struct listed_key listed;
    UT_hash_handle hh;
    bool is_missing; /* from the store, when it was sifted */
    bool is_claimed;
    bool is_fetched; /* and has had no hit yet */
    uint64_t cost;   /* its part of @unclaimed_bytes */
};

struct read_ahead {
    struct user *user;
    unsigned references;
    bool is_stopped;
    struct guess *guesses;
    struct guess *last_sifted, *last_taken; /* NULL before the first */
    bool is_sifting;
    uint64_t unclaimed_bytes;
    struct waiter for_toolchain;
    struct read_ahead *prev, *next;
};

struct sifting {
    struct disk_task task;
    struct read_ahead *ahead;
    struct identities toolchains;
    size_t count;
    struct guess *guesses[SIFTED_AT_ONCE];
    bool is_stored[SIFTED_AT_ONCE];
};

struct batch {
    struct remote_errand errand;
    struct read_ahead *ahead;
    uint64_t bytes;
    size_t lookups; /* those that are under way */
    size_t count;
    struct slot {
        struct waiter waiter;
        struct batch *batch;
        struct guess *guess;
        struct key_state *state; /* NULL if it is not to be fetched after all */
    } slots[REMOTE_AHEAD_KEYS];
};

static struct read_ahead *running; /* they take turns */
static size_t batch_count;
static uint64_t in_flight_bytes;
static uv_timer_t yield_timer;

static void pump(struct deferred *deferred);
static struct deferred pumping = { .run = pump };

static void on_toolchain(UNUSED struct waiter *waiter)
{
    loop_defer(&pumping);
}

struct read_ahead *read_ahead_new(struct user *user)
{
    struct read_ahead *ahead = NEW(struct read_ahead);
    *ahead =
        (struct read_ahead){ .user = user, .references = 1, .for_toolchain.resume = on_toolchain };
    DL_APPEND(running, ahead);
    return ahead;
}

static void stop(struct read_ahead *ahead)
{
    if (!ahead->is_stopped)
        DL_DELETE(running, ahead);
    ahead->is_stopped = true;
    waiter_move(&ahead->for_toolchain, NULL);
}

static void unref(struct read_ahead *ahead)
{
    if (--ahead->references > 0)
        return;
    struct guess *guess = ahead->guesses;
    HASH_CLEAR(hh, ahead->guesses);
    while (guess) {
        CLEANUP(freep) struct guess *taken = guess;
        guess = guess->hh.next;
    }
    free(ahead);
}

void read_ahead_end(struct read_ahead *ahead)
{
    stop(ahead);
    unref(ahead);
}

static struct guess *find(const struct read_ahead *ahead, const struct digest *key)
{
    struct guess *guess;
    HASH_FIND(hh, ahead->guesses, key, sizeof(*key), guess);
    return guess;
}

static struct guess *after(const struct read_ahead *ahead, const struct guess *guess)
{
    return guess ? guess->hh.next : ahead->guesses;
}

static void set_cost(struct read_ahead *ahead, struct guess *guess, uint64_t cost)
{
    ahead->unclaimed_bytes -= guess->cost;
    guess->cost = guess->is_claimed ? 0 : cost;
    ahead->unclaimed_bytes += guess->cost;
}

void read_ahead_add(struct read_ahead *ahead, key_list list, key_list asked)
{
    FOR_EACH_LISTED(item, list)
    {
        if (find(ahead, &item->listed.key))
            continue;
        struct guess *guess = NEW(struct guess);
        guess->listed = item->listed;
        guess->is_claimed = key_list_find(asked, &item->listed.key);
        HASH_ADD(hh, ahead->guesses, listed.key, sizeof(struct digest), guess);
    }
    loop_defer(&pumping);
}

void read_ahead_claim(struct read_ahead *ahead, const struct digest *key)
{
    struct guess *guess = find(ahead, key);
    if (!guess || guess->is_claimed)
        return;
    guess->is_claimed = true;
    set_cost(ahead, guess, 0);
    loop_defer(&pumping);
}

bool read_ahead_use(struct read_ahead *ahead, const struct digest *key)
{
    struct guess *guess = find(ahead, key);
    loop_defer(&pumping); /* The link is free until the program's next request. */
    if (!guess || !guess->is_fetched)
        return false;
    guess->is_fetched = false;
    return true;
}

static void sift(struct disk_task *task)
{
    struct sifting *sifting = CONTAINER_OF(task, struct sifting, task);
    for (size_t i = 0; i < sifting->count; i++) {
        CLEANUP(arena_free) struct arena arena = { 0 };
        struct digest_text key = digest_format(&sifting->guesses[i]->listed.key);
        struct entry_filter filter = { .uid = task->uid, .key_prefix = key.text };
        struct entry_list stored = { 0 };
        store_list(the_store, &filter, DETAIL_SUMMARY, &arena, &stored);
        for (size_t e = 0; e < stored.count; e++)
            sifting->is_stored[i] |=
                identities_accept(&sifting->toolchains, &stored.entries[e].toolchain);
    }
}

static void on_sifted(struct disk_task *task)
{
    CLEANUP(freep) struct sifting *sifting = CONTAINER_OF(task, struct sifting, task);
    struct read_ahead *ahead = sifting->ahead;
    for (size_t i = 0; i < sifting->count; i++) {
        ahead->last_sifted = sifting->guesses[i];
        ahead->last_sifted->is_missing = !sifting->is_stored[i];
    }
    ahead->is_sifting = false;
    unref(ahead);
    loop_defer(&pumping);
}

/* Which compiled entries are of use is not known until a worker has said what is installed. */
static void start_sifting(struct read_ahead *ahead)
{
    if (ahead->is_sifting || ahead->last_taken != ahead->last_sifted ||
        !after(ahead, ahead->last_sifted))
        return;
    CLEANUP(freep) struct sifting *sifting = NEW(struct sifting);
    for (struct guess *guess = after(ahead, ahead->last_sifted);
         guess && sifting->count < SIFTED_AT_ONCE &&
         (guess->listed.is_blob || !toolchain_await(&ahead->for_toolchain));
         guess = guess->hh.next)
        sifting->guesses[sifting->count++] = guess;
    if (sifting->count == 0)
        return;

    sifting->task = (struct disk_task){ .work = sift, .done = on_sifted, .uid = ahead->user->uid };
    sifting->ahead = ahead;
    sifting->toolchains = toolchain_identities();
    ahead->is_sifting = true;
    ahead->references++;
    disk_administer(&MOVE(sifting)->task);
}

/* A blob that was put here in the meantime is newer than the remote's. */
static bool lacks(const struct key_state *state)
{
    return state->known_count == 0 && !state->removed;
}

/* Returns the size of the results that @found has for the key of @slot. */
static uint64_t keep(struct slot *slot, const struct entry_list *found)
{
    struct key_state *state = slot->state;
    bool is_wanted = lacks(state);
    uint64_t bytes = 0;
    for (const struct entry *entry = found->entries; entry < found->entries + found->count;
         entry++) {
        if (!digest_equal(&entry->key, &state->id.key))
            continue;
        bytes += entry->record.size;
        if (!is_wanted || !sharing_may_take(entry->kind == ENTRY_BLOB, entry->target) ||
            !write_behind_add_remote(state, entry, true))
            continue;
        stats_count(state->user, entry->target, COUNTER_READ_AHEAD, !slot->guess->is_fetched);
        stats_count(state->user, entry->target, COUNTER_READ_AHEAD_BYTES, entry->record.size);
        slot->guess->is_fetched = true;
    }
    return bytes;
}

static void end_batch(struct batch *batch, const struct remote_reply *reply)
{
    struct read_ahead *ahead = batch->ahead;
    uint64_t counted = 0;
    for (struct slot *slot = batch->slots; slot < batch->slots + batch->count; slot++) {
        if (!slot->state)
            continue;
        uint64_t cost = MAX(reply ? keep(slot, &reply->found) : 0, LEAST_COST);
        counted += cost;
        set_cost(ahead, slot->guess, cost);
        sharing_end_read_ahead(&slot->state->sharing);
        key_state_unref(slot->state);
    }
    /* Objects also hold the variants of other toolchains, which no request will claim. */
    if (reply && reply->downloaded > counted)
        ahead->unclaimed_bytes += reply->downloaded - counted;
    batch_count--;
    in_flight_bytes -= batch->bytes;
    unref(ahead);
    free(batch);
    loop_defer(&pumping);
}

static void on_fetched(struct remote_errand *errand, const struct remote_reply *reply)
{
    struct batch *batch = CONTAINER_OF(errand, struct batch, errand);
    if (!reply || *reply->failure)
        stop(batch->ahead);
    end_batch(batch, reply);
}

static void fetch(struct batch *batch)
{
    struct read_ahead *ahead = batch->ahead;
    struct remote_key keys[REMOTE_AHEAD_KEYS];
    size_t count = 0;
    for (struct slot *slot = batch->slots; slot < batch->slots + batch->count; slot++) {
        struct key_state *state = slot->state;
        if (!ahead->is_stopped && lacks(state) &&
            sharing_begin_read_ahead(&state->sharing, &state->id)) {
            keys[count++] = (struct remote_key){ state->id.key, slot->guess->listed.is_blob };
        } else {
            set_cost(ahead, slot->guess, 0);
            key_state_unref(MOVE(slot->state));
        }
    }
    struct identities toolchains = toolchain_identities();
    if (count == 0)
        end_batch(batch, NULL);
    else if (!remote_fetch_ahead(ahead->user->uid, keys, count, &toolchains, &batch->errand))
        on_fetched(&batch->errand, NULL);
}

/* A change of toolchain, as when the daemon starts, makes it forget what it has looked up. */
static void look_up(struct batch *batch)
{
    for (struct slot *slot = batch->slots; slot < batch->slots + batch->count; slot++) {
        if (!slot->state->looked_up) {
            batch->lookups++;
            key_state_look_up(slot->state, &slot->waiter);
        }
    }
    if (batch->lookups == 0)
        fetch(batch);
}

static void on_looked_up(struct waiter *waiter)
{
    struct batch *batch = CONTAINER_OF(waiter, struct slot, waiter)->batch;
    if (--batch->lookups == 0)
        look_up(batch);
}

static void on_yielded(UNUSED uv_timer_t *timer)
{
    loop_defer(&pumping);
}

static bool link_has_room(uint64_t bytes)
{
    if (!remote_is_fetching())
        return in_flight_bytes == 0 || in_flight_bytes + bytes <= IN_FLIGHT_BYTES;
    bool has_room = in_flight_bytes + bytes <= YIELDING_BYTES;
    if (!has_room)
        loop_start_timer(&yield_timer, on_yielded, YIELD_US, 0);
    return has_room;
}

/* Returns the next guess that is to be fetched, if there is room for it now and in @batch. */
static struct guess *take_guess(struct read_ahead *ahead, const struct batch *batch)
{
    uint64_t bound = MIN(config.read_ahead_bytes, store_max_bytes(the_store) / STORE_SHARE);
    while (ahead->last_taken != ahead->last_sifted) {
        struct guess *guess = after(ahead, ahead->last_taken);
        uint64_t bytes = guess->listed.bytes, cost = MAX(bytes, LEAST_COST);
        bool is_wanted = guess->is_missing && cost <= bound;
        if (is_wanted && (ahead->unclaimed_bytes + cost > bound || !link_has_room(bytes) ||
                          (batch->count > 0 && batch->bytes + bytes > BATCH_BYTES)))
            break;
        ahead->last_taken = guess;
        if (is_wanted) {
            set_cost(ahead, guess, cost);
            return guess;
        }
    }
    return NULL;
}

static bool start_batch(struct read_ahead *ahead)
{
    if (ahead->last_taken == ahead->last_sifted)
        return false;
    CLEANUP(freep) struct batch *batch = NEW(struct batch);
    for (struct guess *guess;
         batch->count < REMOTE_AHEAD_KEYS && (guess = take_guess(ahead, batch));) {
        batch->slots[batch->count++] = (struct slot){
            .waiter.resume = on_looked_up,
            .batch = batch,
            .guess = guess,
            .state = key_state_get(ahead->user, &guess->listed.key),
        };
        batch->bytes += guess->listed.bytes;
        in_flight_bytes += guess->listed.bytes;
    }
    if (batch->count == 0)
        return false;

    batch->errand.on_done = on_fetched;
    batch->ahead = ahead;
    ahead->references++;
    batch_count++;
    look_up(MOVE(batch));
    return true;
}

/* Starts one batch, for the program that has waited longest. Returns false if none has any. */
static bool start_next(void)
{
    for (struct read_ahead *ahead = running; ahead; ahead = ahead->next) {
        if (user_holds_too_much(ahead->user))
            continue;
        if (!start_batch(ahead)) {
            start_sifting(ahead);
            continue;
        }
        if (!ahead->is_stopped) {
            DL_DELETE(running, ahead);
            DL_APPEND(running, ahead);
        }
        return true;
    }
    return false;
}

static void pump(UNUSED struct deferred *deferred)
{
    while (batch_count < REMOTE_AHEAD_CALLS && start_next())
        continue;
}
