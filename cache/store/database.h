/* The store's files and connections: transactions on them, and getting over their faults.
 *
 * One connection makes all writes and checkpoints; readers come from a pool. A database that cannot
 * be opened for writing is read as it lies on disk, and each write tries to open it again. One that
 * is damaged is set aside by the next write. */
#pragma once

#include "cache/store/sql.h"
#include "proto/wire/messages.h"

#define DATABASE_FINDINGS 4

struct database;

/* The body of a transaction. A write's body runs a second time if the database had to be rebuilt.
 */
typedef void database_work(struct sql *sql, void *context);

/* Fails only with -ENOMEM, or with -EBUSY, logged, if another process has the directory. */
int database_open(const char *directory, uint64_t max_bytes, struct database **ret_database);
void database_close(struct database *database);

/* If there is no database to read, this does not run @work and returns 0. */
int database_read(struct database *database, database_work *work, void *context);
int database_write(struct database *database, database_work *work, void *context);

/* The same for a write that adds about @bytes to the log. Either fails with -EBUSY if another
 * program's read keeps the log from being emptied, and the size cap leaves it no room. */
int database_write_sized(struct database *database, uint64_t bytes, database_work *work,
                         void *context);

uint64_t database_max_bytes(const struct database *database);

/* Returns how large the database may be, so that it and its log stay under the cap together. */
uint64_t database_budget(const struct database *database);
uint64_t database_used_bytes(struct sql *sql);
uint64_t database_disk_bytes(struct database *database);

/* Has @fill fill empty tables from the attached database "old", which is this one, and then puts
 * them in its place in one transaction. Readers go on meanwhile. A failure changes nothing. */
int database_replace(struct database *database, database_work *fill, void *context);

/* Empties the log, and removes a database that was set aside: both hold what has been deleted. */
void database_shrink(struct database *database);
void database_rest(struct database *database);

const char *database_directory(const struct database *database);
size_t database_findings(struct database *database, struct arena *arena,
                         struct finding ret_findings[DATABASE_FINDINGS]);
