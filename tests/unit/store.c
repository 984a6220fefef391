#include "cache/store/store.h"

#include "proto/base/log.h"
#include "proto/limits.h"
#include "tests/unit/sample_entries.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <ftw.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>

static char directory[] = "/tmp/jitc store?%41#-XXXXXX";
static struct arena arena;
static struct store *store;
static uint64_t max_bytes = GIB;
static size_t removals;
static const struct entry_filter everything = { .uid = UID_ALL };

#define DAY INT64_C(86400)

/* The seconds by which the time of day is wrong. */
static int64_t clock_error;

int __real_clock_gettime(clockid_t clock, struct timespec *now);
int __wrap_clock_gettime(clockid_t clock, struct timespec *now);

int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
    int r = __real_clock_gettime(clock, now);
    now->tv_sec += clock == CLOCK_REALTIME ? clock_error : 0;
    return r;
}

static void count_removals(UNUSED const struct store_removal *list, size_t count)
{
    removals += count;
}

static void reopen(void)
{
    store_close(MOVE(store));
    struct store_options options = { directory, max_bytes, count_removals };
    cr_assert_eq(store_open(&options, &store), 0);
}

static int remove_file(const char *path, UNUSED const struct stat *status, UNUSED int type,
                       UNUSED struct FTW *walk)
{
    return remove(path);
}

static void remove_directory(void)
{
    nftw(directory, remove_file, 4, FTW_DEPTH | FTW_PHYS);
}

static void set_up(void)
{
    log_init(LOG_CRIT);
    cr_assert(mkdtemp(directory));
    reopen();
}

static void tear_down(void)
{
    store_close(store);
    remove_directory();
    arena_free(&arena);
}

TestSuite(store, .init = set_up, .fini = tear_down, .timeout = 120);

static const char *path_of(const char *name)
{
    return arena_printf(&arena, "%s/%s", directory, name);
}

static struct store_change apply(enum store_change_type type, struct entry entry)
{
    struct store_change change = { .type = type, .entry = entry };
    change.is_copy = entry.origin != ORIGIN_WORKER && entry.kind == ENTRY_COMPILED;
    store_apply(store, (struct store_change *[]){ &change }, 1);
    return change;
}

static void put(struct entry entry)
{
    cr_assert_eq(apply(STORE_PUT, entry).result, 0);
}

static struct entry plain(uint32_t uid, uint64_t number)
{
    struct entry entry = sample_entry(&arena, number, 20000);
    entry.uid = uid;
    return entry;
}

static struct entry with_inputs(uint64_t number, const char *header)
{
    struct entry entry = plain(0, number);
    sample_add_inputs(&arena, &entry, "kernel void saxpy() {}", header);
    return entry;
}

static struct store_query find_in(struct arena *into, uint32_t uid, uint64_t number)
{
    struct digest toolchain = sample_digest(0);
    struct store_query query = {
        uid, sample_digest(number), { { toolchain }, .count = 1 }, .arena = into
    };
    store_find(store, (struct store_query *[]){ &query }, 1);
    return query;
}

static struct store_query find(uint32_t uid, uint64_t number)
{
    return find_in(&arena, uid, number);
}

/* Also checks that a load for a batch agrees with the lookup. */
static bool has(uint32_t uid, uint64_t number)
{
    struct entry_list found = find(uid, number).found;
    cr_assert(found.count == 0 || span_equal(found.entries[0].record, plain(uid, number).record));

    static char room[64 * KIB];
    struct entry loaded;
    struct digest key = sample_digest(number);
    struct store_load load = {
        uid, &key, 1, { { sample_digest(0) }, .count = 1 }, &arena, room, sizeof(room), &loaded, 0
    };
    store_load(store, &load);
    bool is_loaded = found.count > 0 && found.entries[0].kind == ENTRY_COMPILED;
    cr_assert(load.reached == 1 &&
              span_equal(loaded.record, is_loaded ? found.entries[0].record : span_of(NULL, 0)));
    return found.count > 0;
}

static struct entry_list list(struct entry_filter filter, enum entry_detail detail)
{
    struct entry_list page;
    cr_assert_eq(store_list(store, &filter, detail, &arena, &page), 0);
    return page;
}

static uint64_t counter(uint32_t uid, const char *name)
{
    struct counter_list counters;
    cr_assert_eq(store_counters(store, uid, &arena, &counters), 0);
    uint64_t sum = 0;
    for (size_t i = 0; i < counters.count; i++)
        sum += string_equal(counters.counters[i].name, name) ? counters.counters[i].value : 0;
    return sum;
}

static void count_hit(uint32_t uid)
{
    struct counter hit = { uid, "gfx1030", "hits", 1 };
    cr_assert_eq(store_add_counters(store, &(struct counter_list){ &hit, 1 }), 0);
}

static uint64_t damaged(bool dry_run)
{
    struct tally tally;
    cr_assert_eq(store_verify(store, &everything, dry_run, &tally), 0);
    return tally.damaged;
}

static bool reports(const char *text)
{
    struct finding *findings;
    size_t count;
    cr_assert_eq(store_findings(store, &arena, &findings, &count), 0);
    for (size_t i = 0; i < count; i++)
        if (strstr(findings[i].text, text))
            return true;
    return false;
}

