/* Any format is either refused or cut into pieces that cover it, each safe for C's printf. */
#include "proto/abi/printf_format.h"

#include "proto/base/base.h"

#include <assert.h>
#include <printf.h>

static int c_type_of(enum printf_kind kind)
{
    switch (kind) {
    case PRINTF_FLOAT:
        return PA_DOUBLE;
    case PRINTF_CHARACTER:
        return PA_CHAR;
    case PRINTF_STRING:
        return PA_STRING;
    case PRINTF_POINTER:
        return PA_POINTER;
    default:
        return PA_INT;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(freep) char *format = strndup((const char *)data, size);
    const char *cursor = format;
    struct printf_piece piece;
    for (const char *start = cursor; printf_format_next(&cursor, &piece) != 0; start = cursor) {
        assert(piece.text == start && piece.length > 0 && start + piece.length <= cursor);
        if (!piece.c_format[0])
            continue;

        int type;
        assert(parse_printf_format(piece.c_format, 1, &type) == 1);
        assert((type & ~(PA_FLAG_LONG | PA_FLAG_LONG_LONG)) == c_type_of(piece.kind));
    }
    assert(*cursor == '\0');
    return 0;
}
