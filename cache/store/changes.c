/* Adds entries to the store, and records their uses and newer stamps. */
#include "cache/store/internal.h"
#include "proto/format/record.h"
#include "proto/limits.h"

#include <xxhash.h>

/* How many of a program's latest entries a new one is compared with. */
#define RELATIVES 32

/* These estimate the size of an entry's small rows, and of a kernel's or an argument's row. */
#define ENTRY_ROWS_BYTES 512
#define DESCRIPTION_ROW_BYTES 48

/* A put rewrites about this much of the tables and their indexes, whatever its size. */
#define PUT_PAGES_BYTES (UINT64_C(24) * TABLES_PAGE_BYTES)

/* A change that has been decoded and checked, which is done before the write lock is taken. */
struct prepared {
    struct digest variant;
    struct span files;
    struct record record;
    jitc_program program;
    uint64_t overhead; /* about what its rows take, contents aside */
    bool has_inputs;
    uint64_t input_bytes;
    struct span source;
    struct span request; /* without the source, which many requests share */
};

struct batch {
    struct store_change *const *changes;
    struct prepared *prepared;
    size_t count;
    struct store_clock clock;
    removal_array removed;
};

static struct span encode(const struct schema *schema, const void *value, struct arena *arena)
{
    struct buffer encoded = { 0 };
    schema_encode(schema, value, &encoded);
    arena->failed |= encoded.failed;
    return span_of(arena_adopt(arena, encoded.data), encoded.size);
}

static int prepare_files(const struct file_list *files, struct arena *arena, struct prepared *out)
{
    struct file_list bare = { ARENA_NEW(arena, struct file_ref, files->count + 1), files->count };
    if (!bare.files)
        return -ENOMEM;
    for (size_t i = 0; i < files->count; i++)
        bare.files[i] = files->files[i];
    file_list_forget_contents(&bare);
    out->variant = file_list_digest(files);
    out->files = encode(&file_list_schema, &bare, arena);
    return arena->failed ? -ENOMEM : 0;
}

/* Inputs only serve to describe or rebuild an entry, so they may not crowd out results. */
static int prepare_inputs(const struct entry *entry, uint64_t budget, struct arena *arena,
                          struct prepared *out)
{
    uint64_t bytes = entry->request.size;
    for (size_t i = 0; i < entry->files.count; i++) {
        const struct file_ref *file = &entry->files.files[i];
        if (file->kind != FILE_REGULAR)
            continue;
        struct digest digest = digest_of(file->contents.data, file->contents.size);
        if (!digest_equal(&digest, &file->digest))
            return -EBADMSG;
        bytes += file->contents.size;
    }

    jitc_request request;
    int r = schema_decode(&request_schema, entry->request, arena, &request);
    if (r < 0)
        return r;
    out->source = span_of(request.source, request.source_size);
    request.source_size = 0;
    out->request = encode(&request_schema, &request, arena);
    out->has_inputs = bytes <= budget / 8;
    out->input_bytes = out->has_inputs ? bytes : 0;
    return arena->failed ? -ENOMEM : 0;
}

static int prepare_record(const struct entry *entry, struct arena *arena, struct prepared *out)
{
    if (entry->kind == ENTRY_PART) {
        out->record.binary = entry->record;
        return 0;
    }
    int r = record_parse(entry->record, &out->record);
    return r < 0 ? r : record_program(&out->record, arena, &out->program);
}

/* Users are charged for all that they make the store write, or one could crowd out the others. */
static uint64_t overhead_of(const struct entry *entry, const struct prepared *prepared)
{
    uint64_t bytes = ENTRY_ROWS_BYTES + prepared->files.size + prepared->record.log.size +
                     2 * prepared->record.metadata.size;
    bytes += 2 * strlen(entry->name ?: "") + strlen(entry->options ?: "");
    for (size_t i = 0; i < prepared->program.kernel_count; i++)
        bytes += DESCRIPTION_ROW_BYTES * (1 + prepared->program.kernels[i]->arg_count);
    return bytes;
}

