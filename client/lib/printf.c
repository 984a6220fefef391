/* Turns a printf buffer into text; proto/abi/printf_format.h has its layout. A kernel may have
 * written anything there, so every length is checked. */
#include <locale.h>
#include <sys/param.h>

#include "client/include/jitc-printf.h"
#include "proto/abi/printf_format.h"
#include "proto/abi/scalar.h"
#include "proto/base/buffer.h"

#define WORD sizeof(uint32_t)

static int take(struct span *records, size_t size, struct span *ret_taken)
{
    if (size > records->size)
        return -EBADMSG;
    *ret_taken = span_of(records->data, size);
    *records = span_of((const char *)records->data + size, records->size - size);
    return 0;
}

/* printf_format_next() builds these formats, to match the types that are passed here. */
#pragma GCC diagnostic ignored "-Wformat-nonliteral"

static int print_string(struct buffer *out, const struct printf_piece *piece, struct span value)
{
    CLEANUP(freep) char *string = strndup(value.data, value.size);
    if (!string)
        return -ENOMEM;
    buffer_printf(out, piece->c_format, string);
    return 0;
}

static int print_lane(struct buffer *out, const struct printf_piece *piece, const char *lane,
                      size_t size)
{
    if (size == 0 || size > 8 || (size & (size - 1)) || (piece->kind == PRINTF_FLOAT && size == 1))
        return -EBADMSG;

    size_t integer_size = piece->integer_bits ? MIN(size, piece->integer_bits / 8) : size;
    if (piece->kind == PRINTF_FLOAT)
        buffer_printf(out, piece->c_format, scalar_read_float(lane, size));
    else if (piece->kind == PRINTF_CHARACTER)
        buffer_printf(out, piece->c_format, (int)(unsigned char)*lane);
    else if (piece->kind == PRINTF_POINTER)
        buffer_printf(out, piece->c_format, (void *)scalar_read_integer(lane, size, false));
    else
        buffer_printf(
            out, piece->c_format,
            (long long)scalar_read_integer(lane, integer_size, piece->kind == PRINTF_SIGNED));
    return 0;
}

static int print_value(struct buffer *out, const struct printf_piece *piece, struct span value)
{
    if (piece->kind == PRINTF_STRING)
        return print_string(out, piece, value);

    int r = 0;
    size_t lane_size = value.size / (piece->lanes == 3 ? 4 : piece->lanes);
    for (size_t i = 0; r == 0 && i < piece->lanes; i++) {
        buffer_add(out, ",", i > 0);
        r = print_lane(out, piece, (const char *)value.data + i * lane_size, lane_size);
    }
    return r;
}

static int print_record(struct buffer *out, const jitc_printf_format *format, struct span *records)
{
    size_t next = 0;
    struct printf_piece piece;
    struct span value;
    int r;
    for (const char *cursor = format->format; (r = printf_format_next(&cursor, &piece)) > 0;) {
        if (piece.kind == PRINTF_TEXT) {
            buffer_add(out, piece.text, piece.length);
            continue;
        }
        if (next == format->arg_count || take(records, format->arg_sizes[next], &value) < 0)
            return -EBADMSG;
        next++;
        if ((r = print_value(out, &piece, value)) < 0)
            return r;
    }
    return r < 0 || next < format->arg_count ? -EBADMSG : 0;
}

/* The compiler numbers formats from 1, so the first guess is nearly always right. */
static const jitc_printf_format *find_format(const jitc_program *program, uint32_t id)
{
    size_t count = program->printf_format_count;
    for (size_t i = 0; i < count; i++) {
        const jitc_printf_format *format = program->printf_formats[(id + count - 1 + i) % count];
        if (format->id == id)
            return format;
    }
    return NULL;
}

static int print_records(struct buffer *out, const jitc_program *program, struct span records)
{
    int r = 0;
    while (r == 0 && records.size > 0) {
        struct span id;
        if (take(&records, WORD, &id) < 0)
            return -EBADMSG;
        const jitc_printf_format *format =
            find_format(program, (uint32_t)scalar_read_integer(id.data, WORD, false));
        r = format ? print_record(out, format, &records) : -EBADMSG;
    }
    return r;
}

int jitc_printf_decode(const jitc_program *program, const void *buffer, size_t size,
                       char **ret_text, size_t *ret_size)
{
    if (!program || !buffer || !ret_text || size < PRINTF_HEADER_SIZE)
        return -EINVAL;

    size_t used = scalar_read_integer(buffer, WORD, false);
    if (used > size - PRINTF_HEADER_SIZE)
        return -EBADMSG;

    /* The application's locale must not turn a kernel's decimal points into commas. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (!plain)
        return -ENOMEM;
    locale_t earlier = uselocale(plain);

    CLEANUP(buffer_free) struct buffer out = { 0 };
    int r = print_records(&out, program, span_of((const char *)buffer + PRINTF_HEADER_SIZE, used));
    uselocale(earlier);
    freelocale(plain);

    /* Even an empty text is one that the caller can free. */
    if (r < 0 || !buffer_reserve(&out, 1))
        return r < 0 ? r : -ENOMEM;
    out.data[out.size] = '\0';
    if (ret_size)
        *ret_size = out.size;
    *ret_text = MOVE(out.data);
    return 0;
}
