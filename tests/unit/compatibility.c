/* Opens what version 0.1.1 wrote. Run it from the root of the checkout. */
#include "cache/remote/seal.h"
#include "cache/store/store.h"
#include "proto/format/bundle.h"
#include "proto/format/record.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <jansson.h>
#include <zstd.h>

#define FIXTURES "tests/fixtures/0.1.1/"
#define ENTRIES 5

static struct arena arena;
static struct entry bundled[ENTRIES]; /* the first is of scale.cl */

static struct span fixture(const char *name)
{
    struct buffer contents = { 0 };
    cr_assert_eq(buffer_read_file(&contents, arena_printf(&arena, FIXTURES "%s", name), MIB), 0,
                 "%s", name);
    return span_of(arena_adopt(&arena, contents.data), contents.size);
}

static void read_bundle(void)
{
    struct bundle_reader reader = { .stream = fopen(FIXTURES "bundle", "re") };
    cr_assert(reader.stream);
    for (size_t i = 0; i < ENTRIES; i++)
        cr_assert_eq(bundle_read(&reader, &arena, &bundled[i]), 1);
    cr_assert_eq(bundle_read(&reader, &arena, &(struct entry){ 0 }), 0);
    fclose(reader.stream);
}

static void tear_down(void)
{
    arena_free(&arena);
}

TestSuite(compatibility, .init = read_bundle, .fini = tear_down);

static void expect_same(const struct entry *a, const struct entry *b, bool with_inputs)
{
    struct digest variants[] = { file_list_digest(&a->files), file_list_digest(&b->files) };
    cr_assert(digest_equal(&a->key, &b->key) && digest_equal(&a->toolchain, &b->toolchain));
    cr_assert(digest_equal(&variants[0], &variants[1]) && span_equal(a->record, b->record));
    cr_assert(a->kind == b->kind && a->rejected == b->rejected && a->compile_us == b->compile_us);
    cr_assert(string_equal(a->name, b->name) && string_equal(a->target, b->target));
    cr_assert(!with_inputs ||
              (span_equal(a->request, b->request) && string_equal(a->options, b->options)));
    for (size_t i = 0; with_inputs && i < a->files.count; i++)
        cr_assert(span_equal(a->files.files[i].contents, b->files.files[i].contents));
}

Test(compatibility, a_bundle_has_its_binaries_metadata_and_inputs)
{
    struct record record;
    jitc_program program;
    jitc_request request;
    cr_assert(record_parse(bundled[0].record, &record) == 0 &&
              record_program(&record, &arena, &program) == 0);
    cr_assert(span_equal(record.binary, fixture("scale.elf")));
    cr_assert_str_eq(program.kernels[0]->args[1]->name, "n");
    cr_assert_eq(schema_decode(&request_schema, bundled[0].request, &arena, &request), 0);
    cr_assert(
        span_equal(span_of(request.source, request.source_size), fixture("sources/scale.cl")));
    cr_assert(span_equal(bundled[0].files.files[1].contents, fixture("sources/scale.h")));
    struct digest key = request_key(&request);
    cr_assert(digest_equal(&key, &bundled[0].key));

    CLEANUP(bundle_closep) struct bundle *bundle = NULL;
    cr_assert_eq(bundle_open(FIXTURES "bundle", &bundle), 0);
    for (size_t i = 0; i < ENTRIES; i++) {
        struct entry found;
        cr_assert_eq(bundle_find(bundle, &bundled[i].key, &(size_t){ 0 }, &arena, &found), 1);
        expect_same(&found, &bundled[i], true);
    }
}

Test(compatibility, remote_entries_have_the_same_names_and_are_authentic)
{
    for (size_t i = 0; i < ENTRIES; i++) {
        struct seal seal = { span_of_string("a secret for the tests alone"), "user:root",
                             bundled[i].key };
        struct digest name = seal_name(&seal);
        struct span object =
            fixture(arena_printf(&arena, "remote/jitc-%s", digest_format(&name).text));
        struct sealed sealed;
        struct entry entry;
        cr_assert(seal_next(&seal, &object, &sealed) == 1 && object.size == 0);
        cr_assert_eq(seal_open(&seal, &sealed, &arena, &entry), 0);
        expect_same(&entry, &bundled[i], false);
    }
}

static void expect_counters(struct store *store)
{
    struct counter_list list;
    cr_assert_eq(store_counters(store, 0, &arena, &list), 0);
    json_t *shown = json_load_file(FIXTURES "counters.json", 0, NULL), *value;
    cr_assert_eq(json_object_size(shown), 8);
    const char *name;
    json_object_foreach (shown, name, value) {
        uint64_t sum = 0;
        for (size_t i = 0; i < list.count; i++)
            sum += string_equal(list.counters[i].name, name) ? list.counters[i].value : 0;
        cr_expect_eq(sum, (uint64_t)json_integer_value(value), "%s", name);
    }
    json_decref(shown);
}

Test(compatibility, a_store_has_its_entries_parts_and_counters)
{
    char directory[] = "/tmp/jitc-test.XXXXXX";
    static char pages[MIB];
    struct span packed = fixture("cache.db.zst");
    size_t size = ZSTD_decompress(pages, sizeof(pages), packed.data, packed.size);
    cr_assert(mkdtemp(directory) && !ZSTD_isError(size));
    const char *path = arena_printf(&arena, "%s/cache.db", directory);
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    cr_assert(write(fd, pages, size) == (ssize_t)size && close(fd) == 0);

    struct store *store;
    struct entry_list list;
    struct tally tally;
    cr_assert_eq(store_open(&(struct store_options){ directory, GIB, NULL }, &store), 0);
    cr_assert_eq(store_verify(store, &(struct entry_filter){ .uid = UID_ALL }, true, &tally), 0);
    cr_assert(tally.entries == ENTRIES && tally.damaged == 0);
    cr_assert_eq(store_list(store, &(struct entry_filter){ 0 }, DETAIL_INPUTS, &arena, &list), 0);
    cr_assert(list.count == ENTRIES && list.entries[0].hits == 1);
    for (size_t i = 0; i < ENTRIES; i++)
        expect_same(&list.entries[i], &bundled[i], true);

    struct entry_filter parts = { .kinds = 1U << ENTRY_PART };
    cr_assert(store_list(store, &parts, DETAIL_RESULT, &arena, &list) == 0 && list.count == 2);
    expect_counters(store);
    store_close(store);
    cr_assert(unlink(path) == 0 && unlink(arena_printf(&arena, "%s/lock", directory)) == 0 &&
              rmdir(directory) == 0);
}