static sqlite3 *connect_to_store(void)
{
    sqlite3 *handle;
    cr_assert_eq(sqlite3_open(path_of("cache.db"), &handle), SQLITE_OK);
    return handle;
}

/* Runs a statement as someone with the sqlite3 shell would, and returns its first value. */
static int64_t run_sql(const char *text)
{
    sqlite3 *handle = connect_to_store();
    sqlite3_stmt *statement;
    cr_assert_eq(sqlite3_prepare_v2(handle, text, -1, &statement, NULL), SQLITE_OK, "%s", text);
    int64_t value = sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
    cr_assert_eq(sqlite3_finalize(statement), SQLITE_OK, "%s", text);
    sqlite3_close(handle);
    return value;
}

Test(store, an_entry_comes_back_whole_after_a_restart_and_only_for_its_user)
{
    struct entry entry = with_inputs(1, "#define A");
    put(entry);
    reopen();
    cr_assert(has(0, 1) && !has(1, 1) && !has(0, 2));

    struct entry listed = list(everything, DETAIL_INPUTS).entries[0];
    cr_assert(span_equal(listed.request, entry.request));
    cr_assert(span_equal(listed.files.files[1].contents, span_of_string("#define A")));
    cr_assert_str_eq(listed.name, "k1.cl");
    cr_assert_eq(run_sql("SELECT size FROM kernels k JOIN arguments a ON a.entry = k.entry"
                         " WHERE k.name = 'saxpy' AND a.name = 'x' AND kind = 'buffer'"),
                 8);
}

Test(store, contents_are_kept_once_and_go_with_their_last_entry)
{
    put(with_inputs(1, "shared"));
    put(with_inputs(2, "shared"));
    cr_assert_eq(run_sql("SELECT count(*) FROM contents"), 2 + 2 + 1 + 1);

    struct tally tally;
    struct entry_filter first = { .name = "k1.*" };
    cr_assert_eq(store_purge(store, &first, false, &tally), 0);
    cr_assert(tally.entries == 1 && damaged(true) == 0 && has(0, 2));
    cr_assert_eq(store_purge(store, &everything, false, &tally), 0);
    cr_assert_eq(run_sql("SELECT (SELECT count(*) FROM contents) + (SELECT count(*) FROM arguments)"
                         " + (SELECT count(*) FROM totals) + (SELECT sum(bytes) FROM shares)"),
                 0);
}

Test(store, a_bad_put_fails_alone)
{
    struct store_change changes[] = { { .entry = with_inputs(1, "a") },
                                      { .entry = plain(0, 2) },
                                      { .entry = plain(0, 3) } };
    changes[0].entry.files.files[1].contents = span_of_string("b");
    changes[2].entry.record.size--;
    store_apply(store, (struct store_change *[]){ changes, changes + 1, changes + 2 }, 3);
    cr_assert(changes[0].result == -EBADMSG && changes[2].result == -EBADMSG);
    cr_assert(changes[1].result == 0 && has(0, 2) && counter(0, "entries") == 1);
}

Test(store, a_key_keeps_its_most_recently_used_variants)
{
    put(with_inputs(1, "first"));
    struct entry first = find(0, 1).found.entries[0];
    for (int i = 0; i < LIMIT_VARIANTS + 2; i++) {
        put(with_inputs(1, arena_printf(&arena, "%d", i)));
        apply(STORE_TOUCH, first);
    }
    struct entry_list found = find(0, 1).found;
    cr_assert(found.count == LIMIT_VARIANTS && found.entries[0].id == first.id && removals == 3);
}

Test(store, a_removal_takes_one_users_blobs_and_no_compiled_entry)
{
    struct entry blob = plain(1, 1);
    blob.kind = ENTRY_BLOB;
    blob.toolchain = (struct digest){ 0 };
    put(blob);
    blob.uid = 2;
    put(blob);
    put(plain(2, 2));
    cr_assert(apply(STORE_REMOVE, blob).result == 0 &&
              apply(STORE_REMOVE, plain(2, 2)).result == 0);

    reopen();
    cr_assert(has(1, 1) && !find(1, 1).removed && has(2, 2));
    cr_assert(!has(2, 1) && find(2, 1).removed && !find(2, 1).outdated);
    cr_assert(counter(2, "entries") == 1 && apply(STORE_PUT, blob).was_removed);
}

Test(store, restamping_changes_the_stamps_alone)
{
    struct entry entry = with_inputs(1, "a");
    put(entry);
    entry.files.files[1].stamp.inode = 123456789;
    cr_assert_eq(apply(STORE_RESTAMP, entry).result, 0);
    cr_assert_eq(find(0, 1).found.entries[0].files.files[1].stamp.inode, 123456789);
    cr_assert_eq(damaged(true), 0);
}

