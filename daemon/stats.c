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

struct flush {
    struct disk_task task;
    struct buffer items; /* of struct store_change, or of struct counter */
};

#define BUCKETS(prefix)                                                                            \
    { prefix ".le_100",     prefix ".le_1000",     prefix ".le_10000",     prefix ".le_100000",    \
      prefix ".le_1000000", prefix ".le_10000000", prefix ".le_100000000", prefix ".le_inf" }

static const char *const hit_buckets[] = BUCKETS("hit_latency");
static const char *const miss_buckets[] = BUCKETS("miss_latency");

static unsigned readers;

static size_t bucket_of(uint64_t latency_us)
{
    size_t bucket = 0;
    for (uint64_t bound = 100; latency_us > bound && bucket < COUNT_OF(hit_buckets) - 1;
         bound *= 10)
        bucket++;
    return bucket;
}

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

    struct stats_count *count;
    HASH_FIND(hh, user->counts, label, size, count);
    if (!count && HASH_COUNT(user->counts) == MAX_COUNTS_PER_USER)
        return;
    if (!count) {
        count = must_allocate(sizeof(*count) + size);
        memcpy(count->label, label, size);
        HASH_ADD(hh, user->counts, label, size, count);
    }
    count->unsaved += MIN(amount, INT64_MAX / 1024);
}

void stats_touch(struct user *user, const struct digest *key, uint64_t hits)
{
    struct stats_touch *touched;
    HASH_FIND(hh, user->touches, key, sizeof(*key), touched);
    if (!touched) {
        touched = NEW(struct stats_touch);
        touched->key = *key;
        HASH_ADD(hh, user->touches, key, sizeof(*key), touched);
    }
    touched->hits += hits;
}

void stats_hits(struct user *user, const char *target, const struct digest *key,
                enum hit_source source, uint64_t count, uint64_t compile_us, uint64_t latency_us)
{
    static const char *const sources[] = {
        "hit.memory", "hit.disk", "hit.shared", "hit.bundle", "hit.remote",
    };

    stats_count(user, target, "hits", count);
    stats_count(user, target, sources[source], count);
    stats_count(user, target, "saved_us", count * (compile_us - MIN(compile_us, latency_us)));
    stats_count(user, target, hit_buckets[bucket_of(latency_us)], count);
    stats_count(user, target, "hit_latency.sum_us", count * latency_us);
    stats_touch(user, key, count);
}

void stats_miss(struct user *user, const char *target, uint64_t latency_us)
{
    stats_count(user, target, "misses", 1);
    stats_count(user, target, miss_buckets[bucket_of(latency_us)], 1);
    stats_count(user, target, "miss_latency.sum_us", latency_us);
}

static void flush_free(struct disk_task *task)
{
    struct flush *flush = CONTAINER_OF(task, struct flush, task);
    buffer_free(&flush->items);
    free(flush);
}

void stats_flush_touches(void)
{
    FOR_EACH_USER (user) {
        if (!user->touches)
            continue;
        struct flush *flush = NEW(struct flush);
        struct stats_touch *touched = user->touches;
        HASH_CLEAR(hh, user->touches);
        while (touched) {
            CLEANUP(freep) struct stats_touch *taken = touched;
            touched = touched->hh.next;
            struct store_change change = {
                .type = STORE_TOUCH,
                .entry = { .uid = user->uid, .key = taken->key, .hits = taken->hits },
            };
            buffer_add(&flush->items, &change, sizeof(change));
        }
        flush->task = (struct disk_task){
            .done = flush_free,
            .changes = (void *)flush->items.data,
            .change_count = flush->items.size / sizeof(struct store_change),
        };
        disk_write(&flush->task);
    }
}

static void gather(uint32_t uid, bool take, struct buffer *counters)
{
    FOR_EACH_USER (user) {
        for (struct stats_count *count = user->counts; count; count = count->hh.next) {
            if (count->unsaved == 0 || !user_matches(user, uid))
                continue;
            const char *name = count->label + strlen(count->label) + 1;
            struct counter counter = { user->uid, count->label, name, count->unsaved };
            buffer_add(counters, &counter, sizeof(counter));
            if (take)
                count->unsaved = 0;
        }
    }
}

void stats_begin_reading(void)
{
    readers++;
}

void stats_finish_reading(uint32_t uid, struct buffer *counters)
{
    readers--;
    gather(uid, false, counters);
}

static void save_counters(struct disk_task *task)
{
    const struct buffer *items = &CONTAINER_OF(task, struct flush, task)->items;
    struct counter_list list = { (void *)items->data, items->size / sizeof(struct counter) };
    store_add_counters(the_store, &list);
}

void stats_flush(void)
{
    stats_flush_touches();
    if (readers > 0)
        return;

    struct flush *flush = NEW(struct flush);
    flush->task = (struct disk_task){ .work = save_counters, .done = flush_free };
    gather(UID_ALL, true, &flush->items);
    if (flush->items.size > 0)
        disk_write(&flush->task);
    else
        flush_free(&flush->task);
}