static int prepare(const struct store_change *change, uint64_t budget, struct arena *arena,
                   struct prepared *out)
{
    const struct entry *entry = &change->entry;
    int r = change->type == STORE_TOUCH ? 0 : prepare_files(&entry->files, arena, out);
    if (r < 0 || change->type != STORE_PUT)
        return r;

    if (entry->kind > ENTRY_PART)
        return -EINVAL;
    r = prepare_record(entry, arena, out);
    if (r < 0)
        return r;
    out->overhead = overhead_of(entry, out);
    if (out->record.binary.size + out->overhead > budget / 4 * 3)
        return -EFBIG; /* it would push out all else, and then itself */
    return entry->request.size == 0 ? 0 : prepare_inputs(entry, budget, arena, out);
}

/* If the content is stored already but damaged, this repairs it for every entry that holds it. */
static int64_t add_content(struct sql *sql, uint32_t uid, struct span data,
                           const struct digest *known)
{
    struct digest digest = known ? *known : digest_of(data.data, data.size);
    int64_t id = SQL_RUN(sql, "SELECT id FROM contents WHERE digest = ?1 AND uid = ?2",
                         SQL_DIGEST(&digest), SQL_INT(uid));
    if (id) {
        SQL_RUN(sql, "UPDATE contents SET data = ?2 WHERE id = ?1 AND data IS NOT ?2", SQL_INT(id),
                SQL_BLOB(data));
        return id;
    }
    SQL_RUN(sql, "INSERT INTO contents (uid, digest, data) VALUES (?1, ?2, ?3)", SQL_INT(uid),
            SQL_DIGEST(&digest), SQL_BLOB(data));
    return sqlite3_last_insert_rowid(sql->handle);
}

static void hold(struct sql *sql, int64_t id, int64_t slot, int64_t content)
{
    SQL_RUN(sql, "INSERT INTO holds VALUES (?1, ?2, ?3)", SQL_INT(id), SQL_INT(slot),
            SQL_INT(content));
}

/* Returns the id of the content that holds the source. */
static int64_t add_inputs(struct sql *sql, int64_t id, const struct entry *entry,
                          const struct prepared *prepared)
{
    for (size_t i = 0; i < entry->files.count; i++) {
        const struct file_ref *file = &entry->files.files[i];
        if (file->kind == FILE_REGULAR)
            hold(sql, id, (int64_t)i, add_content(sql, entry->uid, file->contents, &file->digest));
    }
    hold(sql, id, SLOT_REQUEST, add_content(sql, entry->uid, prepared->request, NULL));
    int64_t source = add_content(sql, entry->uid, prepared->source, NULL);
    hold(sql, id, SLOT_SOURCE, source);
    return source;
}

static void add_argument(struct sql *sql, int64_t id, size_t kernel, size_t position,
                         const jitc_arg *arg)
{
    SQL_RUN(sql,
            "INSERT INTO arguments VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10,"
            " checksum(?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10))",
            SQL_INT(id), SQL_INT(kernel), SQL_INT(position), SQL_TEXT(arg->name),
            SQL_TEXT(arg->type), SQL_TEXT(arg_kind_names[arg->kind]),
            SQL_TEXT(address_space_names[arg->address_space]), SQL_INT(arg->offset),
            SQL_INT(arg->size), SQL_INT(arg->alignment));
}

static void add_kernel(struct sql *sql, int64_t id, size_t position, const jitc_kernel *kernel)
{
    SQL_RUN(sql,
            "INSERT INTO kernels VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12,"
            " checksum(?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12))",
            SQL_INT(id), SQL_INT(position), SQL_TEXT(kernel->name),
            SQL_TEXT(stage_names[kernel->stage]), SQL_INT(kernel->code_size),
            SQL_INT(kernel->args_size), SQL_INT(kernel->wave_size),
            SQL_INT(kernel->vector_registers), SQL_INT(kernel->scalar_registers),
            SQL_INT((uint64_t)kernel->vector_spills + kernel->scalar_spills),
            SQL_INT(kernel->local_memory), SQL_INT(kernel->private_memory));
    for (size_t i = 0; i < kernel->arg_count; i++)
        add_argument(sql, id, position, i, kernel->args[i]);
}

