/* Sizes, durations and counts as settings give them, and text on its way to a terminal. */
#include "proto/base/text.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(buffer_free) struct buffer text = { 0 };
    buffer_add(&text, data, size);
    uint64_t value;
    assert(text_parse_size(buffer_string(&text), &value) < 0 || value <= INT64_MAX);
    assert(text_parse_duration(buffer_string(&text), &value) < 0 || value <= INT64_MAX);
    assert(text_parse_count(buffer_string(&text), 1000, &value) < 0 || value <= 1000);

    CLEANUP(buffer_free) struct buffer shown = { 0 };
    text_add_printable(&shown, span_of(data, size), false);
    for (size_t at = 0, length; at < shown.size; at += length) {
        length = text_utf8_length(span_of(shown.data + at, shown.size - at));
        assert(length > 0 && (uint8_t)shown.data[at] >= ' ');
    }
    return 0;
}
