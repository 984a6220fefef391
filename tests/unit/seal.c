#include "cache/remote/seal.h"

#include "proto/format/parcel.h"
#include "tests/unit/sample_entries.h"

#include <criterion/criterion.h>
#include <nettle/hmac.h>

static struct arena arena;
static struct buffer object;
static struct seal seal;
static struct entry entry;

static void set_up(void)
{
    entry = sample_entry(&arena, 1, 100);
    seal = (struct seal){ span_of_string("sixteen bytes or more"), "user:a", entry.key };
    cr_assert_eq(seal_add(&seal, &entry, &object), 0);
}

static void tear_down(void)
{
    buffer_free(&object);
    arena_free(&arena);
}

TestSuite(seal, .init = set_up, .fini = tear_down);

static size_t count_authentic(struct seal as)
{
    size_t count = 0;
    struct sealed sealed;
    struct entry opened;
    for (struct span rest = buffer_span(&object); rest.size > 0;) {
        if (seal_next(&as, &rest, &sealed) > 0 && seal_open(&as, &sealed, &arena, &opened) == 0) {
            cr_assert(span_equal(opened.record, entry.record));
            count++;
        }
    }
    return count;
}

Test(seal, an_entry_is_bound_to_its_secret_namespace_and_key)
{
    cr_assert_eq(count_authentic(seal), 1);
    const struct seal others[] = {
        { span_of_string("sixteen bytes or less"), seal.space, seal.key },
        { seal.secret, "user:b", seal.key },
        { seal.secret, "group:a", seal.key },
        { seal.secret, seal.space, sample_digest(2) },
    };
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        struct digest name = seal_name(&seal), other = seal_name(&others[i]);
        cr_assert(count_authentic(others[i]) == 0 && !digest_equal(&name, &other));
    }
}

Test(seal, an_entry_sealed_under_another_key_than_its_own_is_refused)
{
    buffer_truncate(&object, 0);
    seal.key = sample_digest(2);
    cr_assert_eq(seal_add(&seal, &entry, &object), 0);
    cr_assert_eq(count_authentic(seal), 0);
}

static bool shows(const void *bytes, size_t size)
{
    return memmem(object.data, object.size, bytes, size);
}

Test(seal, nothing_of_an_entry_shows)
{
    CLEANUP(buffer_free) struct buffer parcel = { 0 };
    struct digest variant = file_list_digest(&entry.files);
    cr_assert_eq(parcel_pack(&entry, &parcel), 0);
    cr_assert(!shows(&entry.toolchain, 8) && !shows(&variant, 8) && !shows(&entry.key, 8));
    for (size_t at = 0; at + 8 <= parcel.size; at++)
        cr_assert(!shows(parcel.data + at, 8) || memchr(parcel.data + at, 0, 8), "byte %zu", at);
}

/* Both texts start with the same toolchain, which the same key stream would encrypt alike. */
Test(seal, two_results_for_one_key_share_no_key_stream)
{
    size_t first = object.size, header = 104;
    entry.record = sample_entry(&arena, 1, 101).record;
    cr_assert_eq(seal_add(&seal, &entry, &object), 0);
    cr_assert_arr_neq(object.data + header, object.data + first + header, DIGEST_BYTES);
}

/* Version 0.1.1 skips such a variant without complaint, and keeps it when it uploads its own. */
Test(seal, to_a_reader_of_format_1_a_variant_is_authentic_and_for_another_toolchain)
{
    struct hmac_sha256_ctx state;
    struct digest code, toolchain;
    static const char start[] = "jitc entry 1\0user:a";
    hmac_sha256_set_key(&state, seal.secret.size, seal.secret.data);
    hmac_sha256_update(&state, sizeof(start), (const uint8_t *)start);
    hmac_sha256_update(&state, DIGEST_BYTES, seal.key.bytes);
    hmac_sha256_update(&state, object.size - DIGEST_BYTES, (uint8_t *)object.data + DIGEST_BYTES);
    hmac_sha256_digest(&state, DIGEST_BYTES, code.bytes);
    cr_assert_arr_eq(object.data, code.bytes, DIGEST_BYTES);

    memcpy(&toolchain, object.data + DIGEST_BYTES, DIGEST_BYTES);
    cr_assert(!digest_is_zero(&toolchain) && !digest_equal(&toolchain, &entry.toolchain));
}

Test(seal, a_changed_byte_loses_its_variant_and_none_before_it)
{
    size_t first = object.size;
    entry.toolchain = sample_digest(9);
    cr_assert_eq(seal_add(&seal, &entry, &object), 0);
    cr_assert_eq(count_authentic(seal), 2);
    for (size_t at = first; at < object.size; at++) {
        object.data[at] ^= 1;
        cr_assert_eq(count_authentic(seal), 1, "byte %zu", at);
        object.data[at] ^= 1;
    }
    while (--object.size >= first)
        cr_assert_eq(count_authentic(seal), 1);
}
