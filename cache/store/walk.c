/* Going through the entries that a filter selects: to list, purge or verify them. Each page is a
 * transaction of its own, so that a million entries hold up nobody else. */
#include "cache/store/internal.h"

#define PAGE_ENTRIES 1024
#define PAGE_BYTES (4 * MIB)
#define VISIBLE_KINDS (1u << ENTRY_COMPILED | 1u << ENTRY_BLOB)

/* Below this many digits, going through the ids in order beats sorting what the index finds. */
#define INDEXED_PREFIX_DIGITS 3

/* The conditions only spare entry_filter_matches() most of the rows that it would turn down. */
#define SELECT_CANDIDATES(index)                                                                   \
    "SELECT id, uid, kind, key, target, name, bytes,"                                              \
    " iif(?4, (SELECT used_us FROM uses WHERE entry = id), 0) FROM entries " index                 \
    " WHERE id > ?1 AND key BETWEEN ?2 AND ?3 ORDER BY id"

struct walk {
    struct entry_filter filter; /* its cursor moves on with each page */
    struct digest first_key;
    struct digest last_key;

    struct selected {
        uint64_t id;
        uint64_t bytes;
        bool is_hidden;
    } page[PAGE_ENTRIES];
    size_t count;

    entry_visitor *visit; /* may be NULL */
    void *context;
    enum entry_detail detail;
    struct arena *arena;
    struct entry_list list;
    removal_array removed;
};

static bool pad_prefix(const char *prefix, char digit, struct digest *ret_key)
{
    char hex[2 * DIGEST_BYTES + 1] = "";
    size_t size = strlen(prefix);
    if (size >= sizeof(hex))
        return false;
    memset(mempcpy(hex, prefix, size), digit, sizeof(hex) - 1 - size);
    return digest_parse(hex, ret_key);
}

static int walk_start(struct walk *walk, const struct entry_filter *filter, uint32_t usual_kinds)
{
    *walk = (struct walk){ .filter = *filter };
    walk->filter.kinds = filter->kinds ? filter->kinds : usual_kinds;
    const char *prefix = walk->filter.key_prefix = filter->key_prefix ? filter->key_prefix : "";
    return pad_prefix(prefix, '0', &walk->first_key) && pad_prefix(prefix, 'f', &walk->last_key)
               ? 0
               : -EINVAL;
}

static void select_page(struct sql *sql, void *context)
{
    struct walk *walk = context;
    const struct entry_filter *filter = &walk->filter;
    bool by_age = filter->used_before || filter->used_since;
    struct store_clock clock = by_age ? store_clock_read(sql) : (struct store_clock){ 0 };
    const char *text = strlen(filter->key_prefix) < INDEXED_PREFIX_DIGITS
                           ? SELECT_CANDIDATES("NOT INDEXED")
                           : SELECT_CANDIDATES("INDEXED BY entries_by_key");
    sqlite3_stmt *row = SQL_QUERY(sql, text, SQL_INT(filter->after), SQL_DIGEST(&walk->first_key),
                                  SQL_DIGEST(&walk->last_key), SQL_INT(by_age));
    for (walk->count = 0; walk->count < PAGE_ENTRIES && sql_next(sql, row);) {
        struct entry entry = {
            .id = sql_integer(row, 0),
            .uid = (uint32_t)sql_integer(row, 1),
            .kind = (uint32_t)sql_integer(row, 2),
            .key = sql_digest(row, 3),
            .target = (const char *)sqlite3_column_text(row, 4) ?: "",
            .name = (const char *)sqlite3_column_text(row, 5) ?: "",
            .bytes = sql_integer(row, 6),
            .used = store_clock_seconds(&clock, sql_integer(row, 7)),
        };
        if (!entry_filter_matches(filter, &entry))
            continue;
        walk->page[walk->count++] =
            (struct selected){ entry.id, entry.bytes, entry.kind >= ENTRY_PART };
        if (walk->visit)
            walk->visit(&entry, walk->context);
    }
}

/* Runs @work, which selects a page, and moves past it. Returns 1, 0 at the end, or a failure. */
static int next_page(struct store *store, struct walk *walk, database_work *work)
{
    walk->count = 0;
    int r = database_read(store->database, work, walk);
    if (r < 0 || walk->count == 0)
        return r;
    walk->filter.after = walk->page[walk->count - 1].id;
    return 1;
}

static uint64_t loaded_bytes(const struct entry *entry)
{
    uint64_t bytes = sizeof(*entry) + strlen(entry->name) + strlen(entry->options) +
                     entry->record.size + entry->request.size;
    for (size_t i = 0; i < entry->files.count; i++) {
        const struct file_ref *file = &entry->files.files[i];
        bytes += sizeof(*file) + strlen(file->path) + file->contents.size;
    }
    return bytes;
}

static void load_page(struct sql *sql, void *context)
{
    struct walk *walk = context;
    struct entry_list *list = &walk->list;
    select_page(sql, walk);
    *list = (struct entry_list){ .entries = ARENA_NEW(walk->arena, struct entry, walk->count + 1) };
    if (!list->entries)
        sql_fail(sql, -ENOMEM, strerror(ENOMEM));

    struct store_clock clock = store_clock_read(sql);
    size_t done = 0;
    for (uint64_t bytes = 0; done < walk->count && bytes < PAGE_BYTES && !sql->error; done++) {
        struct entry *entry = &list->entries[list->count];
        if (!rows_load(sql, &clock, walk->page[done].id, walk->detail, walk->arena, entry))
            continue;
        bytes += loaded_bytes(entry);
        list->count++;
    }
    if (done > 0 && (done < walk->count || done == PAGE_ENTRIES))
        list->next = walk->page[done - 1].id;
    walk->count = done;
}