Test(store, entries_of_another_toolchain_are_outdated_until_rebuilt)
{
    for (uint64_t number = 1; number <= 3; number++) {
        struct entry entry = number < 3 ? with_inputs(number, "a") : plain(0, number);
        entry.toolchain = sample_digest(99);
        put(entry);
    }
    cr_assert(find(0, 1).outdated && !has(0, 1));

    struct digest current = sample_digest(0);
    struct entry_list old;
    cr_assert_eq(store_list_outdated(store, &current, 1, 10, &arena, &old), 0);
    cr_assert(old.count == 2 && string_equal(old.entries[0].name, "k2.cl"));
    put(with_inputs(2, "a"));
    cr_assert_eq(store_list_outdated(store, &current, 1, 10, &arena, &old), 0);
    cr_assert(old.count == 1 && string_equal(old.entries[0].name, "k1.cl"));
}

static enum store_relation relation(uint64_t number, const char *source, const char *options)
{
    struct entry entry = plain(0, number);
    entry.name = "k.cl";
    entry.options = options;
    sample_add_inputs(&arena, &entry, source, "");
    return apply(STORE_PUT, entry).relation;
}

Test(store, a_put_says_how_it_differs_from_its_relatives)
{
    cr_assert_eq(relation(1, "a", "-O1"), RELATION_NONE);
    cr_assert_eq(relation(2, "b", "-O1"), RELATION_SOURCE_CHANGED);
    cr_assert_eq(relation(3, "a", "-O2"), RELATION_OPTIONS_CHANGED);
    cr_assert_eq(relation(3, "a", "-O2"), RELATION_NONE);
}

Test(store, filters_select_and_pages_cover_everything)
{
    for (uint64_t number = 1; number <= 300; number++)
        put(plain(number % 2, number));
    struct entry part = { .key = sample_digest(999), .kind = ENTRY_PART, .record = { "code", 4 } };
    put(part);
    cr_assert(span_equal(find(0, 999).found.entries[0].record, part.record));

    struct entry_list first = list(everything, DETAIL_RESULT);
    struct entry_list second = list((struct entry_filter){ UID_ALL, .after = first.next }, 0);
    cr_assert(first.next && !second.next && first.count + second.count == 300);

    struct digest key = sample_digest(7);
    const char *prefix = arena_printf(&arena, "%.9s", digest_format(&key).text);
    uint64_t now = (uint64_t)time(NULL);
    cr_assert_eq(list((struct entry_filter){ 1, .key_prefix = prefix }, 0).count, 1);
    cr_assert_eq(list((struct entry_filter){ 0, .key_prefix = prefix }, 0).count, 0);
    cr_assert_eq(list((struct entry_filter){ 1, .target = "gfx1030" }, 0).count, 150);
    cr_assert_eq(list((struct entry_filter){ 1, .target = "' OR 1 --" }, 0).count, 0);
    cr_assert_eq(list((struct entry_filter){ 1, .used_before = now - 999 }, 0).count, 0);
    cr_assert_eq(list((struct entry_filter){ 1, .used_since = now - 999 }, 0).count, 150);

    struct tally tally;
    struct entry_filter user = { .uid = 0 };
    cr_assert(store_purge(store, &user, true, &tally) == 0 && tally.entries == 150);
    cr_assert(tally.bytes == counter(0, "bytes") && find(0, 999).found.count == 1);
    uint64_t before = store_disk_bytes(store);
    cr_assert(store_purge(store, &user, false, &tally) == 0 && tally.entries == 150);
    cr_assert(counter(UID_ALL, "entries") == 150 && find(0, 999).found.count == 0);
    cr_assert_lt(store_disk_bytes(store), before * 6 / 10);
}

Test(store, a_pattern_means_what_it_does_in_the_shell)
{
    static const char *const names[] = { "a.cl", "b.cl", "dir/c.cl", "é.cl", "*.cl", "\xff.cl" };
    static const struct {
        const char *pattern;
        unsigned selected; /* bit N is names[N] */
    } cases[] = {
        { "[!a]*", 0x3e },  { "[^a]*", 0x3e }, { "[a-b].cl", 0x03 },       { "?.cl", 0x3b },
        { "\\*.cl", 0x10 }, { "*c.cl", 0x04 }, { "[[:lower:]]ir*", 0x04 }, { "[a", 0 },
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct entry entry = plain(0, i);
        entry.name = names[i];
        put(entry);
    }
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct entry_list found = list((struct entry_filter){ .name = cases[i].pattern }, 0);
        unsigned selected = 0;
        for (size_t n = 0; n < found.count; n++)
            selected |= 1U << (found.entries[n].id - 1);
        cr_expect_eq(selected, cases[i].selected, "%s: %#x", cases[i].pattern, selected);
    }
}

static void put_part(uint32_t uid, uint64_t number, const char *target)
{
    put((struct entry){ .uid = uid,
                        .key = sample_digest(number),
                        .kind = ENTRY_PART,
                        .target = target,
                        .record = { "code", 4 } });
}

static int64_t parts_after_purge(struct entry_filter filter)
{
    struct tally tally;
    cr_assert_eq(store_purge(store, &filter, false, &tally), 0);
    return (int64_t)list((struct entry_filter){ UID_ALL, .kinds = 1u << ENTRY_PART }, 0).count;
}

