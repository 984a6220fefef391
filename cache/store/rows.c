/* Reads entries. SQLite does not notice a changed byte, so each is checked against its checksums.
 */
#include "cache/store/internal.h"
#include "proto/format/record.h"
#include "proto/limits.h"

#include <xxhash.h>

/* Copies are faster from the start of a cache line. */
#define LOAD_ALIGNMENT 64

#define SELECT_ENTRY                                                                               \
    "SELECT checksum IS " ENTRY_CHECKSUM ", id, uid, key, toolchain, kind, origin, name, target,"  \
    " options, rejected, compile_us, created, bytes, has_inputs, files"
#define SELECT_RESULT SELECT_ENTRY ", binary, record_checksum, metadata, log"
#define SELECT_VARIANTS SELECT_RESULT " FROM entries WHERE key = ?1 AND uid = ?2 ORDER BY id DESC"

/* clang-format off */
enum column {
    COLUMN_INTACT, COLUMN_ID, COLUMN_UID, COLUMN_KEY, COLUMN_TOOLCHAIN, COLUMN_KIND, COLUMN_ORIGIN,
    COLUMN_NAME, COLUMN_TARGET, COLUMN_OPTIONS, COLUMN_REJECTED, COLUMN_COMPILE_US, COLUMN_CREATED,
    COLUMN_BYTES, COLUMN_HAS_INPUTS, COLUMN_FILES,
    COLUMN_BINARY, COLUMN_RECORD_CHECKSUM, COLUMN_METADATA, COLUMN_LOG,
};
/* clang-format on */

static void read_summary(struct sql *sql, sqlite3_stmt *row, struct arena *arena,
                         struct entry *ret_entry)
{
    *ret_entry = (struct entry){
        .id = sql_integer(row, COLUMN_ID),
        .uid = (uint32_t)sql_integer(row, COLUMN_UID),
        .key = sql_digest(row, COLUMN_KEY),
        .toolchain = sql_digest(row, COLUMN_TOOLCHAIN),
        .kind = (uint32_t)sql_integer(row, COLUMN_KIND),
        .origin = (uint32_t)sql_integer(row, COLUMN_ORIGIN),
        .name = sql_copy(sql, row, COLUMN_NAME, arena).data,
        .target = sql_copy(sql, row, COLUMN_TARGET, arena).data,
        .options = sql_copy(sql, row, COLUMN_OPTIONS, arena).data,
        .rejected = sql_integer(row, COLUMN_REJECTED),
        .compile_us = sql_integer(row, COLUMN_COMPILE_US),
        .created = sql_integer(row, COLUMN_CREATED),
        .bytes = sql_integer(row, COLUMN_BYTES),
    };
}

/* Sets the entry's hits, and returns the store's time of its last use. */
static uint64_t read_use(struct sql *sql, struct entry *entry)
{
    sqlite3_stmt *row =
        SQL_QUERY(sql, "SELECT used_us, hits FROM uses WHERE entry = ?1", SQL_INT(entry->id));
    if (!sql_next(sql, row))
        return 0;
    entry->hits = sql_integer(row, 1);
    return sql_integer(row, 0);
}

/* Running out of memory must not pass for damage, which gets an entry removed. */
static bool has_memory(struct sql *sql, const struct arena *arena)
{
    if (arena->failed)
        sql_fail(sql, -ENOMEM, strerror(ENOMEM));
    return !arena->failed;
}

static struct span keep(struct buffer *buffer, struct arena *arena)
{
    size_t size = buffer->size;
    arena->failed |= buffer->failed;
    return span_of(arena_adopt(arena, MOVE(buffer->data)), size);
}

static bool read_files(struct sql *sql, sqlite3_stmt *row, struct arena *arena, struct entry *entry)
{
    struct span files = sql_copy(sql, row, COLUMN_FILES, arena);
    int r = schema_decode(&file_list_schema, files, arena, &entry->files);
    return has_memory(sql, arena) && r == 0;
}

/* Turns to the binary of @row, and describes its record. Returns false if there is no binary. */
static bool open_record(struct sql *sql, sqlite3_stmt *row, struct record *ret_record)
{
    int size = sql_open_content(sql, sql_integer(row, COLUMN_BINARY));
    *ret_record = (struct record){
        .rejected = sql_integer(row, COLUMN_REJECTED),
        .binary.size = (size_t)size,
        .metadata = sql_span(row, COLUMN_METADATA),
        .log = sql_span(row, COLUMN_LOG),
    };
    return size >= 0;
}

/* A part's record is its bare data. */
static size_t size_of_record(const struct entry *entry, const struct record *record)
{
    return entry->kind >= ENTRY_PART ? record->binary.size : record_size(record);
}

