/* Opens the store, reports its state, and keeps its notes. */
#include "cache/store/internal.h"

int store_open(const struct store_options *options, struct store **ret_store)
{
    CLEANUP(freep) struct store *store = malloc(sizeof(*store));
    if (!store)
        return -ENOMEM;
    *store = (struct store){ .options = *options, .counting = PTHREAD_MUTEX_INITIALIZER };
    int r = database_open(options->directory, options->max_bytes, &store->database);
    if (r < 0)
        return r;
    *ret_store = MOVE(store);
    return 0;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    counters_close(store);
    database_close(store->database);
    free(store);
}

const char *store_directory(const struct store *store)
{
    return database_directory(store->database);
}

uint64_t store_disk_bytes(struct store *store)
{
    return database_disk_bytes(store->database);
}

uint64_t store_max_bytes(const struct store *store)
{
    return database_max_bytes(store->database);
}

int store_findings(struct store *store, struct arena *arena, struct finding **ret_findings,
                   size_t *ret_count)
{
    struct finding *findings = ARENA_NEW(arena, struct finding, DATABASE_FINDINGS);
    size_t count = findings ? database_findings(store->database, arena, findings) : 0;
    if (arena->failed)
        return -ENOMEM;
    *ret_findings = findings;
    *ret_count = count;
    return 0;
}

void store_rest(struct store *store)
{
    database_rest(store->database);
}

struct note {
    const char *name;
    struct span value;
    struct arena *arena;
};

static void read_note(struct sql *sql, void *context)
{
    struct note *note = context;
    sqlite3_stmt *row = SQL_QUERY(
        sql, "SELECT value FROM notes WHERE name = ?1 AND checksum = checksum(name, value)",
        SQL_TEXT(note->name));
    if (sql_next(sql, row))
        note->value = sql_copy(sql, row, 0, note->arena);
}

int store_get_note(struct store *store, const char *name, struct arena *arena, struct span *ret)
{
    struct note note = { .name = name, .arena = arena };
    int r = database_read(store->database, read_note, &note);
    if (r < 0 || !note.value.data)
        return r < 0 ? r : -ENOENT;
    *ret = note.value;
    return 0;
}

static void write_note(struct sql *sql, void *context)
{
    const struct note *note = context;
    SQL_RUN(sql, "REPLACE INTO notes VALUES (?1, ?2, checksum(?1, ?2))", SQL_TEXT(note->name),
            SQL_BLOB(note->value));
}

int store_set_note(struct store *store, const char *name, struct span value)
{
    return database_write(store->database, write_note, &(struct note){ name, value, NULL });
}
