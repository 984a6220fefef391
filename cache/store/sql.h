/* One SQLite connection, used by one thread at a time.
 *
 * The first failure sets @error and makes later calls do nothing, so a caller writes a whole
 * transaction and checks once. Statements are prepared once, and are known by the address of their
 * text, which must be a constant.
 *
 * SQL can call checksum(VALUE, ...), an XXH3 of its arguments and their types. */
#pragma once

#include "proto/base/arena.h"
#include "proto/base/digest.h"

#include <sqlite3.h>

struct sql {
    sqlite3 *handle;
    struct sql_statement *statements;
    sqlite3_blob *content; /* kept by sql_open_content() until the transaction ends */
    int error;             /* -EUCLEAN if the database is damaged */
    char message[128];
    struct sql *next; /* for whoever keeps a list of them */
};

struct sql_value {
    int type;
    int64_t integer;
    struct span bytes; /* borrowed while the statement is stepped */
};

#define SQL_INT(value) { SQLITE_INTEGER, (int64_t)(value), { NULL, 0 } }
#define SQL_TEXT(text) { SQLITE_TEXT, 0, span_of_string((text) ? (text) : "") }
#define SQL_BLOB(span) { SQLITE_BLOB, 0, span }
#define SQL_DIGEST(digest) { SQLITE_BLOB, 0, span_of(digest, DIGEST_BYTES) }

/* Returns NULL only if memory ran out; any other failure is in the connection's @error. */
struct sql *sql_open(const char *uri, int flags);
void sql_close(struct sql *sql);
DEFINE_CLEANUP(struct sql *, sql_close)

void sql_fail(struct sql *sql, int error, const char *message);

/* Runs statements that are needed once. */
void sql_script(struct sql *sql, const char *text);

sqlite3_stmt *sql_bind(struct sql *sql, const char *text, const struct sql_value *values,
                       size_t count);

/* Moves to the next row. Returns false at the end or after a failure. */
bool sql_next(struct sql *sql, sqlite3_stmt *statement);

/* Runs @statement to its end. Returns the first column of its last row, or 0. */
int64_t sql_finish(struct sql *sql, sqlite3_stmt *statement);

/* Both take the text, then a value for each of ?1, ?2, ... */
#define SQL_QUERY(sql, text, ...)                                                                  \
    sql_bind(sql, text, (const struct sql_value[]){ { 0 }, __VA_ARGS__ } + 1,                      \
             COUNT_OF(((const struct sql_value[]){ { 0 }, __VA_ARGS__ })) - 1)
#define SQL_RUN(sql, ...) sql_finish(sql, SQL_QUERY(sql, __VA_ARGS__))

/* Commits, or rolls back after a failure. Returns @error, and clears it. */
int sql_end(struct sql *sql);

/* A column of the current row. The span lasts until the next row. */
uint64_t sql_integer(sqlite3_stmt *row, int column);
struct span sql_span(sqlite3_stmt *row, int column);
struct digest sql_digest(sqlite3_stmt *row, int column);
struct span sql_copy(struct sql *sql, sqlite3_stmt *row, int column, struct arena *arena);

/* Turns to the data of a row of the table "contents", and returns its size, or -1 if there is none.
 * sql_read_content() then puts it at @out, which saves the copy that a query would make. */
int sql_open_content(struct sql *sql, uint64_t id);
void sql_read_content(struct sql *sql, void *out);

/* Makes the database of @sql, which is in no transaction, a copy of that of @source. */
void sql_overwrite(struct sql *sql, struct sql *source);