static int64_t add_row(struct sql *sql, const struct entry *entry, const struct prepared *prepared,
                       uint64_t now)
{
    const struct record *record = &prepared->record;
    int64_t binary = add_content(sql, entry->uid, record->binary, NULL);
    uint64_t checksum = XXH3_64bits(entry->record.data, entry->record.size);
    SQL_RUN(sql,
            "INSERT INTO entries (uid, key, toolchain, variant, kind, origin, name, target,"
            " options, rejected, compile_us, created, bytes, binary, has_inputs, record_checksum,"
            " files, overhead, metadata, log, checksum) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9,"
            " ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19, ?20, checksum(?1, ?2, ?3, ?4, ?5,"
            " ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18))",
            SQL_INT(entry->uid), SQL_DIGEST(&entry->key), SQL_DIGEST(&entry->toolchain),
            SQL_DIGEST(&prepared->variant), SQL_INT(entry->kind), SQL_INT(entry->origin),
            SQL_TEXT(entry->name), SQL_TEXT(entry->target), SQL_TEXT(entry->options),
            SQL_INT(record->rejected), SQL_INT(entry->compile_us), SQL_INT(now / US_PER_S),
            SQL_INT(entry->record.size + prepared->files.size), SQL_INT(binary),
            SQL_INT(prepared->has_inputs), SQL_INT(checksum), SQL_BLOB(prepared->files),
            SQL_INT(prepared->overhead), SQL_BLOB(record->metadata), SQL_BLOB(record->log));

    int64_t id = sqlite3_last_insert_rowid(sql->handle);
    hold(sql, id, SLOT_BINARY, binary);
    SQL_RUN(sql, "INSERT INTO uses VALUES (?1, ?2, ?3, 0, checksum(?1, ?2, ?3, 0))", SQL_INT(id),
            SQL_INT(entry->uid), SQL_INT(now));
    return id;
}

/* Removes the entry that this one replaces, damaged ones, and the least recently used beyond the
 * limit. Returns whether the key had any. */
static bool make_way(struct sql *sql, const struct entry *entry, const struct digest *variant,
                     removal_array *removed)
{
    sqlite3_stmt *row =
        SQL_QUERY(sql,
                  "SELECT id, toolchain = ?3 AND variant = ?4, checksum IS " ENTRY_CHECKSUM
                  " FROM entries WHERE key = ?1 AND uid = ?2 AND kind IS NOT ?5"
                  " ORDER BY (SELECT used_us FROM uses WHERE entry = id) DESC, id DESC",
                  SQL_DIGEST(&entry->key), SQL_INT(entry->uid), SQL_DIGEST(&entry->toolchain),
                  SQL_DIGEST(variant), SQL_INT(ENTRY_REMOVAL));
    bool had_any = false;
    for (size_t kept = 1; sql_next(sql, row); had_any = true) {
        bool replaced = sql_integer(row, 1), intact = sql_integer(row, 2);
        if (replaced || !intact || ++kept > LIMIT_VARIANTS)
            evict_entry(sql, sql_integer(row, 0), replaced || !intact ? NULL : removed);
    }
    return had_any;
}

