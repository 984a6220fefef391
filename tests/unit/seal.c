#include "cache/remote/seal.h"

#include "tests/unit/sample_entries.h"

#include <criterion/criterion.h>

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
