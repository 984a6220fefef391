/* Editors on Windows start a file with one, and glslang does not expect it. */
#pragma once

#include "proto/buffer.h"

static inline struct span without_byte_order_mark(struct span text)
{
    static const char mark[] = "\xef\xbb\xbf";
    size_t size = strlen(mark);
    if (text.size < size || memcmp(text.data, mark, size) != 0)
        return text;
    return span_of((const char *)text.data + size, text.size - size);
}