Test(store, a_purge_takes_only_the_parts_that_it_concerns)
{
    put(plain(0, 1));
    put_part(0, 901, "gfx1030");
    put_part(0, 902, "sm_90");
    put_part(1, 903, "gfx1030");
    uint64_t now = (uint64_t)time(NULL);
    cr_assert_eq(parts_after_purge((struct entry_filter){ UID_ALL, .target = "gfx900" }), 3);
    cr_assert_eq(parts_after_purge((struct entry_filter){ UID_ALL, .used_before = now - 999 }), 3);
    cr_assert_eq(parts_after_purge((struct entry_filter){ UID_ALL, .name = "absent" }), 3);
    cr_assert_eq(parts_after_purge((struct entry_filter){ UID_ALL, .name = "k1.*" }), 2);
    cr_assert_eq(find(0, 901).found.count, 0);
    cr_assert_eq(parts_after_purge((struct entry_filter){ UID_ALL, .target = "sm_90" }), 1);
    cr_assert_eq(parts_after_purge((struct entry_filter){ 1, .used_before = now + 999 }), 0);
}

static uint32_t origin_after_put(struct entry entry, enum entry_origin origin, bool has_inputs)
{
    entry.origin = origin;
    entry.request.size = has_inputs ? entry.request.size : 0;
    put(entry);
    struct entry_list found = find(0, 1).found;
    cr_assert_eq(found.count, 1);
    return found.entries[0].origin;
}

Test(store, a_copy_from_elsewhere_replaces_only_what_is_no_better)
{
    struct entry entry = with_inputs(1, "a");
    cr_assert_eq(origin_after_put(entry, ORIGIN_REMOTE, false), ORIGIN_REMOTE);
    cr_assert_eq(origin_after_put(entry, ORIGIN_CLIENT, true), ORIGIN_CLIENT);
    cr_assert_eq(origin_after_put(entry, ORIGIN_REMOTE, false), ORIGIN_CLIENT);
    cr_assert_eq(origin_after_put(entry, ORIGIN_WORKER, true), ORIGIN_WORKER);
    cr_assert_eq(origin_after_put(entry, ORIGIN_CLIENT, false), ORIGIN_WORKER);
    cr_assert_eq(origin_after_put(entry, ORIGIN_CLIENT, true), ORIGIN_WORKER);
    cr_assert_gt(list(everything, DETAIL_INPUTS).entries[0].request.size, 0);

    run_sql("UPDATE contents SET data = x'00'");
    cr_assert_eq(origin_after_put(entry, ORIGIN_CLIENT, false), ORIGIN_CLIENT);
}

Test(store, eviction_keeps_the_files_under_a_small_cap_and_spares_what_is_used)
{
    max_bytes = MIB;
    reopen();
    for (uint64_t number = 1; number <= 100; number++) {
        put(plain(0, number));
        apply(STORE_TOUCH, plain(0, 1));
        cr_assert_leq(store_disk_bytes(store), max_bytes);
    }
    cr_assert(has(0, 1) && !has(0, 2) && has(0, 100));
    cr_assert(counter(0, "entries") >= 25 && counter(0, "entries") + removals == 100);
    cr_assert_eq(apply(STORE_PUT, sample_entry(&arena, 200, MIB)).result, -EFBIG);
    cr_assert(has(0, 100));
}

Test(store, eviction_follows_the_order_of_use_whatever_the_clock_does)
{
    static const int64_t errors[] = { 365 * DAY, 0, -10000 * DAY, 0, 3600, 0 };
    max_bytes = MIB;
    uint64_t number = 0;
    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        clock_error = errors[i];
        reopen();
        for (unsigned n = 0; n < 50; n++)
            put(plain(0, ++number));
        cr_assert(has(0, number) && has(0, number - 20) && !has(0, number - 50), "step %zu", i);
    }
}

static int64_t days_since(uint64_t seconds)
{
    return ((int64_t)(clock_us(CLOCK_REALTIME) / US_PER_S - seconds) + DAY / 2) / DAY;
}

/* The entries' ages in days, in the order in which they were put. */
static const char *ages(void)
{
    const char *text = "";
    struct entry_list all = list(everything, DETAIL_SUMMARY);
    for (size_t i = 0; i < all.count; i++) {
        cr_assert_eq(days_since(all.entries[i].created), days_since(all.entries[i].used));
        text = arena_printf(&arena, "%s %lld", text, (long long)days_since(all.entries[i].used));
    }
    return text;
}

static void put_on_day(int64_t day, uint64_t number)
{
    clock_error = day * DAY;
    reopen();
    put(plain(0, number));
}

Test(store, entries_from_a_clock_that_was_ahead_go_on_ageing)
{
    put_on_day(365, 1);
    put_on_day(375, 2);
    put_on_day(0, 3);
    cr_assert_str_eq(ages(), " 10 0 0");
    put_on_day(25, 4);
    cr_assert_str_eq(ages(), " 35 25 25 0");

    struct tally tally;
    struct entry_filter old = { .used_before = clock_us(CLOCK_REALTIME) / US_PER_S - 30 * DAY };
    cr_assert(store_purge(store, &old, false, &tally) == 0 && tally.entries == 1 && !has(0, 1));
}

