/* The entries on disk, in SQLite.
 *
 * Every call blocks, and any thread may make it: readers run side by side and never wait for the
 * one writer. A fault of the store is logged and handled here, and costs the caller no more than a
 * miss or an entry that is not kept. Outputs live in the caller's arena. */
#pragma once

#include "proto/wire/messages.h"

struct store;

struct store_removal {
    uint32_t uid;
    struct digest key;
};

struct store_options {
    const char *directory; /* made if need be; if NULL, a private one under /var/tmp */
    uint64_t max_bytes;
    /* Called, on the thread that removed them, with the compiled entries and blobs that were
     * evicted or found damaged. */
    void (*on_removed)(const struct store_removal *removals, size_t count);
};

/* Fails only with -ENOMEM, or with -EBUSY, logged, if another process has the directory. A store
 * that cannot use its directory still opens; store_findings() says what it does instead. */
int store_open(const struct store_options *options, struct store **ret_store);
void store_close(struct store *store);

const char *store_directory(const struct store *store);
uint64_t store_disk_bytes(struct store *store);

/* The size cap, which is lower than the options' if the store had to go into memory. */
uint64_t store_max_bytes(const struct store *store);

/* The state of the store, for `jitcctl doctor`. */
int store_findings(struct store *store, struct arena *arena, struct finding **ret_findings,
                   size_t *ret_count);

/* Gives back the memory of caches and idle connections, and the log's disk space. */
void store_rest(struct store *store);

#define TOOLCHAIN_MAX_BACKENDS 8

/* The toolchains whose entries are wanted. */
struct identities {
    struct digest digests[TOOLCHAIN_MAX_BACKENDS];
    size_t count;
    bool any; /* there is no compiler to differ from */
};

/* An entry with no toolchain, such as a blob, is always wanted. */
bool identities_accept(const struct identities *identities, const struct digest *toolchain);

struct store_query {
    uint32_t uid;
    struct digest key;
    struct identities toolchains;
    struct arena *arena;

    /* The intact variants, most recently used first, at DETAIL_RESULT; but their times and @hits
     * are not to be relied on. */
    struct entry_list found;
    bool outdated; /* there is one for another toolchain */
    bool damaged;  /* one failed its digest; storing the key again repairs it */
    bool removed;  /* the key has had a STORE_REMOVE, so no copy from elsewhere is to be used */
};

/* Answers all of @queries in one transaction. */
void store_find(struct store *store, struct store_query *const *queries, size_t count);

/* The newest compiled entry of each of many keys, with the records read straight into @room. */
struct store_load {
    uint32_t uid;
    const struct digest *keys;
    size_t count;
    struct identities toolchains;
    struct arena *arena;
    char *room;
    size_t room_bytes;

    /* One for each key. It has no record if it is missing, damaged, or larger than all the room. */
    struct entry *entries;
    size_t reached; /* the room ran out after this many keys */
};

void store_load(struct store *store, struct store_load *load);

/* How a new entry differs from the nearest earlier one of its user with its name and target. */
enum store_relation { RELATION_NONE, RELATION_OPTIONS_CHANGED, RELATION_SOURCE_CHANGED };

enum store_change_type {
    /* Adds or replaces the entry, with its inputs if it has them. A copy from elsewhere only
     * touches an entry that was compiled here, or that is the same but has inputs. */
    STORE_PUT,
    STORE_RESTAMP, /* gives the variant with these files their newer stamps */
    /* The entries of this uid and key, or only the one with @entry.id if that is not zero, were
     * used just now. */
    STORE_TOUCH,
    /* Removes the blobs of this uid and key, and leaves an ENTRY_REMOVAL under @entry.target. That
     * is evicted and purged as entries are, but is neither listed nor counted. */
    STORE_REMOVE,
};

struct store_change {
    enum store_change_type type;
    struct entry entry;
    bool is_copy;  /* of a STORE_PUT: it comes from a bundle or a remote, and was not made here */
    uint64_t uses; /* of a STORE_TOUCH: how many hits to add */

    int result;
    enum store_relation relation; /* of a STORE_PUT */
    bool was_removed;             /* likewise: its key has had a STORE_REMOVE */
};

/* Makes @changes in order, each whole or not at all, then evicts down to the size cap. A put whose
 * contents do not match their digests fails with -EBADMSG, and one that would take most of the
 * store with -EFBIG. */
void store_apply(struct store *store, struct store_change *const *changes, size_t count);

/* Returns a page: a few megabytes, and at least one entry if any matches. */
int store_list(struct store *store, const struct entry_filter *filter, enum entry_detail detail,
               struct arena *arena, struct entry_list *ret_list);

/* Up to @limit compiled entries that have inputs, whose toolchain is none of @toolchains and whose
 * key has no entry under one of them; most recently used first, at DETAIL_SUMMARY. */
int store_list_outdated(struct store *store, const struct digest *toolchains, size_t count,
                        size_t limit, struct arena *arena, struct entry_list *ret_list);

/* A purge that names no kinds also takes parts, which it does not count: those that match, or, if
 * it selects by key or name, those with the user and target of an entry that it removes. */
int store_purge(struct store *store, const struct entry_filter *filter, bool dry_run,
                struct tally *ret_tally);
int store_verify(struct store *store, const struct entry_filter *filter, bool dry_run,
                 struct tally *ret_tally);

/* What cannot be written now is kept in memory, counted, and written later. */
int store_add_counters(struct store *store, const struct counter_list *increments);

/* The counters of @uid or UID_ALL, with "entries" and "bytes" for each target. Takes no longer for
 * a million entries than for one. */
int store_counters(struct store *store, uint32_t uid, struct arena *arena,
                   struct counter_list *ret_list);

/* Small named values that the daemon keeps between runs. A missing one is -ENOENT. */
int store_get_note(struct store *store, const char *name, struct arena *arena, struct span *ret);
int store_set_note(struct store *store, const char *name, struct span value);
