/* Makes a large bundle of real code from a small one: multiply COPIES <SMALL >LARGE
 * Each copy of an entry has a key and a binary of its own, so that the store shares nothing. */
#include "proto/base/text.h"
#include "proto/format/bundle.h"
#include "proto/format/record.h"

static int write_copies(struct bundle_writer *writer, struct entry *entry, uint64_t copies)
{
    struct record record;
    int r = record_parse(entry->record, &record);
    for (uint64_t i = 0; i < copies && r == 0 && record.binary.size >= sizeof(entry->key); i++) {
        entry->key = digest_of(&entry->key, sizeof(entry->key));
        memcpy((void *)record.binary.data, &entry->key, sizeof(entry->key));
        r = bundle_write(writer, entry);
    }
    return r;
}

int main(int argc, char **argv)
{
    uint64_t copies;
    if (argc != 2 || text_parse_count(argv[1], UINT32_MAX, &copies) < 0)
        return 2;

    struct bundle_reader reader = { .stream = stdin };
    CLEANUP(bundle_writer_free) struct bundle_writer writer = { .stream = stdout };
    for (;;) {
        CLEANUP(arena_free) struct arena arena = { 0 };
        struct entry entry;
        int r = bundle_read(&reader, &arena, &entry);
        if (r <= 0)
            return r < 0 || bundle_finish(&writer) < 0;
        if (write_copies(&writer, &entry, copies) < 0)
            return 1;
    }
}
