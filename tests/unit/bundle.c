#include "proto/format/bundle.h"

#include "cache/bundles.h"
#include "proto/base/log.h"
#include "tests/unit/sample_entries.h"

#include <criterion/criterion.h>

static char path[] = "/tmp/jitc-bundle-XXXXXX";
static struct arena arena;
static FILE *stream;

static void set_up(void)
{
    log_init(LOG_CRIT);
    int fd = mkstemp(path);
    stream = fd < 0 ? NULL : fdopen(fd, "w+");
    cr_assert(stream);
}

static void tear_down(void)
{
    fclose(stream);
    unlink(path);
    arena_free(&arena);
}

TestSuite(bundle, .init = set_up, .fini = tear_down, .timeout = 60);

static off_t write_bundle(const struct entry *entries, size_t count)
{
    CLEANUP(bundle_writer_free) struct bundle_writer writer = { .stream = stream };
    for (size_t i = 0; i < count; i++)
        cr_assert_eq(bundle_write(&writer, &entries[i]), 0);
    cr_assert_eq(bundle_finish(&writer), 0);
    return (off_t)writer.size;
}

/* Returns the number of entries, or the failure. */
static int read_bundle(struct entry *ret_last)
{
    CLEANUP(freep) char *bytes = malloc(MIB);
    FILE *copy = fmemopen(bytes, (size_t)pread(fileno(stream), bytes, MIB, 0), "r");
    struct bundle_reader reader = { .stream = copy };
    int r;
    while ((r = bundle_read(&reader, &arena, ret_last)) > 0)
        continue;
    fclose(copy);
    return r < 0 ? r : (int)reader.count;
}

static struct store_query find(uint64_t number, uint64_t toolchain_number, bool any_toolchain)
{
    struct bundles *bundles;
    struct digest toolchain = sample_digest(toolchain_number);
    struct store_query query = {
        5, sample_digest(number), { { toolchain }, 1, any_toolchain }, .arena = &arena
    };
    cr_assert_eq(bundles_open((const char *[]){ "/nonexistent", path, path }, 3, &bundles), 0);
    bundles_find(bundles, (struct store_query *[]){ &query }, 1);
    size_t count;
    cr_assert(bundles_findings(bundles, &count)[0].is_problem && count == 3);
    bundles_close(bundles);
    return query;
}

Test(bundle, an_empty_one_is_whole)
{
    write_bundle(NULL, 0);
    cr_assert_eq(read_bundle(&(struct entry){ 0 }), 0);
    cr_assert_eq(find(1, 0, false).found.count, 0);
}

Test(bundle, an_entry_keeps_its_result_and_inputs_but_not_its_user_or_stamps)
{
    struct entry entry = sample_entry(&arena, 1, 1000), back;
    sample_add_inputs(&arena, &entry, "source", "header");
    entry.uid = 1000;
    write_bundle(&entry, 1);
    cr_assert_eq(read_bundle(&back), 1);
    cr_assert(span_equal(back.record, entry.record) && span_equal(back.request, entry.request));
    cr_assert(span_equal(back.files.files[1].contents, span_of_string("header")));
    cr_assert(back.uid == 0 && back.origin == ORIGIN_CLIENT);
    cr_assert_eq(back.files.files[1].stamp.trust, STAMP_UNTRUSTED);
    cr_assert_eq(entry.files.files[1].stamp.trust, STAMP_LOCAL);
}

Test(bundle, a_compiled_entry_must_name_its_toolchain)
{
    struct entry entry = sample_entry(&arena, 1, 10);
    entry.toolchain = (struct digest){ 0 };
    write_bundle(&entry, 1);
    cr_assert_eq(read_bundle(&entry), -EBADMSG);
}

Test(bundle, lookups_find_each_variant_once_and_mind_the_toolchain)
{
    struct entry entries[101];
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        entries[i] = sample_entry(&arena, 1 + i % 100, 100);
    sample_add_inputs(&arena, &entries[100], "source", "header");
    write_bundle(entries, COUNT_OF(entries));

    for (uint64_t number = 2; number <= 100; number++) {
        struct entry_list found = find(number, 0, false).found;
        cr_assert(found.count == 1 && found.entries[0].uid == 5);
        cr_assert(span_equal(found.entries[0].record, entries[number - 1].record));
    }
    cr_assert_eq(find(1, 0, false).found.count, 2);
    cr_assert_eq(find(101, 0, false).found.count, 0);
    cr_assert(find(2, 9, false).outdated && find(2, 9, false).found.count == 0);
    cr_assert_eq(find(2, 9, true).found.count, 1);
}

Test(bundle, any_changed_byte_or_lost_end_is_noticed)
{
    struct entry entry = sample_entry(&arena, 1, 50), back;
    off_t size = write_bundle(&entry, 1);
    int fd = fileno(stream);
    for (off_t at = 0; at < size; at++) {
        char byte;
        cr_assert(pread(fd, &byte, 1, at) == 1 && pwrite(fd, &(char){ (char)~byte }, 1, at) == 1);
        cr_assert_lt(read_bundle(&back), 0, "byte %lld", (long long)at);
        struct entry_list found = find(1, 0, false).found;
        cr_assert(found.count == 0 || span_equal(found.entries[0].record, entry.record));
        cr_assert_eq(pwrite(fd, &byte, 1, at), 1);
    }
    while (--size > 0) {
        cr_assert_eq(ftruncate(fd, size), 0);
        cr_assert_eq(read_bundle(&back), size < 16 ? -EMEDIUMTYPE : -ENODATA);
        cr_assert_eq(find(1, 0, false).found.count, 0);
    }
}
