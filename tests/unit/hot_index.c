/* The daemon's side of the hot index, read through the descriptors as a client reads it. */
#include "daemon/lookup/hot_index.h"

#include "daemon/config.h"
#include "daemon/stats.h"

#include <criterion/criterion.h>
#include <sys/mman.h>

struct config config = { .shared_memory_bytes = MIB };

static uint64_t hits_counted;

void stats_mapped_hits(UNUSED struct user *user, const char *target,
                       UNUSED const struct digest *key, uint64_t count, UNUSED uint64_t compile_us)
{
    cr_assert_str_eq(target, "chip");
    hits_counted += count;
}

static struct hot map(uint32_t uid)
{
    const int *fds = hot_index_fds(user_get(uid));
    cr_assert_not_null(fds);
    void *index = mmap(NULL, (size_t)lseek(fds[0], 0, SEEK_END), PROT_READ, MAP_SHARED, fds[0], 0);
    void *hits = mmap(NULL, (size_t)lseek(fds[1], 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED,
                      fds[1], 0);
    cr_assert(index != MAP_FAILED && hits != MAP_FAILED);
    struct hot hot;
    hot_attach(index, hits, &hot);
    return hot;
}

static struct digest key_of(unsigned number)
{
    return digest_of(&number, sizeof(number));
}

/* Adds an entry whose record is @size bytes of @number. Returns its variant. */
static struct digest add(uint32_t uid, unsigned number, size_t size, const char *header)
{
    static char record[MIB];
    struct file_ref file = { .path = header };
    struct entry entry = { .key = key_of(number),
                           .target = "chip",
                           .files = { &file, header != NULL },
                           .record = span_of(memset(record, (int)number, size), size) };
    hot_index_add(user_get(uid), &entry);
    return file_list_digest(&entry.files);
}

/* Checks each entry of the key, counts a hit on it, and returns how many there are. */
static unsigned hit(const struct hot *hot, unsigned number)
{
    struct digest key = key_of(number);
    struct hot_item item;
    unsigned count = 0;
    for (unsigned way = 0; hot_find(hot, &key, &way, &item) && hot_holds(hot, &item); count++) {
        const uint8_t *record = item.record.data;
        cr_assert(*record == (uint8_t)number && !memcmp(record, record + 1, item.record.size - 1));
        hot_count_hit(hot, &item);
    }
    return count;
}

Test(hot_index, variants_are_added_once_and_removed_one_by_one)
{
    struct hot hot = map(1);
    struct digest key = key_of(7), first = add(1, 7, 100, "a.h");
    add(1, 7, 100, "a.h");
    add(1, 7, 100, "b.h");
    add(1, 7, 100, NULL);
    cr_assert_eq(hit(&hot, 7), 3);
    hot_index_remove(user_get(1), &key, &first);
    cr_assert_eq(hit(&hot, 7), 2);
    hot_index_remove(user_get(1), &key, NULL);
    cr_assert_eq(hit(&hot, 7), 0);
    cr_assert_eq(hits_counted, 5);
}

Test(hot_index, the_ring_drops_the_oldest_and_loses_no_hit)
{
    struct hot hot = map(1);
    for (unsigned i = 0; i < 2000; i++) {
        add(1, i, 1 + i * 7919 % 20000, NULL);
        cr_assert_eq(hit(&hot, i), 1);
    }
    cr_assert(hot_index_harvest());
    cr_assert(!hot_index_harvest());
    cr_assert_eq(hits_counted, 2000);
    for (unsigned i = 0; i < 2000; i++) {
        unsigned count = hit(&hot, i);
        cr_assert(i < 1800 ? count == 0 : i < 1980 || count == 1);
    }
}

Test(hot_index, an_entry_that_would_fill_the_ring_is_left_out)
{
    struct hot hot = map(1);
    add(1, 1, 100, NULL);
    add(1, 2, MIB / 2, NULL);
    cr_assert(hit(&hot, 1) == 1 && hit(&hot, 2) == 0);
}

Test(hot_index, users_are_apart_and_share_the_memory)
{
    struct hot whole = map(1), second = map(2);
    cr_assert(!hot_is_alive(&whole));
    struct hot first = map(1);
    cr_assert(hot_is_alive(&first) && hot_is_alive(&second));
    cr_assert(first.ring_bytes + second.ring_bytes < MIB);

    add(1, 1, 100, NULL);
    add(2, 2, 100, NULL);
    cr_assert(hit(&first, 1) && !hit(&first, 2) && hit(&second, 2) && !hit(&second, 1));
    hot_index_clear(1);
    cr_assert(!hit(&first, 1) && hit(&second, 2));

    /* A megabyte has room for four of the smallest indexes. */
    for (uint32_t i = 0; i < 8; i++)
        cr_assert_not_null(hot_index_fds(user_get(1 + i % 4)));
    cr_assert_null(hot_index_fds(user_get(5)));
}

Test(hot_index, it_serves_only_while_the_daemon_vouches_for_it)
{
    struct hot hot = map(1);
    cr_assert(!hot_is_current(&hot));
    hot_index_vouch(true);
    cr_assert_neq(hot.header->valid_until, 0);
    hot_index_vouch(false);
    cr_assert(!hot_is_current(&hot));
    hot_index_withdraw();
    cr_assert(!hot_is_alive(&hot));
}
