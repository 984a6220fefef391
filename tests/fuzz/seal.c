/* A remote's object: the input as it is, and after a genuine variant, which it must not hide. */
#include "cache/remote/seal.h"

#include "tests/unit/sample_entries.h"

#include <assert.h>

static size_t count_authentic(const struct seal *seal, struct span rest, struct arena *arena)
{
    size_t count = 0;
    struct sealed sealed;
    struct entry entry;
    while (rest.size > 0)
        count +=
            seal_next(seal, &rest, &sealed) > 0 && seal_open(seal, &sealed, arena, &entry) == 0;
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    CLEANUP(buffer_free) struct buffer object = { 0 };
    struct entry entry = sample_entry(&arena, 1, 8);
    struct seal seal = { span_of_string("sixteen bytes or more"), "user:a", entry.key };
    seal_add(&seal, &entry, &object);

    /* The fuzzer can learn a code from comparisons, so an entry is not a failure in itself. */
    count_authentic(&seal, span_of(data, size), &arena);
    buffer_add(&object, data, size);
    assert(count_authentic(&seal, buffer_span(&object), &arena) >= 1);
    return 0;
}
