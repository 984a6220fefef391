#include "cache/store/sql.h"

#include <stdio.h>
#include <xxhash.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

struct sql_statement {
    const char *text;
    sqlite3_stmt *prepared;
    UT_hash_handle hh;
};

void sql_fail(struct sql *sql, int error, const char *message)
{
    if (sql->error)
        return;
    sql->error = error;
    snprintf(sql->message, sizeof(sql->message), "%s", message);
}

static int error_of(int code)
{
    switch (code & 0xff) {
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
    case SQLITE_CONSTRAINT: /* our statements break none while the tables agree */
        return -EUCLEAN;
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
        return -EBUSY;
    case SQLITE_FULL:
        return -ENOSPC;
    case SQLITE_READONLY:
        return -EROFS;
    case SQLITE_NOMEM:
        return -ENOMEM;
    default:
        return -EIO;
    }
}

static void check(struct sql *sql, int code)
{
    if (code != SQLITE_OK && code != SQLITE_DONE && code != SQLITE_ROW)
        sql_fail(sql, error_of(code), sqlite3_errmsg(sql->handle));
}

static void checksum(sqlite3_context *context, int count, sqlite3_value **values)
{
    uint64_t sum = 0;
    for (int i = 0; i < count; i++) {
        int type = sqlite3_value_type(values[i]);
        if (type == SQLITE_INTEGER) {
            int64_t integer = sqlite3_value_int64(values[i]);
            sum = XXH3_64bits_withSeed(&integer, sizeof(integer), sum + type);
        } else {
            const void *data = sqlite3_value_blob(values[i]);
            sum = XXH3_64bits_withSeed(data, (size_t)sqlite3_value_bytes(values[i]), sum + type);
        }
    }
    sqlite3_result_int64(context, (int64_t)sum);
}

struct sql *sql_open(const char *uri, int flags)
{
    struct sql *sql = calloc(1, sizeof(*sql));
    if (!sql)
        return NULL;
    flags |= SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
    check(sql, sqlite3_open_v2(uri, &sql->handle, flags, NULL));
    if (!sql->error)
        check(sql, sqlite3_create_function(sql->handle, "checksum", -1, SQLITE_UTF8, NULL, checksum,
                                           NULL, NULL));
    return sql;
}

void sql_close(struct sql *sql)
{
    if (!sql)
        return;
    struct sql_statement *statement = sql->statements;
    HASH_CLEAR(hh, sql->statements);
    while (statement) {
        CLEANUP(freep) struct sql_statement *done = statement;
        statement = done->hh.next;
        sqlite3_finalize(done->prepared);
    }
    sqlite3_close(sql->handle);
    free(sql);
}

void sql_script(struct sql *sql, const char *text)
{
    if (!sql->error)
        check(sql, sqlite3_exec(sql->handle, text, NULL, NULL, NULL));
}

static sqlite3_stmt *prepare(struct sql *sql, const char *text)
{
    struct sql_statement *statement = NULL;
    HASH_FIND_PTR(sql->statements, &text, statement);
    if (statement) {
        sqlite3_reset(statement->prepared);
        return statement->prepared;
    }

    sqlite3_stmt *prepared = NULL;
    int code = sqlite3_prepare_v2(sql->handle, text, -1, &prepared, NULL);
    /* The text is ours, so what is wrong is the schema: a table or a column is gone. */
    check(sql, code == SQLITE_ERROR ? SQLITE_CORRUPT : code);
    if (!prepared)
        return NULL;

    statement = malloc(sizeof(*statement));
    if (statement) {
        *statement = (struct sql_statement){ .text = text, .prepared = prepared };
        HASH_ADD_PTR(sql->statements, text, statement);
        if (statement->hh.tbl)
            return prepared;
    }
    free(statement);
    sqlite3_finalize(prepared);
    check(sql, SQLITE_NOMEM);
    return NULL;
}

