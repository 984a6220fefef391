#include "cache/store/tables.h"

#include <stdio.h>

#define APPLICATION_ID 0x6a697463 /* "jitc" */

/* Step N takes the tables from version N to N + 1. A step that has been released never changes. */
static const char *const migrations[] = {
    /* Binaries, sources and headers, once for each user who has them. */
    "CREATE TABLE contents (id INTEGER PRIMARY KEY, uid INTEGER, digest BLOB, data BLOB);"
    "CREATE UNIQUE INDEX contents_by_digest ON contents (digest, uid);"

    /* An id is never used twice, since it is the cursor of a listing. Long columns come last. */
    "CREATE TABLE entries (id INTEGER PRIMARY KEY AUTOINCREMENT, uid INTEGER, key BLOB,"
    " toolchain BLOB, variant BLOB, kind INTEGER, origin INTEGER, name TEXT, target TEXT,"
    " rejected INTEGER, compile_us INTEGER, created INTEGER, bytes INTEGER, binary INTEGER,"
    " has_inputs INTEGER, overhead INTEGER, record_checksum INTEGER, checksum INTEGER,"
    " options TEXT, files BLOB, metadata BLOB, log BLOB);"
    "CREATE INDEX entries_by_key ON entries (key, uid);"
    "CREATE INDEX entries_by_name ON entries (uid, name, target) WHERE kind = 0;"

    "CREATE TABLE holds (entry INTEGER, slot INTEGER, content INTEGER,"
    " PRIMARY KEY (entry, slot)) WITHOUT ROWID;"
    "CREATE INDEX holds_by_content ON holds (content);"

    /* Uses have a table of their own, so that a hit rewrites a few bytes and not the entry's row.
     */
    "CREATE TABLE uses (entry INTEGER PRIMARY KEY, uid INTEGER, used_us INTEGER, hits INTEGER,"
    " checksum INTEGER);"
    "CREATE INDEX uses_by_age ON uses (uid, used_us);"

    /* These two tables are for people's queries. Results are served from the entry's metadata. */
    "CREATE TABLE kernels (entry INTEGER, position INTEGER, name TEXT, stage TEXT,"
    " code_size INTEGER, args_size INTEGER, wave_size INTEGER, vector_registers INTEGER,"
    " scalar_registers INTEGER, spills INTEGER, local_memory INTEGER, private_memory INTEGER,"
    " checksum INTEGER, PRIMARY KEY (entry, position)) WITHOUT ROWID;"
    "CREATE TABLE arguments (entry INTEGER, kernel INTEGER, position INTEGER, name TEXT,"
    " type TEXT, kind TEXT, address_space TEXT, offset INTEGER, size INTEGER, alignment INTEGER,"
    " checksum INTEGER, PRIMARY KEY (entry, kernel, position)) WITHOUT ROWID;"

    "CREATE TABLE counters (uid INTEGER, target TEXT, name TEXT, value INTEGER, checksum INTEGER,"
    " PRIMARY KEY (uid, target, name)) WITHOUT ROWID;"
    "CREATE TABLE notes (name TEXT PRIMARY KEY, value BLOB, checksum INTEGER) WITHOUT ROWID;"

    /* The triggers keep these sums, so that nothing has to count a million rows. */
    "CREATE TABLE totals (uid INTEGER, target TEXT, kind INTEGER, toolchain BLOB, entries INTEGER,"
    " bytes INTEGER, PRIMARY KEY (uid, target, kind, toolchain)) WITHOUT ROWID;"
    "CREATE TABLE shares (uid INTEGER PRIMARY KEY, bytes INTEGER);"

    "CREATE TRIGGER entry_added AFTER INSERT ON entries BEGIN"
    " INSERT INTO totals VALUES (new.uid, new.target, new.kind, new.toolchain, 1, new.bytes)"
    "  ON CONFLICT DO UPDATE SET entries = entries + 1, bytes = bytes + new.bytes;"
    " INSERT INTO shares VALUES (new.uid, new.overhead)"
    "  ON CONFLICT DO UPDATE SET bytes = bytes + excluded.bytes;"
    "END;"
    "CREATE TRIGGER entry_removed BEFORE DELETE ON entries BEGIN"
    " UPDATE totals SET entries = entries - 1, bytes = bytes - old.bytes"
    "  WHERE (uid, target, kind, toolchain) = (old.uid, old.target, old.kind, old.toolchain);"
    " DELETE FROM totals WHERE entries <= 0"
    "  AND (uid, target, kind, toolchain) = (old.uid, old.target, old.kind, old.toolchain);"
    " UPDATE shares SET bytes = bytes - old.overhead WHERE uid = old.uid;"
    " DELETE FROM holds WHERE entry = old.id;"
    " DELETE FROM uses WHERE entry = old.id;"
    " DELETE FROM kernels WHERE entry = old.id;"
    " DELETE FROM arguments WHERE entry = old.id;"
    "END;"
    "CREATE TRIGGER content_added AFTER INSERT ON contents BEGIN"
    " INSERT INTO shares VALUES (new.uid, 128 + length(new.data))"
    "  ON CONFLICT DO UPDATE SET bytes = bytes + excluded.bytes;"
    "END;"
    "CREATE TRIGGER content_released AFTER DELETE ON holds"
    " WHEN NOT EXISTS (SELECT 1 FROM holds WHERE content = old.content) BEGIN"
    " UPDATE shares SET bytes = bytes - (SELECT 128 + length(data) FROM contents"
    "  WHERE id = old.content) WHERE uid = (SELECT uid FROM contents WHERE id = old.content);"
    " DELETE FROM contents WHERE id = old.content;"
    "END;",
};

