/* Removing entries, and choosing which go when the store is over its cap.
 *
 * The user who has the most gives up their least recently used entry. So anyone may fill a store
 * that others leave empty, and nobody is pushed below an equal share. */
#include "cache/store/internal.h"

/* When the cap has been lowered by much, this limit bounds the log and the wait of other writes. */
#define EVICTIONS_PER_TRANSACTION 256

void evict_entry(struct sql *sql, uint64_t id, removal_array *removed)
{
    sqlite3_stmt *row =
        SQL_QUERY(sql, "SELECT uid, key, kind FROM entries WHERE id = ?1", SQL_INT(id));
    if (removed && sql_next(sql, row) && sql_integer(row, 2) < ENTRY_PART) {
        struct store_removal removal = { (uint32_t)sql_integer(row, 0), sql_digest(row, 1) };
        ARRAY_ADD(removed, removal);
    }
    sqlite3_reset(row);
    SQL_RUN(sql, "DELETE FROM entries WHERE id = ?1", SQL_INT(id));
}

void evict_announce(struct store *store, removal_array *removed)
{
    if (removed->count > 0 && store->options.on_removed)
        store->options.on_removed(removed->items, removed->count);
    array_free(removed);
}

static uint64_t choose_victim(struct sql *sql)
{
    return (uint64_t)SQL_RUN(
        sql, "SELECT (SELECT entry FROM uses WHERE uses.uid = shares.uid ORDER BY used_us LIMIT 1)"
             " AS victim FROM shares WHERE victim NOTNULL ORDER BY bytes DESC LIMIT 1");
}

struct eviction {
    uint64_t budget;
    removal_array removed;
    bool has_more;
};

static void evict_some(struct sql *sql, void *context)
{
    struct eviction *eviction = context;
    eviction->has_more = false;
    for (unsigned i = 0; i < EVICTIONS_PER_TRANSACTION; i++) {
        uint64_t victim = database_used_bytes(sql) > eviction->budget ? choose_victim(sql) : 0;
        if (!victim)
            return;
        evict_entry(sql, victim, &eviction->removed);
        if (sqlite3_changes(sql->handle) == 0)
            sql_fail(sql, -EUCLEAN, "its tables disagree");
    }
    eviction->has_more = true;
}

void evict_to_cap(struct store *store)
{
    struct eviction eviction = { .budget = database_budget(store->database), .has_more = true };
    for (int r = 0; r == 0 && eviction.has_more;) {
        r = database_write(store->database, evict_some, &eviction);
        evict_announce(store, &eviction.removed);
    }
}
