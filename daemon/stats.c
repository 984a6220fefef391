#include "daemon/stats.h"

#include "daemon/disk.h"
#include "daemon/loop.h"
#include "proto/limits.h"

#include <stdio.h>
#include <sys/param.h>

/* Clients choose some of the names, and must not be able to fill the store with them. */
#define MAX_COUNTS_PER_USER 4096

struct stats_count {
    UT_hash_handle hh;
    uint64_t unsaved;
    char label[]; /* the target, a NUL, the name, a NUL */
};

struct stats_touch {
    UT_hash_handle hh;
    struct digest key;
    uint64_t hits;
};

struct user_stats {
    struct stats_count *counts;
    struct stats_touch *touches;
};
DEFINE_PER_USER(struct user_stats, stats_of)

struct flush {
    struct disk_task task;
    store_changes touches;
    counter_array counters;
};

struct hit {
    struct user *user;
    struct digest key;
    enum hit_source source;
    uint64_t saved_us;
};

static const char *const source_counters[] = {
    COUNTER_HIT "memory", COUNTER_HIT "disk",   COUNTER_HIT "shared",
    COUNTER_HIT "bundle", COUNTER_HIT "remote",
};

/* A client that takes back a hit does not know where it came from, so the latest ones are kept. */
#define RECENT_HITS 1024
static struct hit recent_hits[RECENT_HITS];
static size_t hits_answered;

static unsigned readers;

static char *add_label(char *end, const char *text)
{
    end = mempcpy(end, text, strnlen(text, LIMIT_LABEL_BYTES));
    *end = '\0';
    return end + 1;
}

void stats_count(struct user *user, const char *target, const char *name, uint64_t amount)
{
    if (amount == 0)
        return;
    char label[2 * (LIMIT_LABEL_BYTES + 1)];
    size_t size = (size_t)(add_label(add_label(label, target), name) - label);

    struct user_stats *stats = stats_of(user);
    struct stats_count *count;
    HASH_FIND(hh, stats->counts, label, size, count);
    if (!count && HASH_COUNT(stats->counts) == MAX_COUNTS_PER_USER)
        return;
    if (!count) {
        count = must_allocate(sizeof(*count) + size);
        memcpy(count->label, label, size);
        HASH_ADD(hh, stats->counts, label, size, count);
    }
    count->unsaved += MIN(amount, INT64_MAX / 1024);
}

void stats_count_under(struct user *user, const char *target, const char *prefix, const char *name)
{
    char whole[LIMIT_LABEL_BYTES + 1];
    snprintf(whole, sizeof(whole), "%s%s", prefix, name);
    stats_count(user, target, whole, 1);
}

void stats_touch(struct user *user, const struct digest *key, uint64_t hits)
{
    struct user_stats *stats = stats_of(user);
    struct stats_touch *touched;
    HASH_FIND(hh, stats->touches, key, sizeof(*key), touched);
    if (!touched) {
        touched = NEW(struct stats_touch);
        touched->key = *key;
        HASH_ADD(hh, stats->touches, key, sizeof(*key), touched);
    }
    touched->hits += hits;
}

static void count_latency(struct user *user, const char *target, const struct histogram *histogram,
                          uint64_t count, uint64_t latency_us)
{
    size_t bucket = 0;
    while (latency_us > histogram->buckets[bucket].limit_us)
        bucket++;
    stats_count(user, target, histogram->buckets[bucket].name, count);
    stats_count(user, target, histogram->sum, count * latency_us);
}

static void count_hits(const struct hit *hit, const char *target, uint64_t count,
                       uint64_t latency_us)
{
    stats_count(hit->user, target, COUNTER_HITS, count);
    stats_count(hit->user, target, source_counters[hit->source], count);
    stats_count(hit->user, target, COUNTER_SAVED_US, count * hit->saved_us);
    count_latency(hit->user, target, &hit_latency, count, latency_us);
    stats_touch(hit->user, &hit->key, count);
}

void stats_hit(struct user *user, const char *target, const struct digest *key,
               enum hit_source source, uint64_t compile_us, uint64_t latency_us)
{
    struct hit *hit = &recent_hits[hits_answered++ % RECENT_HITS];
    *hit = (struct hit){ user, *key, source, compile_us - MIN(compile_us, latency_us) };
    count_hits(hit, target, 1, latency_us);
}