int tables_version(void)
{
    return COUNT_OF(migrations);
}

static void migrate(struct sql *sql, int64_t version, const char *journal)
{
    /* The page size and vacuuming cannot be set once the journal is a WAL. Full vacuuming gives
     * freed pages back to the file system with each commit. */
    char text[128];
    snprintf(text, sizeof(text),
             "PRAGMA page_size = %d; PRAGMA auto_vacuum = FULL;"
             "PRAGMA journal_mode = %s; BEGIN IMMEDIATE",
             TABLES_PAGE_BYTES, journal);
    sql_script(sql, text);
    for (; version < tables_version(); version++)
        sql_script(sql, migrations[version]);

    snprintf(text, sizeof(text), "PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT",
             APPLICATION_ID, tables_version());
    sql_script(sql, text);
}

void tables_create(struct sql *sql)
{
    migrate(sql, 0, "OFF");
}

void tables_prepare(struct sql *sql)
{
    int64_t version = SQL_RUN(sql, "PRAGMA user_version");
    if (version > tables_version()) {
        sql_fail(sql, -EPROTONOSUPPORT, "it was made by a newer version of jitc");
        return;
    }

    bool empty = SQL_RUN(sql, "SELECT count(*) FROM sqlite_schema") == 0;
    bool ours = version > 0 && SQL_RUN(sql, "PRAGMA application_id") == APPLICATION_ID;
    if (!ours && !(empty && version == 0))
        sql_fail(sql, -EUCLEAN, "it is not a store of jitc");
    else if (version < tables_version())
        migrate(sql, version, "WAL");
}

void tables_copy(struct sql *sql)
{
#define OF_COPIED_ENTRIES " WHERE entry IN (SELECT id FROM main.entries);"
    sql_script(sql, "INSERT INTO main.entries SELECT * FROM old.entries WHERE id NOT IN gone;"
                    "INSERT INTO main.holds SELECT * FROM old.holds" OF_COPIED_ENTRIES
                    "INSERT INTO main.uses SELECT * FROM old.uses" OF_COPIED_ENTRIES
                    "INSERT INTO main.kernels SELECT * FROM old.kernels" OF_COPIED_ENTRIES
                    "INSERT INTO main.arguments SELECT * FROM old.arguments" OF_COPIED_ENTRIES
                    "INSERT INTO main.contents SELECT * FROM old.contents"
                    " WHERE id IN (SELECT content FROM main.holds);"
                    "INSERT INTO main.counters SELECT * FROM old.counters;"
                    "INSERT INTO main.notes SELECT * FROM old.notes;"
                    "DELETE FROM main.sqlite_sequence;"
                    "INSERT INTO main.sqlite_sequence SELECT * FROM old.sqlite_sequence");
}

void tables_recount(struct sql *sql)
{
    sql_script(sql, "DELETE FROM totals; DELETE FROM shares;"
                    "INSERT OR IGNORE INTO totals SELECT uid, target, kind, toolchain, count(*),"
                    " total(bytes) FROM entries GROUP BY 1, 2, 3, 4;"
                    "INSERT INTO shares SELECT CAST(uid AS INTEGER), total(bytes) FROM"
                    " (SELECT uid, overhead AS bytes FROM entries"
                    "  UNION ALL SELECT uid, 128 + length(data) FROM contents) GROUP BY 1");
}