int store_list(struct store *store, const struct entry_filter *filter, enum entry_detail detail,
               struct arena *arena, struct entry_list *ret_list)
{
    struct walk walk;
    int r = walk_start(&walk, filter, VISIBLE_KINDS);
    if (r < 0)
        return r;
    walk.detail = detail;
    walk.arena = arena;
    do
        r = next_page(store, &walk, load_page);
    while (r > 0 && walk.list.count == 0);
    if (r < 0)
        return r;
    *ret_list = walk.list;
    return 0;
}

struct outdated {
    struct span toolchains;
    size_t limit;
    struct arena *arena;
    struct entry_list list;
};

static void load_outdated(struct sql *sql, void *context)
{
    struct outdated *outdated = context;
    if (!SQL_RUN(sql, "SELECT 1 FROM totals WHERE kind = 0 AND NOT instr(?1, toolchain) LIMIT 1",
                 SQL_BLOB(outdated->toolchains)))
        return;

    sqlite3_stmt *row =
        SQL_QUERY(sql,
                  "SELECT id FROM entries AS old JOIN uses ON entry = id"
                  " WHERE kind = 0 AND has_inputs AND NOT instr(?1, toolchain)"
                  " AND NOT EXISTS (SELECT 1 FROM entries INDEXED BY entries_by_key"
                  "  WHERE key = old.key AND uid = old.uid AND instr(?1, toolchain))"
                  " ORDER BY used_us DESC LIMIT ?2",
                  SQL_BLOB(outdated->toolchains), SQL_INT(outdated->limit));
    struct store_clock clock = store_clock_read(sql);
    struct entry_list *list = &outdated->list;
    while (sql_next(sql, row))
        list->count += rows_load(sql, &clock, sql_integer(row, 0), DETAIL_SUMMARY, outdated->arena,
                                 &list->entries[list->count]);
}

int store_list_outdated(struct store *store, const struct digest *toolchains, size_t count,
                        size_t limit, struct arena *arena, struct entry_list *ret_list)
{
    struct outdated outdated = {
        .toolchains = span_of(toolchains, count * sizeof(*toolchains)),
        .limit = limit,
        .arena = arena,
        .list.entries = ARENA_NEW(arena, struct entry, limit),
    };
    int r =
        outdated.list.entries ? database_read(store->database, load_outdated, &outdated) : -ENOMEM;
    if (r == 0)
        *ret_list = outdated.list;
    return r;
}

int walk_entries(struct store *store, const struct entry_filter *filter, entry_visitor *visit,
                 void *context)
{
    struct walk walk;
    int r = walk_start(&walk, filter, VISIBLE_KINDS);
    walk.visit = visit;
    walk.context = context;
    while (r == 0 && (r = next_page(store, &walk, select_page)) > 0)
        r = 0;
    return r;
}

struct verification {
    struct walk walk;
    struct tally tally;
    uint64_t damaged[PAGE_ENTRIES];
    size_t damaged_count;
};

static void verify_page(struct sql *sql, void *context)
{
    struct walk *walk = context;
    struct verification *verification = CONTAINER_OF(walk, struct verification, walk);
    select_page(sql, walk);
    verification->damaged_count = 0;
    for (size_t i = 0; i < walk->count && !sql->error; i++) {
        bool intact = rows_are_intact(sql, walk->page[i].id);
        if (!intact)
            verification->damaged[verification->damaged_count++] = walk->page[i].id;
        if (!intact || !walk->page[i].is_hidden) {
            verification->tally.entries++;
            verification->tally.bytes += walk->page[i].bytes;
        }
    }
}

static void remove_damaged(struct sql *sql, void *context)
{
    struct verification *verification = context;
    for (size_t i = 0; i < verification->damaged_count; i++)
        evict_entry(sql, verification->damaged[i], &verification->walk.removed);
}

static void check_structure(struct sql *sql, UNUSED void *context)
{
    sqlite3_stmt *row = SQL_QUERY(sql, "PRAGMA integrity_check(1)");
    if (sql_next(sql, row) && !span_equal(sql_span(row, 0), span_of_string("ok")))
        sql_fail(sql, -EUCLEAN, "it fails SQLite's integrity check");
}

static void recount(struct sql *sql, UNUSED void *context)
{
    tables_recount(sql);
}

/* The check of the structure reads every user's pages, so only the store's owner and root get it.
 */
static bool covers_structure(const struct entry_filter *filter)
{
    return (filter->uid == UID_ALL || filter->uid == geteuid()) &&
           !entry_filter_is_narrowed(filter);
}

int store_verify(struct store *store, const struct entry_filter *filter, bool dry_run,
                 struct tally *ret_tally)
{
    struct verification verification = { 0 };
    int r = walk_start(&verification.walk, filter, UINT32_MAX);
    if (r == 0 && covers_structure(filter))
        r = database_read(store->database, check_structure, NULL);
    while (r == 0 && (r = next_page(store, &verification.walk, verify_page)) > 0) {
        verification.tally.damaged += verification.damaged_count;
        bool removes = !dry_run && verification.damaged_count > 0;
        r = removes ? database_write(store->database, remove_damaged, &verification) : 0;
        evict_announce(store, &verification.walk.removed);
    }

    /* The database itself is damaged. That counts as one, and the next write sets it aside. */
    if (r == -EUCLEAN) {
        verification.tally.damaged++;
        r = 0;
    }
    if (r == 0 && !dry_run && verification.tally.damaged > 0)
        r = database_write(store->database, recount, NULL);
    if (r == 0)
        *ret_tally = verification.tally;
    return r;
}