static enum store_relation relation_of(struct sql *sql, int64_t id, const struct entry *entry,
                                       int64_t source)
{
    sqlite3_stmt *row =
        SQL_QUERY(sql,
                  "SELECT options = ?5, (SELECT content FROM holds WHERE entry = id AND slot = ?6)"
                  " FROM entries WHERE kind = 0 AND uid = ?1 AND name = ?2 AND target = ?3"
                  " AND id < ?4 ORDER BY id DESC",
                  SQL_INT(entry->uid), SQL_TEXT(entry->name), SQL_TEXT(entry->target), SQL_INT(id),
                  SQL_TEXT(entry->options), SQL_INT(SLOT_SOURCE));
    enum store_relation relation = RELATION_NONE;
    for (unsigned i = 0; i < RELATIVES && sql_next(sql, row); i++) {
        bool same_options = sql_integer(row, 0);
        int64_t other = sqlite3_column_int64(row, 1);
        if (!same_options && source && other == source)
            return RELATION_OPTIONS_CHANGED;
        /* Two programs without a name are related only if they have the same source. */
        if (!string_is_empty(entry->name) && relation != RELATION_SOURCE_CHANGED)
            relation = same_options || (source && other) ? RELATION_SOURCE_CHANGED
                                                         : RELATION_OPTIONS_CHANGED;
    }
    return relation;
}

static void touch(struct sql *sql, const struct entry *entry, uint64_t uses, uint64_t now)
{
    /* Clients report their own hits. Past 63 bits SQLite's sum would turn into a float. */
    uint64_t hits = uses < UINT32_MAX ? uses : UINT32_MAX;
    SQL_RUN(sql,
            "UPDATE uses SET used_us = ?4, hits = hits + ?5,"
            " checksum = checksum(entry, uid, ?4, hits + ?5) WHERE entry IN"
            " (SELECT id FROM entries WHERE key = ?1 AND uid = ?2 AND ?3 IN (0, id))",
            SQL_DIGEST(&entry->key), SQL_INT(entry->uid), SQL_INT(entry->id), SQL_INT(now),
            SQL_INT(hits));
}

/* Returns the id of an intact entry that a copy from elsewhere must not replace, or 0. Such an
 * entry was compiled here, or is the same result with inputs that the copy lacks. */
static uint64_t find_better(struct sql *sql, const struct entry *entry,
                            const struct prepared *prepared)
{
    uint64_t checksum = XXH3_64bits(entry->record.data, entry->record.size);
    uint64_t id = (uint64_t)SQL_RUN(
        sql,
        "SELECT id FROM entries WHERE key = ?1 AND uid = ?2 AND toolchain = ?3 AND variant = ?4"
        " AND (origin = ?5 OR (has_inputs > ?6 AND record_checksum = ?7))",
        SQL_DIGEST(&entry->key), SQL_INT(entry->uid), SQL_DIGEST(&entry->toolchain),
        SQL_DIGEST(&prepared->variant), SQL_INT(ORIGIN_WORKER), SQL_INT(prepared->has_inputs),
        SQL_INT(checksum));
    return id && rows_are_intact(sql, id) ? id : 0;
}

static void put(struct sql *sql, struct batch *batch, struct store_change *change,
                const struct prepared *prepared)
{
    const struct entry *entry = &change->entry;
    uint64_t better = change->is_copy ? find_better(sql, entry, prepared) : 0;
    if (better) {
        touch(sql, &(struct entry){ .id = better, .uid = entry->uid, .key = entry->key }, 0,
              store_clock_tick(&batch->clock, sql));
        return;
    }

    bool was_known = make_way(sql, entry, &prepared->variant, &batch->removed);
    int64_t id = add_row(sql, entry, prepared, store_clock_tick(&batch->clock, sql));
    for (size_t i = 0; i < prepared->program.kernel_count; i++)
        add_kernel(sql, id, i, prepared->program.kernels[i]);
    int64_t source = prepared->has_inputs ? add_inputs(sql, id, entry, prepared) : 0;
    if (!was_known && entry->kind == ENTRY_COMPILED)
        change->relation = relation_of(sql, id, entry, source);
    change->was_removed =
        entry->kind == ENTRY_BLOB &&
        SQL_RUN(sql, "SELECT 1 FROM entries WHERE key = ?1 AND uid = ?2 AND kind = ?3",
                SQL_DIGEST(&entry->key), SQL_INT(entry->uid), SQL_INT(ENTRY_REMOVAL));
}