Test(store, a_spell_of_a_wrong_clock_does_not_age_the_other_entries)
{
    put_on_day(0, 1);
    put_on_day(-10000, 2);
    cr_assert_str_eq(ages(), " 0 0");
    put_on_day(5, 3);
    cr_assert_str_eq(ages(), " 5 5 0");
    put_on_day(370, 4);
    put_on_day(6, 5);
    cr_assert_str_eq(ages(), " 6 6 1 0 0");
}

Test(store, a_copy_from_elsewhere_takes_this_machines_time)
{
    for (uint32_t origin = ORIGIN_CLIENT; origin <= ORIGIN_REMOTE; origin++) {
        struct entry entry = plain(0, origin);
        entry.origin = origin;
        entry.created = entry.used = origin == ORIGIN_CLIENT ? 1 : UINT32_MAX;
        put(entry);
    }
    cr_assert_str_eq(ages(), " 0 0");
}

Test(store, one_user_does_not_evict_anothers_share)
{
    max_bytes = 2 * MIB;
    reopen();
    for (uint64_t number = 1; number <= 200; number++)
        put(plain(number <= 20 ? 1 : 2, number));
    cr_assert_eq(counter(1, "entries"), 20);
    for (uint64_t number = 201; number <= 300; number++)
        put(plain(1, number));
    cr_assert_leq(llabs((long long)counter(1, "entries") - (long long)counter(2, "entries")), 1);
}

Test(store, a_user_is_charged_for_the_rows_that_describe_kernels)
{
    /* 1,000 kernels of one byte each, since fields that are left out are zero. */
    uint8_t metadata[1004] = { 0x91, 0xdc, 1000 >> 8, 1000 & 0xff };
    memset(metadata + 4, 0x90, 1000);
    struct buffer record = { 0 };
    record_encode(&(struct record){ .metadata = { metadata, sizeof(metadata) } }, &record);
    struct entry entry = { .uid = 2, .record = sample_keep(&arena, &record) };

    max_bytes = 2 * MIB;
    reopen();
    for (uint64_t number = 1; number <= 20; number++)
        put(plain(1, number));
    for (uint64_t number = 1; number <= 60; number++) {
        entry.key = sample_digest(number);
        put(entry);
    }
    cr_assert(counter(1, "entries") == 20 && removals > 0);
}

Test(store, any_changed_column_is_noticed_and_a_put_repairs_it)
{
    static const char *const edits[] = {
        "contents SET data = substr(data, 2) WHERE length(data) = 20000",
        "contents SET data = zeroblob(20000) WHERE length(data) = 20000",
        "entries SET metadata = x'90'",
        "entries SET log = x'21'",
        "entries SET files = x'9190'",
        "entries SET toolchain = zeroblob(32)",
        "entries SET variant = x''",
        "entries SET name = 'x'",
        "entries SET options = 'x'",
        "entries SET target = NULL",
        "entries SET kind = 2",
        "entries SET origin = 1",
        "entries SET rejected = 1",
        "entries SET compile_us = 1",
        "entries SET created = 1",
        "entries SET binary = 999",
    };
    put(with_inputs(1, "a"));
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        run_sql(arena_printf(&arena, "UPDATE %s", edits[i]));
        apply(STORE_RESTAMP, with_inputs(1, "a"));
        cr_assert(find(0, 1).damaged && !has(0, 1) && damaged(true) == 1, "%s", edits[i]);
        put(with_inputs(1, "a"));
        cr_assert(has(0, 1) && !find(0, 1).damaged && damaged(true) == 0, "%s", edits[i]);
    }
}

Test(store, verify_removes_entries_with_damage_that_a_hit_does_not_read)
{
    static const char *const edits[] = {
        "contents SET data = x'62' WHERE length(data) = 1",
        "kernels SET name = 'x'",
        "arguments SET size = 9",
        "uses SET hits = 9",
        "entries SET bytes = 1",
    };
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        put(with_inputs(1, "a"));
        run_sql(arena_printf(&arena, "UPDATE %s", edits[i]));
        cr_assert(damaged(false) == 1 && removals == i + 1, "%s", edits[i]);
        cr_assert(damaged(true) == 0 && !has(0, 1) && counter(0, "bytes") == 0);
    }
}

static void overwrite(off_t offset, size_t size)
{
    CLEANUP(closep) int fd = open(path_of("cache.db"), O_WRONLY);
    cr_assert_eq(pwrite(fd, sample_bytes(&arena, offset, size).data, size, offset), (ssize_t)size);
}

Test(store, junk_is_set_aside)
{
    store_close(MOVE(store));
    overwrite(0, 5000);
    reopen();
    put(plain(0, 1));
    cr_assert(has(0, 1) && reports("cache.db.damaged"));
}

Test(store, damage_to_any_page_costs_entries_and_nothing_else)
{
    for (off_t offset = 100; offset < 220 * (off_t)KIB; offset += 8192) {
        struct tally tally;
        cr_assert_eq(store_purge(store, &everything, false, &tally), 0);
        for (uint64_t number = 1; number <= 4; number++)
            put(with_inputs(number, "a"));
        store_close(MOVE(store));
        overwrite(offset, 8192);
        reopen();

        has(0, 1);
        put(plain(0, 5));
        damaged(false);
        put(plain(0, 6));
        cr_assert(has(0, 6) && damaged(true) == 0, "at %lld", (long long)offset);
    }
}

