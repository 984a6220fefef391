#include "client/ctl/print.h"

#include "client/ctl/ctl.h"
#include "proto/base/text.h"

#include <pwd.h>
#include <stdarg.h>
#include <sys/param.h>

void print_line(const char *format, ...)
{
    CLEANUP(freep) char *line = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&line, format, arguments);
    va_end(arguments);
    puts(show_text(ctl_need(size < 0 ? NULL : line)));
}

const char *show_text(const char *text)
{
    CLEANUP(buffer_free) struct buffer printable = { 0 };
    text_add_printable(&printable, span_of_string(text), false);
    return ctl_keep(&printable);
}

const char *show_percent_encoded(const char *text)
{
    CLEANUP(buffer_free) struct buffer encoded = { 0 };
    for (const uint8_t *at = (const uint8_t *)text; *at; at++) {
        if (*at < ' ' || *at > '~' || strchr("%\"\\", *at))
            buffer_printf(&encoded, "%%%02X", *at);
        else
            buffer_add(&encoded, at, 1);
    }
    return ctl_keep(&encoded);
}

const char *show_count(uint64_t count)
{
    return ctl_format("%" PRIu64, count);
}

const char *show_plural(uint64_t count, const char *one, const char *many)
{
    return ctl_format("%" PRIu64 " %s", count, count == 1 ? one : many);
}

struct unit {
    const char *name;
    uint64_t scale;
};

/* Uses the first of @units that is not larger than @value. The last has a scale of 1. */
static const char *show_scaled(uint64_t value, const struct unit *units)
{
    while (units->scale > MAX(value, 1))
        units++;
    double scaled = (double)value / (double)units->scale;
    return ctl_format("%.*f %s", units->scale > 1 && scaled < 100, scaled, units->name);
}

const char *show_bytes(uint64_t bytes)
{
    static const struct unit units[] = {
        { "TiB", KIB * GIB }, { "GiB", GIB }, { "MiB", MIB }, { "KiB", KIB }, { "B", 1 },
    };
    return show_scaled(bytes, units);
}

const char *show_duration(uint64_t us)
{
    static const struct unit units[] = {
        { "days", 86400 * US_PER_S }, { "h", 3600 * US_PER_S },
        { "min", 60 * US_PER_S },     { "s", US_PER_S },
        { "ms", US_PER_MS },          { "us", 1 },
    };
    return show_scaled(us, units);
}

const char *show_age(uint64_t seconds_since_1970)
{
    uint64_t now = (uint64_t)time(NULL);
    if (seconds_since_1970 >= now)
        return "just now";
    return ctl_format("%s ago", show_duration((now - seconds_since_1970) * US_PER_S));
}

const char *show_key(const struct digest *key)
{
    return ctl_format("%.12s", digest_format(key).text);
}

const char *show_user(uint32_t uid)
{
    /* Names are remembered, since a list asks for one in each row and a directory server may be
     * slow. */
    static struct {
        uint32_t uid;
        char name[33];
    } known[64];

    size_t slot = uid % COUNT_OF(known);
    if (known[slot].uid != uid || !known[slot].name[0]) {
        const struct passwd *user = getpwuid(uid);
        known[slot].uid = uid;
        snprintf(known[slot].name, sizeof(known[slot].name), "%s",
                 user ? user->pw_name : show_count(uid));
    }
    return ctl_format("%s", known[slot].name);
}

static size_t width_of(const char *text)
{
    size_t width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

static const char *heading_of(const char *column)
{
    return column + (*column == '>');
}

static void add_cells(struct table *table, const char *const *cells)
{
    for (size_t c = 0; table->columns[c]; c++) {
        size_t start = table->cells.size;
        text_add_printable(&table->cells, span_of_string(cells[c] ?: ""), false);
        buffer_add(&table->cells, "", 1);
        const char *cell = ctl_need(table->cells.failed ? NULL : table->cells.data + start);
        table->widths[c] = MAX(table->widths[c], width_of(cell));
    }
}

void table_add_row(struct table *table, const char *const *cells)
{
    if (table->cells.size == 0 && *table->columns[0]) {
        const char *headings[TABLE_MAX_COLUMNS] = { 0 };
        for (size_t c = 0; table->columns[c]; c++)
            headings[c] = heading_of(table->columns[c]);
        add_cells(table, headings);
    }
    add_cells(table, cells);
}

/* Prints the row that starts at @cell, with no space at its end, and returns the next. */
static const char *print_row(const struct table *table, const char *cell)
{
    size_t gap = 0;
    fputs(table->indent ?: "", stdout);
    for (size_t c = 0; table->columns[c]; c++, cell += strlen(cell) + 1) {
        size_t padding = table->widths[c] - width_of(cell);
        bool to_right = *table->columns[c] == '>';
        gap += to_right ? padding : 0;
        if (*cell) {
            printf("%*s%s", (int)gap, "", cell);
            gap = 0;
        }
        gap += (to_right ? 0 : padding) + 2;
    }
    putchar('\n');
    return cell;
}

void table_print(struct table *table, bool spaced)
{
    if (table->cells.size == 0)
        return;
    if (spaced)
        putchar('\n');
    for (const char *cell = table->cells.data; cell < table->cells.data + table->cells.size;)
        cell = print_row(table, cell);
    buffer_free(&table->cells);
}