void stats_mapped_hits(struct user *user, const char *target, const struct digest *key,
                       uint64_t count, uint64_t compile_us)
{
    count_hits(&(struct hit){ user, *key, HIT_MEMORY, compile_us }, target, count, 0);
}

/* Returns the hit that @unused is about. One that is no longer recent counts as from memory. */
static struct hit take_hit(struct user *user, const struct unused_message *unused)
{
    for (size_t age = 1; age <= RECENT_HITS && !unused->was_mapped; age++) {
        struct hit *recent = &recent_hits[(hits_answered - age) % RECENT_HITS];
        if (recent->user == user && digest_equal(&recent->key, &unused->key))
            return (struct hit){ MOVE(recent->user), recent->key, recent->source,
                                 recent->saved_us };
    }
    return (struct hit){ user, unused->key, HIT_MEMORY, unused->saved_us };
}

void stats_retract(struct user *user, const struct unused_message *unused)
{
    const char *target = unused->target;
    struct hit hit = take_hit(user, unused);
    stats_count(user, target, COUNTER_RETRACTED COUNTER_HITS, 1);
    stats_count(user, target, COUNTER_RETRACTED COUNTER_SAVED_US, hit.saved_us);
    stats_count_under(user, target, COUNTER_RETRACTED, source_counters[hit.source]);
    if (*unused->reason)
        stats_count_under(user, target, COUNTER_UNUSED, unused->reason);
    if (!unused->asks_again) {
        stats_miss(user, target, 0);
        stats_count(user, target, COUNTER_MISS "unused", 1);
    }
}

void stats_miss(struct user *user, const char *target, uint64_t latency_us)
{
    stats_count(user, target, COUNTER_MISSES, 1);
    count_latency(user, target, &miss_latency, 1, latency_us);
}

static void flush_free(struct disk_task *task)
{
    struct flush *flush = CONTAINER_OF(task, struct flush, task);
    array_free(&flush->touches);
    array_free(&flush->counters);
    free(flush);
}

void stats_flush_touches(void)
{
    FOR_EACH_USER (user) {
        struct user_stats *stats = stats_of(user);
        if (!stats->touches)
            continue;
        struct flush *flush = NEW(struct flush);
        struct stats_touch *touched = stats->touches;
        HASH_CLEAR(hh, stats->touches);
        while (touched) {
            CLEANUP(freep) struct stats_touch *taken = touched;
            touched = touched->hh.next;
            struct store_change change = {
                .type = STORE_TOUCH,
                .entry = { .uid = user->uid, .key = taken->key },
                .uses = taken->hits,
            };
            ARRAY_ADD(&flush->touches, change);
        }
        flush->task = (struct disk_task){
            .done = flush_free,
            .changes = flush->touches.items,
            .change_count = flush->touches.count,
        };
        disk_write(&flush->task);
    }
}

static void gather(uint32_t uid, bool take, counter_array *counters)
{
    FOR_EACH_USER (user) {
        for (struct stats_count *count = stats_of(user)->counts; count; count = count->hh.next) {
            if (count->unsaved == 0 || !user_matches(user, uid))
                continue;
            const char *name = count->label + strlen(count->label) + 1;
            struct counter counter = { user->uid, count->label, name, count->unsaved };
            ARRAY_ADD(counters, counter);
            if (take)
                count->unsaved = 0;
        }
    }
}

void stats_begin_reading(void)
{
    readers++;
}

void stats_finish_reading(uint32_t uid, counter_array *counters)
{
    readers--;
    gather(uid, false, counters);
}

static void save_counters(struct disk_task *task)
{
    const counter_array *counters = &CONTAINER_OF(task, struct flush, task)->counters;
    store_add_counters(the_store, &(struct counter_list){ counters->items, counters->count });
}

void stats_flush(void)
{
    stats_flush_touches();
    if (readers > 0)
        return;

    struct flush *flush = NEW(struct flush);
    flush->task = (struct disk_task){ .work = save_counters, .done = flush_free };
    gather(UID_ALL, true, &flush->counters);
    if (flush->counters.count > 0)
        disk_write(&flush->task);
    else
        flush_free(&flush->task);
}