Test(store, only_the_stores_owner_has_its_structure_checked)
{
    put(plain(0, 1));
    store_close(MOVE(store));
    int64_t page = run_sql("SELECT rootpage FROM sqlite_schema WHERE name = 'notes'");
    overwrite((page - 1) * run_sql("PRAGMA page_size"), 100);
    reopen();

    struct tally tally;
    cr_assert_eq(store_verify(store, &(struct entry_filter){ .uid = geteuid() + 1 }, true, &tally),
                 0);
    cr_assert(tally.damaged == 0 && damaged(true) == 1);
}

Test(store, a_dropped_table_is_damage)
{
    run_sql("DROP TABLE uses");
    reopen();
    put(plain(0, 1));
    cr_assert(has(0, 1) && reports("set aside"));
}

Test(store, a_removed_directory_is_made_again_and_is_private)
{
    put(plain(0, 1));
    remove_directory();
    umask(0);
    put(plain(0, 2));
    cr_assert(has(0, 2) && !has(0, 1));

    static const char *const names[] = { ".", "cache.db", "cache.db-wal", "cache.db-shm", "lock" };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct stat status;
        cr_assert(stat(path_of(names[i]), &status) == 0 && !(status.st_mode & 077), "%s", names[i]);
    }
}

Test(store, without_a_directory_a_private_one_is_used_but_not_a_planted_one)
{
    setenv("TMPDIR", directory, 1);
    struct store_options options = { .max_bytes = GIB };
    store_close(store);
    cr_assert_eq(store_open(&options, &store), 0);
    const char *first = arena_strdup(&arena, store_directory(store));
    put(plain(0, 1));
    store_close(store);
    cr_assert_eq(store_open(&options, &store), 0);
    cr_assert(has(0, 1) && string_after(first, directory) && reports(first));

    store_close(store);
    cr_assert_eq(chmod(first, 0777), 0);
    cr_assert_eq(store_open(&options, &store), 0);
    put(plain(0, 2));
    cr_assert(!has(0, 1) && has(0, 2));
}

Test(store, a_newer_store_is_left_untouched)
{
    put(plain(0, 1));
    store_close(MOVE(store));
    run_sql("PRAGMA user_version = 999");
    CLEANUP(buffer_free) struct buffer before = { 0 }, after = { 0 };
    cr_assert_eq(buffer_read_file(&before, path_of("cache.db"), GIB), 0);

    reopen();
    put(plain(0, 2));
    cr_assert(!has(0, 1) && has(0, 2) && reports("newer"));
    store_close(MOVE(store));
    cr_assert_eq(buffer_read_file(&after, path_of("cache.db"), GIB), 0);
    cr_assert(span_equal(buffer_span(&before), buffer_span(&after)));
}

Test(store, a_held_write_lock_stops_neither_reads_nor_statistics)
{
    put(plain(0, 1));
    sqlite3 *other = connect_to_store();
    cr_assert_eq(sqlite3_exec(other, "BEGIN IMMEDIATE", NULL, NULL, NULL), SQLITE_OK);
    cr_assert_eq(apply(STORE_PUT, plain(0, 2)).result, -EBUSY);
    count_hit(0);
    cr_assert(has(0, 1) && counter(0, "hits") == 1 && reports("locked"));

    sqlite3_close(other);
    put(plain(0, 2));
    cr_assert(!reports("locked"));
    reopen();
    count_hit(0);
    count_hit(1);
    cr_assert(counter(0, "hits") == 2 && counter(UID_ALL, "hits") == 3);
}

static void fill_beside_a_reader(uint64_t entries_before, size_t entry_bytes)
{
    max_bytes = 8 * MIB;
    reopen();
    for (uint64_t number = 1; number <= entries_before; number++)
        put(plain(0, number));
    sqlite3 *reader = connect_to_store();
    cr_assert_eq(sqlite3_exec(reader, "BEGIN; SELECT * FROM entries", NULL, NULL, NULL), SQLITE_OK);

    int last = 0;
    for (uint64_t number = 1000; number < 1100; number++) {
        last = apply(STORE_PUT, sample_entry(&arena, number, entry_bytes)).result;
        count_hit(0);
        cr_assert_leq(store_disk_bytes(store), max_bytes);
    }
    cr_assert(last == -EBUSY && reports("keeps a read") && reports("results are not kept"));
    cr_assert(has(0, entries_before) && counter(0, "hits") == 100);

    sqlite3_close(reader);
    cr_assert(!reports("keeps a read"));
    put(plain(0, 2000));
    cr_assert(has(0, 2000) && store_disk_bytes(store) <= max_bytes && damaged(true) == 0);
}

Test(store, the_cap_holds_while_a_reader_stays_in_an_empty_store)
{
    fill_beside_a_reader(1, 20000);
}

Test(store, the_cap_holds_while_a_reader_stays_in_a_full_store)
{
    fill_beside_a_reader(400, 300000);
}

