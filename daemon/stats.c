#include "daemon/stats.h"

#include "daemon/disk.h"
#include "daemon/loop.h"
#include "proto/limits.h"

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

void stats_hits(struct user *user, const char *target, const struct digest *key,
                enum hit_source source, uint64_t count, uint64_t compile_us, uint64_t latency_us)
{
    static const char *const sources[] = {
        COUNTER_HIT "memory", COUNTER_HIT "disk",   COUNTER_HIT "shared",
        COUNTER_HIT "bundle", COUNTER_HIT "remote",
    };

    stats_count(user, target, COUNTER_HITS, count);
    stats_count(user, target, sources[source], count);
    stats_count(user, target, COUNTER_SAVED_US, count * (compile_us - MIN(compile_us, latency_us)));
    count_latency(user, target, &hit_latency, count, latency_us);
    stats_touch(user, key, count);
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
                .entry = { .uid = user->uid, .key = taken->key, .hits = taken->hits },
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
