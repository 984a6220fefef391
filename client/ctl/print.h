/* Output for people. Users' text goes through here, so that it cannot drive the terminal. */
#pragma once

#include "proto/base/buffer.h"
#include "proto/base/digest.h"

#include <inttypes.h>
#include <stdio.h>

/* Writes one line to standard output. */
PRINTF_LIKE(1) void print_line(const char *format, ...);

/* These return text in ctl_arena. */
const char *show_text(const char *text);            /* on one line */
const char *show_percent_encoded(const char *text); /* in ASCII, with no quote or backslash */
const char *show_count(uint64_t count);
const char *show_plural(uint64_t count, const char *one, const char *many); /* "2 entries" */
const char *show_bytes(uint64_t bytes);
const char *show_duration(uint64_t us);
const char *show_age(uint64_t seconds_since_1970);
const char *show_key(const struct digest *key); /* enough of it to name it */
const char *show_user(uint32_t uid);

#define TABLE_MAX_COLUMNS 12

/* Columns as wide as their widest cell. Start one with TABLE(), naming each column; a name that
 * starts with '>' aligns it to the right. If the first name is empty, no heading is printed. */
struct table {
    const char *columns[TABLE_MAX_COLUMNS + 1];
    const char *indent;
    size_t widths[TABLE_MAX_COLUMNS];
    struct buffer cells; /* each ends in a NUL */
};
#define TABLE(...) ((struct table){ .columns = { __VA_ARGS__ } })

/* Takes a string for each column. */
void table_add_row(struct table *table, const char *const *cells);
#define TABLE_ROW(table, ...)                                                                      \
    table_add_row(table, (const char *const[TABLE_MAX_COLUMNS]){ __VA_ARGS__ })

/* Prints the table after an empty line if @spaced, unless it has no rows, and frees it. */
void table_print(struct table *table, bool spaced);