Test(store, a_second_process_is_refused)
{
    pid_t child = fork();
    if (child == 0) {
        struct store_options options = { .directory = directory, .max_bytes = GIB };
        _exit(store_open(&options, &store) != -EBUSY);
    }
    int status;
    cr_assert(waitpid(child, &status, 0) == child && status == 0);
}

Test(store, notes_last_and_a_damaged_one_is_missing)
{
    struct span value;
    cr_assert_eq(store_set_note(store, "a", span_of_string("text")), 0);
    reopen();
    cr_assert_eq(store_get_note(store, "a", &arena, &value), 0);
    cr_assert(span_equal(value, span_of_string("text")));
    run_sql("UPDATE notes SET value = x'00'");
    cr_assert_eq(store_get_note(store, "a", &arena, &value), -ENOENT);
}

static void *find_repeatedly(void *stop)
{
    uintptr_t wrong = 0;
    for (uint64_t i = 0; !__atomic_load_n((bool *)stop, __ATOMIC_RELAXED); i++) {
        CLEANUP(arena_free) struct arena own = { 0 };
        wrong += find_in(&own, 0, i % 60).damaged;
        if (i % 64 == 0)
            store_rest(store);
    }
    return (void *)wrong;
}

Test(store, readers_never_see_half_an_entry)
{
    max_bytes = MIB;
    reopen();
    bool stop = false;
    pthread_t reader;
    cr_assert_eq(pthread_create(&reader, NULL, find_repeatedly, &stop), 0);
    for (uint64_t i = 0; i < 120; i++)
        put(plain(0, i % 60));
    __atomic_store_n(&stop, true, __ATOMIC_RELAXED);
    void *wrong;
    cr_assert(pthread_join(reader, &wrong) == 0 && !wrong);
}

#define MANY 1200

/* Gives user 1 MANY small entries, and puts @kept of user 0's among them, all with one header. */
static void fill_for_purge(uint64_t kept)
{
    struct store_change **changes = ARENA_NEW(&arena, struct store_change *, MANY + kept);
    size_t count = 0;
    for (uint64_t i = 0; i < MANY; i++) {
        if (i < kept) {
            changes[count] = ARENA_NEW(&arena, struct store_change, 1);
            changes[count++]->entry = with_inputs(i, "a");
        }
        struct store_change *change = changes[count++] = ARENA_NEW(&arena, struct store_change, 1);
        change->entry = sample_entry(&arena, i, 100);
        change->entry.uid = 1;
        sample_add_inputs(&arena, &change->entry, "kernel void saxpy() {}", "a");
    }
    store_apply(store, changes, count);
    cr_assert_eq(counter(UID_ALL, "entries"), count);
}

static void *find_kept(void *stop)
{
    uintptr_t missed = 0;
    for (uint64_t i = 0; !__atomic_load_n((bool *)stop, __ATOMIC_RELAXED); i++) {
        CLEANUP(arena_free) struct arena own = { 0 };
        missed += find_in(&own, 0, i % 20).found.count != 1;
    }
    return (void *)missed;
}

Test(store, overlapping_lookups_do_not_keep_the_log_from_being_emptied)
{
    fill_for_purge(20);
    bool stop = false;
    pthread_t readers[3];
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        cr_assert_eq(pthread_create(&readers[i], NULL, find_kept, &stop), 0);

    size_t logs_left = 0;
    for (uint64_t i = 0; i < 100; i++) {
        struct tally tally;
        struct stat log;
        put(plain(2, i));
        cr_assert_eq(store_purge(store, &(struct entry_filter){ .uid = 2 }, false, &tally), 0);
        cr_assert_eq(stat(path_of("cache.db-wal"), &log), 0);
        logs_left += log.st_size > 0;
    }
    __atomic_store_n(&stop, true, __ATOMIC_RELAXED);
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        void *missed;
        cr_assert(pthread_join(readers[i], &missed) == 0 && !missed);
    }
    cr_assert_eq(logs_left, 0, "%zu purges left their log", logs_left);
}

/* Returns whether the store was made anew, which gives it a new schema. */
static bool purge_beside(uint64_t kept)
{
    count_hit(1);
    cr_assert_eq(store_set_note(store, "a", span_of_string("text")), 0);
    int64_t schema = run_sql("PRAGMA schema_version");
    int64_t share = run_sql("SELECT bytes FROM shares WHERE uid = 0");
    bool stop = false;
    pthread_t reader;
    cr_assert_eq(pthread_create(&reader, NULL, find_kept, &stop), 0);

    struct tally tally;
    cr_assert_eq(store_purge(store, &(struct entry_filter){ .uid = 1 }, false, &tally), 0);
    __atomic_store_n(&stop, true, __ATOMIC_RELAXED);
    void *missed;
    cr_assert(pthread_join(reader, &missed) == 0 && !missed && tally.entries == MANY);

    struct span note;
    cr_assert(counter(0, "entries") == kept && counter(1, "entries") == 0 && !has(1, 5));
    cr_assert(counter(1, "hits") == 1 && store_get_note(store, "a", &arena, &note) == 0);
    cr_assert_eq(run_sql("SELECT bytes FROM shares WHERE uid = 0"), share);
    cr_assert_eq(run_sql("SELECT count(*) FROM contents WHERE uid = 1"), 0);
    cr_assert_eq(run_sql("SELECT count(*) FROM arguments"), kept);
    cr_assert_eq(damaged(true), 0);
    cr_assert_lt(store_disk_bytes(store), 300 * KIB + kept * 30 * KIB);

    put(plain(0, MANY));
    reopen();
    cr_assert(has(0, 0) && has(0, MANY) && access(path_of("cache.db.draft"), F_OK) < 0);
    cr_assert_eq(run_sql("SELECT max(id) FROM entries"), MANY + kept + 1);
    cr_assert_eq(run_sql("SELECT * FROM pragma_auto_vacuum, pragma_journal_mode"
                         " WHERE journal_mode = 'wal'"),
                 1);
    return run_sql("PRAGMA schema_version") != schema;
}

