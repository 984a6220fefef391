/* The statistics' counters. Increments that cannot be written wait in memory, and still count. */
#include "proto/wire/counters.h"
#include "cache/store/internal.h"

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

/* Counters need limits, since clients choose their names and none is ever evicted. */
#define COUNTERS_PER_USER 2048
#define MAX_UNSAVED_COUNTERS 16384

struct unsaved_counter {
    struct counter counter;
    UT_hash_handle hh;
    char key[]; /* the uid, then the target and the name, each with its NUL */
};

static int add_to(struct unsaved_counter **table, const struct counter *increment)
{
    const char *target = increment->target ? increment->target : "";
    size_t name_at = sizeof(increment->uid) + strlen(target) + 1;
    size_t key_size = name_at + strlen(increment->name) + 1;
    CLEANUP(freep) struct unsaved_counter *added = calloc(1, sizeof(*added) + key_size);
    if (!added)
        return -ENOMEM;
    memcpy(added->key, &increment->uid, sizeof(increment->uid));
    added->counter = (struct counter){
        .uid = increment->uid,
        .target = strcpy(added->key + sizeof(increment->uid), target),
        .name = strcpy(added->key + name_at, increment->name),
        .value = increment->value,
    };

    struct unsaved_counter *known = NULL;
    HASH_FIND(hh, *table, added->key, key_size, known);
    if (known) {
        known->counter.value += increment->value;
        return 0;
    }
    HASH_ADD_KEYPTR(hh, *table, added->key, key_size, added);
    if (!added->hh.tbl)
        return -ENOMEM;
    added = NULL;
    return 0;
}

static void free_table(struct unsaved_counter **table)
{
    struct unsaved_counter *each = *table;
    HASH_CLEAR(hh, *table);
    while (each) {
        CLEANUP(freep) struct unsaved_counter *done = each;
        each = done->hh.next;
    }
}

static void save_counter(struct sql *sql, const struct counter *counter)
{
    sqlite3_stmt *row =
        SQL_QUERY(sql,
                  "SELECT iif(checksum IS checksum(uid, target, name, value), value, 0)"
                  " FROM counters WHERE uid = ?1 AND target = ?2 AND name = ?3",
                  SQL_INT(counter->uid), SQL_TEXT(counter->target), SQL_TEXT(counter->name));
    bool known = sql_next(sql, row);
    uint64_t value = counter->value + (known ? sql_integer(row, 0) : 0);
    sqlite3_reset(row);
    if (known || SQL_RUN(sql, "SELECT count(*) FROM counters WHERE uid = ?1",
                         SQL_INT(counter->uid)) < COUNTERS_PER_USER)
        SQL_RUN(sql, "REPLACE INTO counters VALUES (?1, ?2, ?3, ?4, checksum(?1, ?2, ?3, ?4))",
                SQL_INT(counter->uid), SQL_TEXT(counter->target), SQL_TEXT(counter->name),
                SQL_INT(value));
}

static void save_counters(struct sql *sql, void *context)
{
    for (const struct unsaved_counter *each = context; each; each = each->hh.next)
        save_counter(sql, &each->counter);
}

int store_add_counters(struct store *store, const struct counter_list *increments)
{
    int r = 0;
    pthread_mutex_lock(&store->counting);
    for (size_t i = 0; i < increments->count && r == 0; i++)
        r = add_to(&store->unsaved_counters, &increments->counters[i]);
    if (store->unsaved_counters &&
        (database_write(store->database, save_counters, store->unsaved_counters) == 0 ||
         HASH_COUNT(store->unsaved_counters) > MAX_UNSAVED_COUNTERS))
        free_table(&store->unsaved_counters);
    pthread_mutex_unlock(&store->counting);
    return r;
}

void counters_close(struct store *store)
{
    store_add_counters(store, &(struct counter_list){ 0 });
    free_table(&store->unsaved_counters);
}

struct reading {
    uint32_t uid;
    struct unsaved_counter *sums;
};

static void read_counters(struct sql *sql, void *context)
{
    struct reading *reading = context;
    sqlite3_stmt *row =
        SQL_QUERY(sql,
                  "SELECT uid, target, name, value FROM counters WHERE uid BETWEEN ?1 AND ?2"
                  "  AND checksum IS checksum(uid, target, name, value)"
                  " UNION ALL SELECT uid, target, column1, iif(column1 = ?5, bytes, entries)"
                  "  FROM totals, (VALUES (?4), (?5)) WHERE uid BETWEEN ?1 AND ?2 AND kind < ?3",
                  SQL_INT(reading->uid == UID_ALL ? 0 : reading->uid), SQL_INT(reading->uid),
                  SQL_INT(ENTRY_PART), SQL_TEXT(COUNTER_ENTRIES), SQL_TEXT(COUNTER_BYTES));
    while (sql_next(sql, row)) {
        struct counter counter = {
            .uid = (uint32_t)sql_integer(row, 0),
            .target = (const char *)sqlite3_column_text(row, 1),
            .name = (const char *)sqlite3_column_text(row, 2),
            .value = sql_integer(row, 3),
        };
        if (!counter.name || add_to(&reading->sums, &counter) < 0)
            sql_fail(sql, -ENOMEM, strerror(ENOMEM));
    }
}

int store_counters(struct store *store, uint32_t uid, struct arena *arena,
                   struct counter_list *ret_list)
{
    struct reading reading = { .uid = uid };
    pthread_mutex_lock(&store->counting);
    /* A store that cannot be read is no failure here, since the status is how a user learns of it.
     */
    database_read(store->database, read_counters, &reading);
    for (const struct unsaved_counter *each = store->unsaved_counters; each; each = each->hh.next)
        if (uid == UID_ALL || each->counter.uid == uid)
            arena->failed |= add_to(&reading.sums, &each->counter) < 0;
    pthread_mutex_unlock(&store->counting);

    struct counter_list list = { ARENA_NEW(arena, struct counter, HASH_COUNT(reading.sums) + 1),
                                 0 };
    for (struct unsaved_counter *each = reading.sums; each && list.counters; each = each->hh.next)
        schema_copy(&counter_schema, &each->counter, arena, &list.counters[list.count++]);
    free_table(&reading.sums);
    if (arena->failed)
        return -ENOMEM;
    *ret_list = list;
    return 0;
}
