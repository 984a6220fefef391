/* ROCm's runtime prints a buffer of printf records by the table in the code object, whose rows are
 * "ID:COUNT:SIZE:...:FORMAT". It cuts a format after each conversion, hands each cut to C's printf
 * with one value, and prints the text after the last cut as it stands. It gets many formats wrong,
 * so each is rewritten here to one that it gets right, for the same bytes of the record. */
#include "daemon/compiler/targets/amd/amd.h"

#include "proto/abi/printf_format.h"

struct row {
    size_t count;
    struct buffer sizes, format;
};

static void add_size(struct row *row, uint32_t size)
{
    row->count++;
    buffer_printf(&row->sizes, "%u:", size);
}

static void add_text(struct row *row, const struct printf_piece *piece, bool is_in_tail)
{
    for (const char *c = piece->text; c < piece->text + piece->length; c++) {
        const char *escape = *c == '\n'                 ? "\\n"
                             : *c == ':'                ? "\\72"
                             : *c == '%' && !is_in_tail ? "%%"
                                                        : NULL;
        buffer_add(&row->format, escape ?: c, escape ? strlen(escape) : 1);
    }
}

/* The runtime adds the modifier for an integer of 8 bytes itself. */
static void add_conversion(struct row *row, const char *c_format)
{
    /* It deletes a space right after the percent sign, so the value's position comes between. */
    buffer_add_string(&row->format, c_format[1] == ' ' ? "%1$" : "%");
    for (const char *c = c_format + 1; *c; c++)
        buffer_add(&row->format, c, *c != 'l');

    /* It does not know %F and %A, and so reads on to this f, which C's printf never reaches. */
    if (strpbrk(c_format, "FA"))
        buffer_add(&row->format, "\0f", 2);
}

/* The runtime misreads several kinds of vector, so each lane is a value of its own. */
static void add_value(struct row *row, const struct printf_piece *piece, uint32_t size)
{
    unsigned stored_lanes = piece->lanes == 3 ? 4 : piece->lanes;
    for (unsigned lane = 0; lane < stored_lanes; lane++) {
        add_size(row, size / stored_lanes);
        buffer_add(&row->format, ",", lane > 0 && lane < piece->lanes);
        /* "%.0d" prints nothing for the zero that follows three lanes. */
        add_conversion(row, lane < piece->lanes ? piece->c_format : "%.0d");
    }
}

void amd_printf_table_row(const jitc_printf_format *format, struct buffer *out)
{
    struct row row = { 0 };
    struct printf_piece piece = { 0 };
    size_t next = 0;
    char last_of_tail = '\0';
    for (const char *cursor = format->format; printf_format_next(&cursor, &piece) > 0;) {
        if (piece.kind == PRINTF_TEXT)
            add_text(&row, &piece, next == format->arg_count);
        else
            add_value(&row, &piece, format->arg_sizes[next++]);
        last_of_tail = piece.kind == PRINTF_TEXT ? piece.text[piece.length - 1] : '\0';
    }

    /* The runtime adds a newline to a format that does not end in one. A NUL keeps it from being
     * printed, but a tail that starts with a NUL would print as "(null)". There, an unfinished
     * conversion for a value of no size makes the runtime drop the rest of the format. */
    if (last_of_tail == '\0') {
        buffer_add_string(&row.format, "%");
        add_size(&row, 0);
    } else if (last_of_tail != '\n') {
        buffer_add(&row.format, "\0", 1);
    }

    buffer_printf(out, "%u:%zu:%s", format->id, row.count, buffer_string(&row.sizes));
    buffer_add(out, row.format.data, row.format.size);
    buffer_free(&row.sizes);
    buffer_free(&row.format);
}