static bool fill_record(struct sql *sql, sqlite3_stmt *row, const struct record *record, void *room,
                        struct entry *entry)
{
    sql_read_content(sql, entry->kind >= ENTRY_PART ? room : record_lay_out(record, room));
    entry->record = span_of(room, size_of_record(entry, record));
    return !sql->error &&
           XXH3_64bits(room, entry->record.size) == sql_integer(row, COLUMN_RECORD_CHECKSUM);
}

static bool read_record(struct sql *sql, sqlite3_stmt *row, struct arena *arena,
                        struct entry *entry)
{
    struct record record;
    if (!open_record(sql, row, &record))
        return false;
    void *room = arena_adopt(arena, malloc(size_of_record(entry, &record) + 1));
    arena->failed |= !room;
    return has_memory(sql, arena) && fill_record(sql, row, &record, room, entry);
}

static bool read_content(struct sql *sql, const struct entry *entry, int64_t slot,
                         struct arena *arena, struct span *ret_data, struct digest *ret_digest)
{
    sqlite3_stmt *row = SQL_QUERY(sql,
                                  "SELECT digest, data FROM holds JOIN contents ON id = content"
                                  " WHERE entry = ?1 AND slot = ?2",
                                  SQL_INT(entry->id), SQL_INT(slot));
    if (!sql_next(sql, row))
        return false;
    struct digest address = sql_digest(row, 0);
    *ret_data = sql_copy(sql, row, 1, arena);
    *ret_digest = digest_of(ret_data->data, ret_data->size);
    return digest_equal(ret_digest, &address);
}

static bool read_request(struct sql *sql, struct arena *arena, struct entry *entry)
{
    struct span rest, source;
    struct digest digest;
    jitc_request request;
    if (!read_content(sql, entry, SLOT_REQUEST, arena, &rest, &digest) ||
        !read_content(sql, entry, SLOT_SOURCE, arena, &source, &digest) ||
        schema_decode(&request_schema, rest, arena, &request) < 0)
        return false;

    request.source = source.data;
    request.source_size = source.size;
    struct buffer encoded = { 0 };
    schema_encode(&request_schema, &request, &encoded);
    entry->request = keep(&encoded, arena);
    return true;
}

static bool read_inputs(struct sql *sql, struct arena *arena, struct entry *entry)
{
    bool intact = read_request(sql, arena, entry);
    for (size_t i = 0; i < entry->files.count && intact; i++) {
        struct file_ref *file = &entry->files.files[i];
        struct digest digest;
        intact = file->kind != FILE_REGULAR ||
                 (read_content(sql, entry, (int64_t)i, arena, &file->contents, &digest) &&
                  digest_equal(&digest, &file->digest));
    }
    return has_memory(sql, arena) && intact;
}

static bool read_entry(struct sql *sql, sqlite3_stmt *row, enum entry_detail detail,
                       struct arena *arena, struct entry *ret_entry)
{
    if (!sql_integer(row, COLUMN_INTACT))
        return false;
    read_summary(sql, row, arena, ret_entry);
    return (detail < DETAIL_FILES || read_files(sql, row, arena, ret_entry)) &&
           (detail < DETAIL_RESULT || read_record(sql, row, arena, ret_entry)) &&
           (detail < DETAIL_INPUTS || !sql_integer(row, COLUMN_HAS_INPUTS) ||
            read_inputs(sql, arena, ret_entry)) &&
           !sql->error;
}

bool rows_load(struct sql *sql, const struct store_clock *clock, uint64_t id,
               enum entry_detail detail, struct arena *arena, struct entry *ret_entry)
{
    const char *text = detail < DETAIL_RESULT ? SELECT_ENTRY " FROM entries WHERE id = ?1"
                                              : SELECT_RESULT " FROM entries WHERE id = ?1";
    sqlite3_stmt *row = SQL_QUERY(sql, text, SQL_INT(id));
    if (!sql_next(sql, row) || !read_entry(sql, row, detail, arena, ret_entry))
        return false;
    ret_entry->used = store_clock_seconds(clock, read_use(sql, ret_entry));
    ret_entry->created = store_clock_seconds(clock, ret_entry->created * US_PER_S);
    return true;
}

bool rows_are_intact(struct sql *sql, uint64_t id)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    struct entry entry;
    return rows_load(sql, &(struct store_clock){ 0 }, id, DETAIL_INPUTS, &arena, &entry) &&
           SQL_RUN(sql,
                   "SELECT checksum IS " USE_CHECKSUM " AND NOT EXISTS (SELECT 1 FROM kernels"
                   "  WHERE entry = ?1 AND checksum IS NOT " KERNEL_CHECKSUM ")"
                   " AND NOT EXISTS (SELECT 1 FROM arguments"
                   "  WHERE entry = ?1 AND checksum IS NOT " ARGUMENT_CHECKSUM ")"
                   " FROM uses WHERE entry = ?1",
                   SQL_INT(id));
}