static void remove_blobs(struct sql *sql, const struct entry *blob, struct prepared *prepared,
                         uint64_t now)
{
    SQL_RUN(sql, "DELETE FROM entries WHERE key = ?1 AND uid = ?2 AND kind IN (?3, ?4)",
            SQL_DIGEST(&blob->key), SQL_INT(blob->uid), SQL_INT(ENTRY_BLOB),
            SQL_INT(ENTRY_REMOVAL));

    /* The mark names a toolchain that none has, so that a daemon which does not know this kind of
     * entry never serves it. */
    struct entry mark = {
        .key = blob->key,
        .toolchain = { { 1 } },
        .kind = ENTRY_REMOVAL,
        .origin = ORIGIN_CLIENT,
        .uid = blob->uid,
        .target = blob->target,
    };
    prepared->overhead = ENTRY_ROWS_BYTES;
    add_row(sql, &mark, prepared, now);
}

/* A damaged row is left as it is, or its new checksum would vouch for the damage. */
static void restamp(struct sql *sql, const struct entry *entry, const struct prepared *prepared)
{
    SQL_RUN(sql,
            "UPDATE entries SET files = ?4, checksum = (SELECT " ENTRY_CHECKSUM
            " FROM (SELECT ?4 AS files))"
            " WHERE key = ?1 AND uid = ?2 AND variant = ?3 AND checksum IS " ENTRY_CHECKSUM,
            SQL_DIGEST(&entry->key), SQL_INT(entry->uid), SQL_DIGEST(&prepared->variant),
            SQL_BLOB(prepared->files));
}

static void write_batch(struct sql *sql, void *context)
{
    struct batch *batch = context;
    batch->clock = store_clock_read(sql);
    for (size_t i = 0; i < batch->count && !sql->error; i++) {
        struct store_change *change = batch->changes[i];
        if (change->result < 0)
            continue;
        if (change->type == STORE_PUT)
            put(sql, batch, change, &batch->prepared[i]);
        else if (change->type == STORE_RESTAMP)
            restamp(sql, &change->entry, &batch->prepared[i]);
        else if (change->type == STORE_REMOVE)
            remove_blobs(sql, &change->entry, &batch->prepared[i],
                         store_clock_tick(&batch->clock, sql));
        else
            touch(sql, &change->entry, change->uses, store_clock_tick(&batch->clock, sql));
    }
}

/* Estimates what @batch adds to the log. The eviction after a put moves as many bytes again. */
static uint64_t log_bytes_of(const struct batch *batch)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < batch->count; i++) {
        const struct prepared *prepared = &batch->prepared[i];
        if (batch->changes[i]->result == 0)
            bytes += prepared->record.binary.size + prepared->overhead + prepared->input_bytes;
    }
    return bytes > 0 ? 2 * (bytes + PUT_PAGES_BYTES) : 0;
}

void store_apply(struct store *store, struct store_change *const *changes, size_t count)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    struct batch batch = {
        .changes = changes,
        .prepared = ARENA_NEW(&arena, struct prepared, count),
        .count = count,
    };
    uint64_t budget = database_budget(store->database);
    for (size_t i = 0; i < count; i++) {
        changes[i]->relation = RELATION_NONE;
        changes[i]->result =
            batch.prepared ? prepare(changes[i], budget, &arena, &batch.prepared[i]) : -ENOMEM;
    }

    int r = database_write_sized(store->database, log_bytes_of(&batch), write_batch, &batch);
    for (size_t i = 0; i < count; i++)
        if (changes[i]->result == 0)
            changes[i]->result = r;
    evict_announce(store, &batch.removed);
    if (r == 0)
        evict_to_cap(store);
}