Test(store, a_purge_of_most_entries_makes_the_store_anew_while_lookups_go_on)
{
    fill_for_purge(20);
    cr_assert(purge_beside(20));
}

Test(store, a_purge_of_a_smaller_part_deletes_while_lookups_go_on)
{
    fill_for_purge(250);
    cr_assert(!purge_beside(250));
}

Test(store, a_purge_deletes_where_a_copy_would_exceed_the_cap)
{
    fill_for_purge(80);
    store_rest(store);
    max_bytes = store_disk_bytes(store) / 7 * 8 + MIB;
    reopen();
    cr_assert(!purge_beside(80));
}

static struct {
    unsigned countdown;
    int error;
    bool lasting;
    bool fired;
} fault;

static ssize_t faulty_write(int fd, const void *data, size_t size, off_t offset)
{
    bool is_due = fault.countdown == 1;
    fault.countdown -= fault.countdown > 0;
    if (!is_due && !(fault.fired && fault.lasting))
        return pwrite(fd, data, size, offset);
    fault.fired = true;
    pwrite(fd, data, size / 2, offset); /* torn */
    errno = fault.error;
    return -1;
}

/* Fails each write in turn, of making a store, putting, evicting, counting and checkpointing. */
static void sweep(int error, bool lasting)
{
    sqlite3_vfs *vfs = sqlite3_vfs_find(NULL);
    cr_assert_eq(vfs->xSetSystemCall(vfs, "pwrite64", (sqlite3_syscall_ptr)faulty_write), 0);
    max_bytes = 256 * KIB;
    for (unsigned nth = 1;; nth++) {
        store_close(MOVE(store));
        remove_directory();
        arena_free(&arena);
        fault = (__typeof__(fault)){ nth, error, lasting, false };
        reopen();
        apply(STORE_PUT, with_inputs(1, "a"));
        apply(STORE_PUT, plain(0, 2));
        int r = apply(STORE_PUT, with_inputs(3, "a")).result;
        count_hit(0);
        cr_assert_eq(has(0, 3), r == 0, "write %u", nth);
        bool fired = fault.fired;
        fault = (__typeof__(fault)){ 0 };

        reopen();
        cr_assert(damaged(true) == 0 && !reports("set aside"), "write %u", nth);
        cr_assert_eq(has(0, 3), r == 0, "write %u", nth);
        cr_assert(counter(0, "entries") == list(everything, 0).count && counter(0, "hits") == 1);
        put(plain(0, 4));
        if (!fired) {
            cr_assert(nth > 100 && r == 0 && !has(0, 1));
            return;
        }
    }
}

Test(store, one_failed_write_leaves_the_store_whole)
{
    sweep(EIO, false);
}

Test(store, a_disk_that_fills_at_any_write_leaves_the_store_whole)
{
    sweep(ENOSPC, true);
}

Test(store, a_failed_write_during_a_rebuild_loses_nothing_that_stays)
{
    fill_for_purge(3);
    store_close(MOVE(store));
    CLEANUP(buffer_free) struct buffer filled = { 0 };
    cr_assert_eq(buffer_read_file(&filled, path_of("cache.db"), GIB), 0);
    sqlite3_vfs *vfs = sqlite3_vfs_find(NULL);
    cr_assert_eq(vfs->xSetSystemCall(vfs, "pwrite64", (sqlite3_syscall_ptr)faulty_write), 0);

    for (unsigned nth = 1;; nth += 29) {
        store_close(MOVE(store));
        CLEANUP(closep) int fd = open(path_of("cache.db"), O_WRONLY | O_TRUNC | O_CLOEXEC);
        cr_assert_eq(write(fd, filled.data, filled.size), (ssize_t)filled.size);
        closep(&fd);
        reopen();

        struct tally tally;
        fault = (__typeof__(fault)){ nth, ENOSPC, false, false };
        cr_assert_eq(store_purge(store, &(struct entry_filter){ .uid = 1 }, false, &tally), 0);
        bool fired = fault.fired;
        fault = (__typeof__(fault)){ 0 };
        reopen();
        cr_assert(has(0, 2) && counter(UID_ALL, "entries") == 3 && !damaged(true), "write %u", nth);
        if (!fired) {
            cr_assert(nth > 50);
            return;
        }
    }
}
