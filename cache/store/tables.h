/* The store's tables, and how those of an older version become these. */
#pragma once

#include "cache/store/sql.h"

#define TABLES_PAGE_BYTES 8192

/* What each table's checksum column covers. */
#define ENTRY_CHECKSUM                                                                             \
    "checksum(uid, key, toolchain, variant, kind, origin, name, target, options, rejected,"        \
    " compile_us, created, bytes, binary, has_inputs, record_checksum, files, overhead)"
#define USE_CHECKSUM "checksum(uses.entry, uses.uid, uses.used_us, uses.hits)"
#define KERNEL_CHECKSUM                                                                            \
    "checksum(entry, position, name, stage, code_size, args_size, wave_size, vector_registers,"    \
    " scalar_registers, spills, local_memory, private_memory)"
#define ARGUMENT_CHECKSUM                                                                          \
    "checksum(entry, kernel, position, name, type, kind, address_space, offset, size, alignment)"

/* The part that a content plays in an entry. A slot from 0 up is an index in the entry's files. */
enum slot { SLOT_BINARY = -3, SLOT_REQUEST = -2, SLOT_SOURCE = -1 };

int tables_version(void);

/* Makes or updates the tables. Fails the connection with -EPROTONOSUPPORT, having written nothing,
 * if they are of a later version, and with -EUCLEAN if they are not ours. */
void tables_prepare(struct sql *sql);

/* Makes the tables in an empty database that needs no journal. */
void tables_create(struct sql *sql);

/* Fills empty tables from the attached database "old", with all but the entries whose ids are in
 * the table "gone". */
void tables_copy(struct sql *sql);

/* Recomputes the sums that the triggers keep, which a damaged row may have made wrong. */
void tables_recount(struct sql *sql);