static int bind_value(sqlite3_stmt *statement, int index, const struct sql_value *value)
{
    const void *data = value->bytes.data ? value->bytes.data : ""; /* NULL would bind a NULL */
    if (value->type == SQLITE_INTEGER)
        return sqlite3_bind_int64(statement, index, value->integer);
    if (value->type == SQLITE_TEXT)
        return sqlite3_bind_text64(statement, index, data, value->bytes.size, SQLITE_STATIC,
                                   SQLITE_UTF8);
    return sqlite3_bind_blob64(statement, index, data, value->bytes.size, SQLITE_STATIC);
}

sqlite3_stmt *sql_bind(struct sql *sql, const char *text, const struct sql_value *values,
                       size_t count)
{
    sqlite3_stmt *statement = sql->error ? NULL : prepare(sql, text);
    for (size_t i = 0; i < count && !sql->error; i++)
        check(sql, bind_value(statement, (int)i + 1, &values[i]));
    return statement;
}

bool sql_next(struct sql *sql, sqlite3_stmt *statement)
{
    if (sql->error)
        return false;
    int code = sqlite3_step(statement);
    check(sql, code);
    return code == SQLITE_ROW;
}

int64_t sql_finish(struct sql *sql, sqlite3_stmt *statement)
{
    int64_t value = 0;
    while (sql_next(sql, statement))
        value = sqlite3_column_int64(statement, 0);
    return value;
}

int sql_end(struct sql *sql)
{
    /* A statement left at a row would keep the snapshot, and with it the whole log. */
    for (struct sql_statement *each = sql->statements; each; each = each->hh.next)
        sqlite3_reset(each->prepared);
    sqlite3_blob_close(MOVE(sql->content));
    if (!sql->error && !sqlite3_get_autocommit(sql->handle))
        SQL_RUN(sql, "COMMIT");
    if (sql->handle && !sqlite3_get_autocommit(sql->handle))
        sqlite3_exec(sql->handle, "ROLLBACK", NULL, NULL, NULL);

    int error = sql->error;
    sql->error = 0;
    return error;
}

uint64_t sql_integer(sqlite3_stmt *row, int column)
{
    return (uint64_t)sqlite3_column_int64(row, column);
}

struct span sql_span(sqlite3_stmt *row, int column)
{
    const void *data = sqlite3_column_blob(row, column);
    return span_of(data, data ? (size_t)sqlite3_column_bytes(row, column) : 0);
}

struct digest sql_digest(sqlite3_stmt *row, int column)
{
    struct digest digest = { { 0 } };
    struct span bytes = sql_span(row, column);
    if (bytes.size == sizeof(digest))
        memcpy(&digest, bytes.data, sizeof(digest));
    return digest;
}

struct span sql_copy(struct sql *sql, sqlite3_stmt *row, int column, struct arena *arena)
{
    struct span bytes = sql_span(row, column);
    const char *copy = arena_copy(arena, bytes.data, bytes.size);
    if (!copy)
        sql_fail(sql, -ENOMEM, strerror(ENOMEM));
    return copy ? span_of(copy, bytes.size) : span_of_string("");
}

int sql_open_content(struct sql *sql, uint64_t id)
{
    if (sql->error)
        return -1;
    int code = sql->content ? sqlite3_blob_reopen(sql->content, (int64_t)id)
                            : sqlite3_blob_open(sql->handle, "main", "contents", "data",
                                                (int64_t)id, 0, &sql->content);
    if (code == SQLITE_OK)
        return sqlite3_blob_bytes(sql->content);

    /* SQLITE_ERROR stands for a row that is missing or holds no blob, and spoils the handle. */
    if (code != SQLITE_ERROR)
        check(sql, code);
    sqlite3_blob_close(MOVE(sql->content));
    return -1;
}

void sql_read_content(struct sql *sql, void *out)
{
    check(sql, sqlite3_blob_read(sql->content, out, sqlite3_blob_bytes(sql->content), 0));
}

void sql_overwrite(struct sql *sql, struct sql *source)
{
    sqlite3_backup *backup = sqlite3_backup_init(sql->handle, "main", source->handle, "main");
    int code = backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(sql->handle);
    sqlite3_backup_finish(backup);
    check(sql, code);
}
