/* Removes the entries that a filter selects.
 *
 * Deleting an entry rewrites a dozen scattered pages, and SQLite visits every page of its binary.
 * So when most of the store goes, it is quicker to make the store anew from what stays. */
#include "cache/store/internal.h"

#include <sys/param.h>

/* Fewer entries than this are deleted in a moment anyway. */
#define REBUILD_FROM_ENTRIES 1000
#define STAYING_SHARE 3 /* for a rebuild, at most a third of the store stays */

/* A larger transaction rewrites the indexes less often, but holds up other writes and fills the
 * log. */
#define TRANSACTION_BYTES (32 * MIB)
#define TRANSACTION_SHARE_OF_CAP 64

/* The rows of an entry take about as long to delete or copy as this much of its binary. */
#define ENTRY_WEIGHT_BYTES (4 * KIB)

struct victim {
    uint64_t id;
    uint64_t weight;
};

struct purge {
    ARRAY(struct victim) victims;
    uint64_t weight;
    struct tally tally;
    uint64_t store_weight;
    size_t transaction_start;

    struct arena arena;
    ARRAY(struct entry_filter) parts; /* one for each user and target of a compiled victim */
};

static void add_victim(const struct entry *entry, void *context)
{
    struct purge *purge = context;
    struct victim victim = { entry->id, entry->bytes + ENTRY_WEIGHT_BYTES };
    ARRAY_ADD(&purge->victims, victim);
    purge->weight += victim.weight;
}

static void note_parts(struct purge *purge, const struct entry *entry)
{
    for (size_t i = 0; i < purge->parts.count && !purge->arena.failed; i++)
        if (purge->parts.items[i].uid == entry->uid &&
            string_equal(purge->parts.items[i].target, entry->target))
            return;
    struct entry_filter parts = { .uid = entry->uid,
                                  .kinds = 1u << ENTRY_PART,
                                  .target = arena_strdup(&purge->arena, entry->target) };
    ARRAY_ADD(&purge->parts, parts);
}

static void add_counted_victim(const struct entry *entry, void *context)
{
    struct purge *purge = context;
    add_victim(entry, purge);
    purge->tally.entries++;
    purge->tally.bytes += entry->bytes;
    if (entry->kind == ENTRY_COMPILED)
        note_parts(purge, entry);
}

/* The store does not record which parts went into an entry, so a purge by key or name takes all
 * that could have. */
static int add_hidden_victims(struct store *store, struct entry_filter filter, struct purge *purge)
{
    bool names_entries = !string_is_empty(filter.key_prefix) || !string_is_empty(filter.name);
    filter.kinds = 1u << ENTRY_REMOVAL | (names_entries ? 0 : 1u << ENTRY_PART);
    int r = purge->arena.failed || purge->parts.failed
                ? -ENOMEM
                : walk_entries(store, &filter, add_victim, purge);
    for (size_t i = 0; r == 0 && names_entries && i < purge->parts.count; i++)
        r = walk_entries(store, &purge->parts.items[i], add_victim, purge);
    return r;
}

static void weigh_store(struct sql *sql, void *context)
{
    struct purge *purge = context;
    purge->store_weight = (uint64_t)SQL_RUN(sql, "SELECT total(bytes + entries * ?1) FROM totals",
                                            SQL_INT(ENTRY_WEIGHT_BYTES));
}

static bool takes_most(struct store *store, struct purge *purge)
{
    return purge->victims.count >= REBUILD_FROM_ENTRIES &&
           database_read(store->database, weigh_store, purge) == 0 &&
           purge->weight + purge->store_weight / STAYING_SHARE >= purge->store_weight;
}

static void copy_what_stays(struct sql *sql, void *context)
{
    const struct purge *purge = context;
    sql_script(sql, "CREATE TEMP TABLE gone (id INTEGER PRIMARY KEY)");
    for (size_t i = 0; i < purge->victims.count; i++)
        SQL_RUN(sql, "REPLACE INTO gone VALUES (?1)", SQL_INT(purge->victims.items[i].id));
    tables_copy(sql);
}

static void delete_last_victims(struct sql *sql, void *context)
{
    const struct purge *purge = context;
    for (size_t i = purge->transaction_start; i < purge->victims.count; i++)
        evict_entry(sql, purge->victims.items[i].id, NULL);
}

/* Each commit fills the holes with pages from the end of the file. The newest victims go first, or
 * they would be among those that are moved. */
static int delete_victims(struct store *store, struct purge *purge)
{
    uint64_t limit =
        MIN(TRANSACTION_BYTES, database_max_bytes(store->database) / TRANSACTION_SHARE_OF_CAP);
    int r = 0;
    while (r == 0 && purge->victims.count > 0) {
        purge->transaction_start = purge->victims.count;
        for (uint64_t weight = 0; purge->transaction_start > 0 && weight <= limit;)
            weight += purge->victims.items[--purge->transaction_start].weight;
        r = database_write(store->database, delete_last_victims, purge);
        purge->victims.count = purge->transaction_start;
    }
    return r;
}

static int remove_victims(struct store *store, struct purge *purge)
{
    if (purge->victims.failed)
        return -ENOMEM;
    /* A rebuild fails if the disk or the cap leaves no room for a copy of what stays. */
    bool is_rebuilt =
        takes_most(store, purge) && database_replace(store->database, copy_what_stays, purge) == 0;
    int r = is_rebuilt ? 0 : delete_victims(store, purge);
    if (r == 0)
        database_shrink(store->database);
    return r;
}

static void purge_free(struct purge *purge)
{
    array_free(&purge->victims);
    array_free(&purge->parts);
    arena_free(&purge->arena);
}

int store_purge(struct store *store, const struct entry_filter *filter, bool dry_run,
                struct tally *ret_tally)
{
    CLEANUP(purge_free) struct purge purge = { 0 };
    int r = walk_entries(store, filter, add_counted_victim, &purge);
    if (r == 0 && !dry_run && !filter->kinds)
        r = add_hidden_victims(store, *filter, &purge);
    if (r == 0 && !dry_run)
        r = remove_victims(store, &purge);
    if (r == 0)
        *ret_tally = purge.tally;
    return r;
}
