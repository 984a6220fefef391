#include "cache/store/database.h"

#include "cache/store/directory.h"
#include "cache/store/tables.h"
#include "proto/base/log.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <utlist.h>

#define EXITING_DAEMON_US (2 * US_PER_S)
#define BUSY_WAIT_MS 250
#define CHECKPOINT_POLL_US 1000
#define MAX_LOG_BYTES (128 * MIB)
#define LOG_INDEX_BYTES (32 * KIB)
#define SMALL_WRITE_BYTES (UINT64_C(8) * TABLES_PAGE_BYTES)
#define HELD_LOG "another program keeps a read of it open, and its log has no room left"

enum file { FILE_MAIN, FILE_LOG, FILE_LOG_INDEX, FILE_ASIDE, FILE_DRAFT, FILE_COUNT };
static const char *const file_suffixes[FILE_COUNT] = { "", "-wal", "-shm", ".damaged", ".draft" };

struct database {
    struct arena arena;
    const char *directory;
    const char *relocation; /* says why that is not the one asked for, or is NULL */
    uint64_t max_bytes;
    const char *names[2][FILE_COUNT]; /* the usual ones, and those used beside a newer store */
    atomic_bool beside_newer;
    atomic_bool damaged;

    pthread_mutex_t writing; /* taken before the other two */
    int lock_fd;
    struct sql *writer;      /* NULL while the database cannot be opened for writing */
    atomic_bool log_is_held; /* a reader kept the last checkpoint from emptying the log */

    pthread_rwlock_t files; /* shared by readers; exclusive while the files are opened anew */
    bool readable;
    bool frozen; /* read without locks or a log, which need a directory that can be written */

    pthread_mutex_t mutex;
    struct sql *idle_readers;
    char problem[160]; /* why the last write failed, or empty */
};

static const char *path_of(struct database *database, enum file file)
{
    return database->names[database->beside_newer][file];
}

static uint64_t size_of(struct database *database, enum file file)
{
    struct stat status;
    return stat(path_of(database, file), &status) == 0 ? (uint64_t)status.st_size : 0;
}

static uint64_t log_limit(const struct database *database)
{
    return database->max_bytes / 8 < MAX_LOG_BYTES ? database->max_bytes / 8 : MAX_LOG_BYTES;
}

uint64_t database_max_bytes(const struct database *database)
{
    return database->max_bytes;
}

uint64_t database_budget(const struct database *database)
{
    uint64_t reserved = log_limit(database) + LOG_INDEX_BYTES;
    return database->max_bytes > reserved ? database->max_bytes - reserved : 0;
}

uint64_t database_used_bytes(struct sql *sql)
{
    int64_t pages = SQL_RUN(sql, "PRAGMA page_count") - SQL_RUN(sql, "PRAGMA freelist_count");
    return (uint64_t)(pages * SQL_RUN(sql, "PRAGMA page_size"));
}

uint64_t database_disk_bytes(struct database *database)
{
    uint64_t bytes = 0;
    for (enum file file = 0; file < FILE_COUNT; file++)
        bytes += size_of(database, file);
    return bytes;
}

const char *database_directory(const struct database *database)
{
    return database->directory;
}

/* A full disk fails every write, so only the first failure and the recovery are logged. */
static void set_problem(struct database *database, const char *problem)
{
    pthread_mutex_lock(&database->mutex);
    if (*problem && !*database->problem)
        log_warning("cannot write %s: %s; results are served but not kept",
                    path_of(database, FILE_MAIN), problem);
    else if (!*problem && *database->problem)
        log_info("%s can be written again", path_of(database, FILE_MAIN));
    snprintf(database->problem, sizeof(database->problem), "%s", problem);
    pthread_mutex_unlock(&database->mutex);
}

static struct sql *open_connection(const char *path, int flags, const char *parameters)
{
    CLEANUP(buffer_free) struct buffer uri = { 0 };
    buffer_add_string(&uri, "file:");
    for (const char *at = path; *at; at++)
        buffer_printf(&uri, "%%%02x", (unsigned char)*at);
    buffer_add_string(&uri, parameters);
    return uri.failed ? NULL : sql_open(uri.data, flags);
}

