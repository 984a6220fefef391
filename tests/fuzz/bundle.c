/* A bundle, read through and looked up in: the input as it is, and laid over a sound one. */
#include "proto/format/bundle.h"

#include "tests/unit/sample_entries.h"

#include <assert.h>
#include <sys/mman.h>

static void check(struct span contents, struct arena *arena)
{
    int fd = memfd_create("bundle", MFD_CLOEXEC);
    assert(pwrite(fd, contents.data, contents.size, 0) == (ssize_t)contents.size);
    struct bundle_reader reader = { .stream = fdopen(fd, "r") };
    struct entry entry;
    int r;
    while ((r = bundle_read(&reader, arena, &entry)) > 0)
        continue;

    CLEANUP(bundle_closep) struct bundle *bundle = NULL;
    bundle_open(arena_printf(arena, "/proc/self/fd/%d", fd), &bundle);
    assert(r < 0 || (bundle && bundle_count(bundle) == reader.count));
    struct digest key = sample_digest(1);
    for (size_t cursor = 0; bundle && (r = bundle_find(bundle, &key, &cursor, arena, &entry));)
        assert(r < 0 || digest_equal(&entry.key, &key));
    fclose(reader.stream);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    check(span_of(data, size), &arena);

    CLEANUP(buffer_free) struct buffer sound = { 0 };
    CLEANUP(bundle_writer_free)
    struct bundle_writer writer = { .stream = open_memstream(&sound.data, &sound.size) };
    for (uint64_t number = 1; number <= 2; number++) {
        struct entry entry = sample_entry(&arena, number, 8);
        bundle_write(&writer, &entry);
    }
    bundle_finish(&writer);
    fclose(writer.stream);
    sample_disturb(&sound, span_of(data, size));
    check(buffer_span(&sound), &arena);
    return 0;
}
