/* The input is a format up to a NUL, then a size for each of its percent signs, then records. */
#include "client/include/jitc-printf.h"
#include "proto/abi/printf_format.h"
#include "proto/base/base.h"

#include <assert.h>

#define MAX_VALUES 8

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *end = data + size;
    const uint8_t *next = memchr(data, '\0', size);
    if (!next)
        return 0;
    next++;

    uint32_t sizes[MAX_VALUES];
    jitc_printf_format format = { .id = 0, .format = (const char *)data, .arg_sizes = sizes };
    for (const char *c = format.format; *c && next < end && format.arg_count < MAX_VALUES; c++)
        if (*c == '%')
            sizes[format.arg_count++] = *next++;
    const jitc_printf_format *table = &format;
    jitc_program program = { .printf_formats = &table, .printf_format_count = 1 };

    uint32_t used = (uint32_t)(end - next);
    CLEANUP(freep) char *buffer = malloc(PRINTF_HEADER_SIZE + used);
    memcpy(buffer, (uint32_t[]){ used, used }, PRINTF_HEADER_SIZE);
    memcpy(buffer + PRINTF_HEADER_SIZE, next, used);

    CLEANUP(freep) char *text = NULL;
    size_t length = 0;
    int r = jitc_printf_decode(&program, buffer, PRINTF_HEADER_SIZE + used, &text, &length);
    assert(r == 0 ? text[length] == '\0' : r == -EBADMSG && !text);

    /* The same bytes with a header of their own, which may lie. */
    free(MOVE(text));
    jitc_printf_decode(&program, next, used, &text, NULL);
    return 0;
}
