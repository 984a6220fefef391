/* Times the store alone: store DIRECTORY ENTRIES BINARY_BYTES */
#include "cache/store/store.h"

#include "proto/base/text.h"
#include "tests/unit/sample_entries.h"

#include <stdio.h>

#define BATCH 50
#define LOOKUPS 10000

static void fill(struct store *store, uint64_t entries, size_t size)
{
    for (uint64_t done = 0; done < entries;) {
        CLEANUP(arena_free) struct arena arena = { 0 };
        struct store_change *changes[2048];
        size_t count = 0;
        for (; count < COUNT_OF(changes) && done < entries; count++) {
            changes[count] = ARENA_NEW(&arena, struct store_change, 1);
            changes[count]->entry = sample_entry(&arena, ++done, size);
        }
        store_apply(store, changes, count);
    }
}

/* Returns the microseconds that a lookup takes, or -1 if one misses. */
static double time_lookups(struct store *store, uint64_t entries)
{
    struct digest toolchain = sample_digest(0);
    uint64_t total_us = 0;
    for (uint64_t done = 0; done < LOOKUPS;) {
        CLEANUP(arena_free) struct arena arena = { 0 };
        struct store_query queries[BATCH], *list[BATCH];
        for (size_t i = 0; i < BATCH; i++, done++) {
            struct digest key = sample_digest(1 + done * 7919 % entries);
            queries[i] =
                (struct store_query){ 0, key, { { toolchain }, .count = 1 }, .arena = &arena };
            list[i] = &queries[i];
        }
        uint64_t start = now_us();
        store_find(store, list, BATCH);
        total_us += now_us() - start;
        for (size_t i = 0; i < BATCH; i++)
            if (queries[i].found.count != 1)
                return -1;
    }
    return (double)total_us / LOOKUPS;
}

static uint64_t count_entries(struct store *store)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    struct counter_list list = { 0 };
    store_counters(store, UID_ALL, &arena, &list);
    for (size_t i = 0; i < list.count; i++)
        if (string_equal(list.counters[i].name, "entries"))
            return list.counters[i].value;
    return 0;
}

int main(int argc, char **argv)
{
    uint64_t entries, size;
    struct store *store;
    if (argc != 4 || text_parse_count(argv[2], UINT32_MAX, &entries) < 0 || entries == 0 ||
        text_parse_size(argv[3], &size) < 0)
        return 2;
    struct store_options options = { .directory = argv[1], .max_bytes = 100 * GIB };
    if (store_open(&options, &store) < 0)
        return 1;
    if (count_entries(store) != entries)
        fill(store, entries, size);
    store_close(store);

    uint64_t start = now_us();
    if (store_open(&options, &store) < 0)
        return 1;
    uint64_t opened = now_us();
    bool complete = count_entries(store) == entries;
    uint64_t counted = now_us();
    double lookup_us = time_lookups(store, entries);
    store_close(store);

    printf("store, %s entries of %s: open %llu us, statistics %llu us, lookup %.1f us\n", argv[2],
           argv[3], (unsigned long long)(opened - start), (unsigned long long)(counted - opened),
           lookup_us);
    return !complete || lookup_us < 0;
}