static void close_readers(struct database *database)
{
    pthread_mutex_lock(&database->mutex);
    struct sql *readers = MOVE(database->idle_readers);
    pthread_mutex_unlock(&database->mutex);

    struct sql *reader, *next;
    LL_FOREACH_SAFE (readers, reader, next)
        sql_close(reader);
}

/* SQLite gives the log the mode of the main file. No connection may be open: closing any
 * descriptor of a file drops the process's locks on it. */
static int make_files_private(struct database *database)
{
    CLEANUP(closep)
    int fd = open(path_of(database, FILE_MAIN), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return negative_errno();
    for (enum file file = 0; file < FILE_COUNT; file++)
        chmod(path_of(database, file), 0600);
    return 0;
}

static int open_writer(struct database *database, int wait_ms)
{
    int r = make_files_private(database);
    CLEANUP(sql_closep)
    struct sql *sql =
        r < 0 ? NULL : open_connection(path_of(database, FILE_MAIN), SQLITE_OPEN_READWRITE, "");
    if (!sql) {
        r = r < 0 ? r : -ENOMEM;
        set_problem(database, strerror(-r));
        return r;
    }

    if (!sql->error) {
        sqlite3_busy_timeout(sql->handle, wait_ms);
        /* Until the tables are known to be ours, closing must not write to them. */
        sqlite3_db_config(sql->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    }
    /* After a power cut the last commits may be gone, but the database is whole. */
    sql_script(sql, "PRAGMA synchronous = NORMAL");
    tables_prepare(sql);
    sql_script(sql, "PRAGMA journal_mode = WAL;"
                    "PRAGMA temp_store = MEMORY; PRAGMA secure_delete = FAST;"
                    "PRAGMA cache_size = -8192");
    r = sql_end(sql);
    if (r == -EUCLEAN || r == -EPROTONOSUPPORT)
        log_warning("cannot use %s: %s", path_of(database, FILE_MAIN), sql->message);
    else
        set_problem(database, r < 0 ? sql->message : "");
    if (r < 0)
        return r;

    sqlite3_db_config(sql->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    /* Writing over the log is faster than growing it, so it is cut only when past its limit. */
    sqlite3_wal_autocheckpoint(sql->handle, (int)(1 + log_limit(database) / 8 / TABLES_PAGE_BYTES));
    database->writer = MOVE(sql);
    return 0;
}

static void set_aside(struct database *database)
{
    log_warning("%s is damaged; it becomes %s, and the cache starts empty",
                path_of(database, FILE_MAIN), path_of(database, FILE_ASIDE));
    /* The log goes first: replayed into a new database, it would damage that. */
    unlink(path_of(database, FILE_LOG));
    unlink(path_of(database, FILE_LOG_INDEX));
    rename(path_of(database, FILE_MAIN), path_of(database, FILE_ASIDE));
}

static bool files_are_trusted(struct database *database)
{
    for (enum file file = 0; file < FILE_ASIDE; file++)
        if (!directory_trusts(path_of(database, file)))
            return false;
    return true;
}

static void open_files(struct database *database, int wait_ms)
{
    if (!files_are_trusted(database)) {
        set_problem(database, "it belongs to another user");
        return;
    }
    int r = database->lock_fd < 0 ? -ENOLCK : open_writer(database, wait_ms);
    if (r == -EUCLEAN) {
        set_aside(database);
        r = open_writer(database, wait_ms);
    }
    if (r == -EPROTONOSUPPORT && !database->beside_newer) {
        database->beside_newer = true;
        open_files(database, wait_ms);
        return;
    }
    if (r == -EUCLEAN || r == -EPROTONOSUPPORT)
        set_problem(database, "it is not a store that this version can use");
    database->frozen = r < 0;
    database->readable = size_of(database, FILE_MAIN) > 0;
}

/* Takes the lock unless we hold it on a directory that still exists. Returns the id of a process
 * that has it instead, or -1. */
static pid_t lock_directory(struct database *database, uint64_t wait_us)
{
    struct stat status;
    if (database->lock_fd >= 0 && fstat(database->lock_fd, &status) == 0 && status.st_nlink > 0)
        return -1;
    closep(&database->lock_fd);

    pid_t holder = -1;
    int r = directory_lock(database->directory, wait_us, &holder);
    if (r >= 0)
        database->lock_fd = r;
    else if (r != -EBUSY || wait_us == 0)
        set_problem(database, r == -EBUSY ? "another daemon has the directory" : strerror(-r));
    return holder;
}

static void reopen(struct database *database)
{
    pthread_rwlock_wrlock(&database->files);
    close_readers(database);
    bool damaged = atomic_exchange(&database->damaged, false) && database->writer;
    sql_close(MOVE(database->writer));
    database->readable = false;

    lock_directory(database, 0);
    if (damaged && database->lock_fd >= 0)
        set_aside(database);
    open_files(database, 0);
    pthread_rwlock_unlock(&database->files);
}

static struct database *database_new(const char *directory, uint64_t max_bytes)
{
    struct database *database = malloc(sizeof(*database));
    if (!database)
        return NULL;
    *database = (struct database){
        .max_bytes = max_bytes,
        .writing = PTHREAD_MUTEX_INITIALIZER,
        .lock_fd = -1,
        .files = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
    };

    struct arena *arena = &database->arena;
    const char *obstacle;
    database->directory = directory_choose(directory, arena, &obstacle);
    if (obstacle && !arena->failed) {
        database->max_bytes = MIN(max_bytes, directory_room(database->directory));
        database->relocation =
            arena_printf(arena, "%s%s, so %s is used", directory, obstacle, database->directory);
    }
    for (enum file file = 0; file < FILE_COUNT && !arena->failed; file++) {
        const char *suffix = file_suffixes[file];
        database->names[0][file] =
            arena_printf(arena, "%s/cache.db%s", database->directory, suffix);
        database->names[1][file] =
            arena_printf(arena, "%s/cache-v%d.db%s", database->directory, tables_version(), suffix);
    }
    return database;
}

int database_open(const char *directory, uint64_t max_bytes, struct database **ret_database)
{
    /* SQLite's memory statistics would put one mutex around all of its allocations. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);

    struct database *database = database_new(directory ? directory : "", max_bytes);
    if (!database || database->arena.failed) {
        database_close(database);
        return -ENOMEM;
    }
    if (database->relocation)
        log_info("%s", database->relocation);

    pid_t holder = lock_directory(database, EXITING_DAEMON_US);
    if (holder >= 0) {
        log_error("%s is in use by another jitcd (pid %d)", database->directory, (int)holder);
        database_close(database);
        return -EBUSY;
    }
    open_files(database, BUSY_WAIT_MS);
    *ret_database = database;
    return 0;
}

void database_close(struct database *database)
{
    if (!database)
        return;
    if (database->damaged && database->writer)
        reopen(database);
    close_readers(database);
    sql_close(database->writer);
    closep(&database->lock_fd);
    arena_free(&database->arena);
    free(database);
}

static struct sql *take_reader(struct database *database)
{
    pthread_mutex_lock(&database->mutex);
    struct sql *sql = database->idle_readers;
    if (sql)
        LL_DELETE(database->idle_readers, sql);
    pthread_mutex_unlock(&database->mutex);
    if (sql)
        return sql;

    /* The file is not mapped, since a failing disk or a truncated file would then be a SIGBUS. Each
     * binary is read once, so the fastest page cache is one that fits in the processor's cache. */
    sql = open_connection(path_of(database, FILE_MAIN), SQLITE_OPEN_READONLY,
                          database->frozen ? "?immutable=1" : "");
    if (!sql)
        return NULL;
    sql_script(sql, "PRAGMA busy_timeout = 50; PRAGMA cache_size = -256;"
                    "PRAGMA temp_store = MEMORY");
    if (database->frozen && SQL_RUN(sql, "PRAGMA user_version") != tables_version())
        sql_fail(sql, -EUCLEAN, "it is of another version");
    return sql;
}

static int read_once(struct database *database, database_work *work, void *context)
{
    CLEANUP(sql_closep) struct sql *sql = take_reader(database);
    if (!sql)
        return -ENOMEM;
    SQL_RUN(sql, "BEGIN");
    if (!sql->error)
        work(sql, context);

    int r = sql_end(sql);
    if (r == -EUCLEAN && database->frozen)
        return 0;
    if (r == -EUCLEAN)
        database->damaged = true;
    if (r < 0) {
        log_warning("cannot read %s: %s", path_of(database, FILE_MAIN), sql->message);
        return r;
    }
    pthread_mutex_lock(&database->mutex);
    LL_PREPEND(database->idle_readers, sql);
    pthread_mutex_unlock(&database->mutex);
    sql = NULL;
    return 0;
}

int database_read(struct database *database, database_work *work, void *context)
{
    pthread_rwlock_rdlock(&database->files);
    int r = database->readable ? read_once(database, work, context) : 0;
    pthread_rwlock_unlock(&database->files);
    return r;
}

/* Tries again and again, and leaves no waiting to SQLite: that waits for a reader's slot to fall
 * free, and steady lookups keep taking the slot over. A new try sees that they have moved on. */
static bool checkpoint(sqlite3 *handle, uint64_t wait_us)
{
    sqlite3_busy_timeout(handle, 0);
    for (uint64_t deadline = now_us() + wait_us;; usleep(CHECKPOINT_POLL_US)) {
        int r = sqlite3_wal_checkpoint_v2(handle, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
        if (r != SQLITE_BUSY)
            break;
        if (now_us() >= deadline)
            return false;
    }
    sqlite3_busy_timeout(handle, BUSY_WAIT_MS);
    return true;
}

static void empty_log(struct database *database)
{
    /* A reader that stays costs one wait, not one for each write. */
    uint64_t wait_us = database->log_is_held ? 0 : BUSY_WAIT_MS * US_PER_MS;
    bool is_held = !checkpoint(database->writer->handle, wait_us);
    if (atomic_exchange(&database->log_is_held, is_held) && !is_held)
        set_problem(database, "");
}

/* SQLite cannot reuse the log while a reader looks at an older state, so every write then adds to
 * it. Past its own share the log may take half of the free space: the database needs the other half
 * when the log is finally copied into it. */
static bool log_has_room(struct database *database, uint64_t bytes)
{
    uint64_t log_bytes = size_of(database, FILE_LOG);
    uint64_t needed = log_bytes + SMALL_WRITE_BYTES + bytes;
    if (log_bytes == 0 || needed <= log_limit(database))
        return true;
    empty_log(database);
    return !database->log_is_held ||
           database_disk_bytes(database) - log_bytes + 2 * needed <= database->max_bytes;
}

/* People clear a cache by removing its directory, which leaves the writer on a deleted file. */
static bool has_moved(struct sql *sql)
{
    int moved = 0;
    sqlite3_file_control(sql->handle, NULL, SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved;
}

static int write_once(struct database *database, uint64_t bytes, database_work *work, void *context)
{
    if (!database->writer || database->damaged || has_moved(database->writer))
        reopen(database);
    struct sql *sql = database->writer;
    if (!sql)
        return -EROFS;
    if (!log_has_room(database, bytes)) {
        set_problem(database, HELD_LOG);
        return -EBUSY;
    }

    int64_t changes = sqlite3_total_changes64(sql->handle);
    SQL_RUN(sql, "BEGIN IMMEDIATE");
    if (!sql->error)
        work(sql, context);
    bool wrote = sqlite3_total_changes64(sql->handle) != changes;
    int r = sql_end(sql);

    /* A program that keeps the write lock costs us one wait, not one for each write. */
    sqlite3_busy_timeout(sql->handle, r == -EBUSY ? 0 : BUSY_WAIT_MS);
    if (r == -EUCLEAN)
        database->damaged = true;
    else if (r < 0 || (wrote && !database->log_is_held))
        set_problem(database, r < 0 ? sql->message : "");

    if (r == -ENOSPC || size_of(database, FILE_LOG) > log_limit(database))
        empty_log(database);
    if (r == -ENOSPC ||
        (size_of(database, FILE_ASIDE) > 0 && database_disk_bytes(database) > database->max_bytes))
        unlink(path_of(database, FILE_ASIDE));
    return r;
}

int database_write_sized(struct database *database, uint64_t bytes, database_work *work,
                         void *context)
{
    pthread_mutex_lock(&database->writing);
    int r = write_once(database, bytes, work, context);
    if (r == -EUCLEAN)
        r = write_once(database, bytes, work, context);
    pthread_mutex_unlock(&database->writing);
    return r;
}

int database_write(struct database *database, database_work *work, void *context)
{
    return database_write_sized(database, 0, work, context);
}

/* Makes empty tables in a file that has lost its name, so that a crash leaves nothing behind. */
static struct sql *open_draft(struct database *database)
{
    const char *path = path_of(database, FILE_DRAFT);
    unlink(path);
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return NULL;
    close(fd);

    struct sql *draft = open_connection(path, SQLITE_OPEN_READWRITE, "");
    if (draft) {
        sql_script(draft, "PRAGMA synchronous = OFF;"
                          "PRAGMA temp_store = MEMORY; PRAGMA cache_size = -16384");
        tables_create(draft);
    }
    unlink(path);
    return draft;
}

static int replace(struct database *database, database_work *fill, void *context)
{
    if (!database->writer || database->damaged || has_moved(database->writer))
        return -EROFS;
    empty_log(database);
    uint64_t room = database->max_bytes - MIN(database->max_bytes, database_disk_bytes(database));
    CLEANUP(sql_closep) struct sql *draft = database->log_is_held ? NULL : open_draft(database);
    if (!draft)
        return -EBUSY;

    /* The draft and its copy in the log must fit under the cap. */
    char limit[64];
    snprintf(limit, sizeof(limit), "PRAGMA max_page_count = %" PRIu64,
             1 + room / 2 / TABLES_PAGE_BYTES);
    sql_script(draft, limit);
    SQL_RUN(draft, "ATTACH ?1 AS old",
            SQL_TEXT(sqlite3_db_filename(database->writer->handle, "main")));
    SQL_RUN(draft, "BEGIN");
    fill(draft, context);
    int r = sql_end(draft);
    if (r < 0)
        return r;

    sql_overwrite(database->writer, draft);
    return sql_end(database->writer);
}

int database_replace(struct database *database, database_work *fill, void *context)
{
    pthread_mutex_lock(&database->writing);
    int r = replace(database, fill, context);
    pthread_mutex_unlock(&database->writing);
    return r;
}

void database_shrink(struct database *database)
{
    pthread_mutex_lock(&database->writing);
    if (database->writer) {
        empty_log(database);
        unlink(path_of(database, FILE_ASIDE));
    }
    pthread_mutex_unlock(&database->writing);
}

void database_rest(struct database *database)
{
    pthread_mutex_lock(&database->writing);
    close_readers(database);
    if (database->writer) {
        empty_log(database);
        sqlite3_db_release_memory(database->writer->handle);
    }
    pthread_mutex_unlock(&database->writing);
}

size_t database_findings(struct database *database, struct arena *arena,
                         struct finding ret_findings[DATABASE_FINDINGS])
{
    /* The reader may have left since the last write. */
    if (database->log_is_held && pthread_mutex_trylock(&database->writing) == 0) {
        if (database->writer)
            empty_log(database);
        pthread_mutex_unlock(&database->writing);
    }

    const char *path = path_of(database, FILE_MAIN);
    pthread_mutex_lock(&database->mutex);
    bool failing = *database->problem || database->log_is_held;
    const char *state = arena_strdup(arena, path);
    if (*database->problem)
        state = arena_printf(arena, "cannot write %s: %s; results are not kept", path,
                             database->problem);
    else if (failing)
        state = arena_printf(arena,
                             "another program keeps a read of %s open; results are kept only "
                             "until its log has no room left",
                             path);
    pthread_mutex_unlock(&database->mutex);

    size_t count = 0;
    ret_findings[count++] = (struct finding){ "store", state, failing };
    if (database->relocation)
        ret_findings[count++] = (struct finding){ "store", database->relocation, false };
    if (database->beside_newer) {
        state = arena_printf(arena, "%s is of a newer version of jitc, and is left untouched",
                             database->names[0][FILE_MAIN]);
        ret_findings[count++] = (struct finding){ "store", state, false };
    }
    if (size_of(database, FILE_ASIDE) > 0) {
        state = arena_printf(arena, "a damaged store was set aside as %s",
                             path_of(database, FILE_ASIDE));
        ret_findings[count++] = (struct finding){ "store", state, false };
    }
    return count;
}