bool identities_accept(const struct identities *identities, const struct digest *toolchain)
{
    return identities->any || digest_is_zero(toolchain) ||
           digest_is_among(toolchain, identities->digests, identities->count);
}

static void sort_by_use(struct sql *sql, struct entry *entries, size_t count)
{
    uint64_t times[LIMIT_VARIANTS];
    for (size_t i = 0; i < count; i++) {
        struct entry entry = entries[i];
        uint64_t time = read_use(sql, &entry);
        size_t at = i;
        for (; at > 0 && times[at - 1] < time; at--) {
            times[at] = times[at - 1];
            entries[at] = entries[at - 1];
        }
        times[at] = time;
        entries[at] = entry;
    }
}

static void find_variants(struct sql *sql, struct store_query *query)
{
    struct entry found[LIMIT_VARIANTS];
    size_t count = 0;
    sqlite3_stmt *row =
        SQL_QUERY(sql, SELECT_VARIANTS, SQL_DIGEST(&query->key), SQL_INT(query->uid));
    while (sql_next(sql, row)) {
        struct digest toolchain = sql_digest(row, COLUMN_TOOLCHAIN);
        if (sql_integer(row, COLUMN_INTACT) && sql_integer(row, COLUMN_KIND) == ENTRY_REMOVAL)
            query->removed = true;
        else if (count == LIMIT_VARIANTS)
            continue;
        else if (sql_integer(row, COLUMN_INTACT) &&
                 !identities_accept(&query->toolchains, &toolchain))
            query->outdated = true;
        else if (read_entry(sql, row, DETAIL_RESULT, query->arena, &found[count]) &&
                 found[count].uid == query->uid && digest_equal(&found[count].key, &query->key))
            count++;
        else
            query->damaged = true;
    }
    query->damaged |= sql->error == -EUCLEAN;
    if (count > 1)
        sort_by_use(sql, found, count);

    struct entry *entries = count > 0 ? ARENA_NEW(query->arena, struct entry, count) : NULL;
    if (entries)
        query->found =
            (struct entry_list){ memcpy(entries, found, count * sizeof(*found)), count, 0 };
}

struct search {
    struct store_query *const *queries;
    size_t count;
};

static void find_all(struct sql *sql, void *context)
{
    const struct search *search = context;
    for (size_t i = 0; i < search->count && !sql->error; i++)
        find_variants(sql, search->queries[i]);
}

void store_find(struct store *store, struct store_query *const *queries, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        queries[i]->found = (struct entry_list){ 0 };
        queries[i]->outdated = queries[i]->damaged = queries[i]->removed = false;
    }
    database_read(store->database, find_all, &(struct search){ queries, count });
}

/* Returns the row of the newest variant of @key that @load accepts, or NULL. */
static sqlite3_stmt *find_newest(struct sql *sql, const struct store_load *load,
                                 const struct digest *key, struct entry *ret_entry)
{
    sqlite3_stmt *row = SQL_QUERY(sql, SELECT_VARIANTS, SQL_DIGEST(key), SQL_INT(load->uid));
    while (sql_next(sql, row))
        if (read_entry(sql, row, DETAIL_FILES, load->arena, ret_entry) &&
            ret_entry->kind == ENTRY_COMPILED && ret_entry->uid == load->uid &&
            digest_equal(&ret_entry->key, key) &&
            identities_accept(&load->toolchains, &ret_entry->toolchain))
            return row;
    return NULL;
}

static void load_all(struct sql *sql, void *context)
{
    struct store_load *load = context;
    for (size_t used = 0; load->reached < load->count && !sql->error; load->reached++) {
        struct entry entry;
        struct record record;
        sqlite3_stmt *row = find_newest(sql, load, &load->keys[load->reached], &entry);
        if (!row || !open_record(sql, row, &record) || record_size(&record) > load->room_bytes)
            continue;
        if (used + record_size(&record) > load->room_bytes)
            return;

        /* In a damaged database, what fails its checksum could be another user's. */
        if (fill_record(sql, row, &record, load->room + used, &entry))
            load->entries[load->reached] = entry;
        else
            memset(load->room + used, 0, entry.record.size);
        used += ALIGN_UP(entry.record.size, LOAD_ALIGNMENT);
    }
}

void store_load(struct store *store, struct store_load *load)
{
    memset(load->entries, 0, load->count * sizeof(*load->entries));
    load->reached = 0;
    if (database_read(store->database, load_all, load) < 0 || load->reached == 0)
        load->reached = load->count;
}
