/* An entry from a bundle or a remote, past their digests. The input is laid over the encoding of a
 * sound entry, which the fuzzer would take long to find. */
#include "proto/format/parcel.h"

#include "tests/unit/sample_entries.h"

#include <assert.h>
#include <zstd.h>

static void check(struct span parcel, struct arena *arena)
{
    struct entry entry, again;
    if (parcel_unpack(parcel, arena, &entry) < 0)
        return;
    CLEANUP(buffer_free) struct buffer packed = { 0 };
    assert(parcel_pack(&entry, &packed) == 0);
    assert(parcel_unpack(buffer_span(&packed), arena, &again) == 0);
    assert(span_equal(entry.record, again.record) && entry.uid == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    check(span_of(data, size), &arena);

    CLEANUP(buffer_free) struct buffer plain = { 0 };
    struct entry entry = sample_entry(&arena, 1, 8);
    sample_add_inputs(&arena, &entry, "source", "header");
    schema_encode(&entry_schema, &entry, &plain);
    sample_disturb(&plain, span_of(data, size));

    size_t bound = ZSTD_compressBound(plain.size);
    void *parcel = arena_alloc(&arena, bound, 1);
    check(span_of(parcel, ZSTD_compress(parcel, bound, plain.data, plain.size, 1)), &arena);
    return 0;
}
