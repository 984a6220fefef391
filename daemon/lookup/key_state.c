#include "daemon/lookup/key_state.h"

#include "daemon/disk.h"
#include "daemon/jobs/toolchain.h"
#include "daemon/lookup/hot_index.h"
#include "daemon/lookup/request.h"
#include "daemon/lookup/sharing.h"

#define SEEN_KEYS 65536

struct lookup {
    struct disk_task task;
    struct key_state *key_state;
    struct store_query query;
    struct identities identities;
    struct arena arena;
    bool obsolete; /* what it finds may have been purged since */
};

struct restamp {
    struct disk_task task;
    struct store_change change;
    struct arena arena;
};

struct key_state *key_state_get(struct user *user, const struct digest *key)
{
    struct key_state *key_state;
    HASH_FIND(hh, user->key_states, key, sizeof(*key), key_state);
    if (!key_state) {
        key_state = NEW(struct key_state);
        key_state->key = *key;
        key_state->user = user;
        HASH_ADD(hh, user->key_states, key, sizeof(*key), key_state);
    }
    return key_state_ref(key_state);
}

struct key_state *key_state_ref(struct key_state *key_state)
{
    key_state->references++;
    return key_state;
}

static void forget(struct key_state *key_state)
{
    while (key_state->known_count > 0)
        outcome_unref(key_state->known[--key_state->known_count]);
    key_state->looked_up = false;
    if (key_state->lookup)
        key_state->lookup->obsolete = true;
}

void key_state_unref(struct key_state *key_state)
{
    if (!key_state || --key_state->references > 0)
        return;
    forget(key_state);
    sharing_release(key_state);
    HASH_DEL(key_state->user->key_states, key_state);
    free(key_state);
}

void key_state_forget(uint32_t uid)
{
    hot_index_clear(uid);
    FOR_EACH_USER (user)
        for (struct key_state *key_state = user->key_states; key_state && user_matches(user, uid);
             key_state = key_state->hh.next)
            forget(key_state);
}

static bool knows_only_blobs(const struct key_state *key_state)
{
    for (size_t i = 0; i < key_state->known_count; i++)
        if (key_state->known[i]->entry.kind != ENTRY_BLOB)
            return false;
    return key_state->known_count > 0;
}

void key_state_forget_compiled(void)
{
    hot_index_clear(UID_ALL);
    FOR_EACH_USER (user)
        for (struct key_state *key_state = user->key_states; key_state;
             key_state = key_state->hh.next)
            if (!knows_only_blobs(key_state))
                forget(key_state);
}

/* Returns @known_count if there is no such variant. */
static size_t find_variant(const struct key_state *key_state, const struct digest *variant)
{
    size_t i = 0;
    while (i < key_state->known_count && !digest_equal(&key_state->known[i]->variant, variant))
        i++;
    return i;
}

bool key_state_knows(const struct key_state *key_state, const struct digest *variant)
{
    return find_variant(key_state, variant) < key_state->known_count;
}

void key_state_remember(struct key_state *key_state, struct outcome *outcome)
{
    size_t i = find_variant(key_state, &outcome->variant);
    if (i == LIMIT_VARIANTS)
        i--;
    if (i < key_state->known_count)
        outcome_unref(key_state->known[i]);
    else
        key_state->known_count++;

    for (; i > 0; i--)
        key_state->known[i] = key_state->known[i - 1];
    key_state->known[0] = outcome_ref(outcome);
}

void key_state_give_up_lookups(void)
{
    FOR_EACH_USER (user) {
        /* The lookup's own reference keeps such a key_state in the table. */
        for (struct key_state *key_state = user->key_states; key_state;
             key_state = key_state->hh.next)
            if (key_state->lookup)
                request_advance_all(&key_state->readers);
    }
}

/* A program that loads thousands of entries at start-up seldom asks for them again. Copying them
 * all into the hot index would slow that load and push out others, so they wait for a second time.
 */
static bool was_seen_before(const struct digest *key)
{
    static uint8_t seen[SEEN_KEYS];
    uint8_t *mark = &seen[key->bytes[8] << 8 | key->bytes[9]];
    uint8_t before = *mark;
    *mark = key->bytes[10] | 1;
    return before == *mark;
}

static void take_found(struct lookup *lookup)
{
    struct key_state *key_state = lookup->key_state;
    const struct entry_list *found = &lookup->query.found;
    bool promote = !lookup->task.in_bulk || was_seen_before(&key_state->key);

    for (size_t i = 0; i < found->count && key_state->known_count < LIMIT_VARIANTS; i++) {
        struct entry entry = found->entries[i];
        entry.key = key_state->key;
        enum hit_source source = entry.id ? HIT_DISK : HIT_BUNDLE;
        bool is_last = i + 1 == found->count;
        CLEANUP(outcome_unrefp)
        struct outcome *outcome =
            is_last ? outcome_adopt(key_state->user, &entry, source, &lookup->arena)
                    : outcome_new(key_state->user, &entry, source);

        /* One that is known already is at least as new as the store's. */
        if (!outcome || key_state_knows(key_state, &outcome->variant))
            continue;
        if (promote)
            hot_index_add(key_state->user, &outcome->entry);
        key_state->known[key_state->known_count++] = MOVE(outcome);
    }
    key_state->looked_up = true;
    key_state->outdated = lookup->query.outdated;
    key_state->damaged = lookup->query.damaged;
}

static void lookup_done(struct disk_task *task)
{
    struct lookup *lookup = CONTAINER_OF(task, struct lookup, task);
    CLEANUP(key_state_unrefp) struct key_state *key_state = lookup->key_state;
    key_state->lookup = NULL;
    if (!lookup->obsolete)
        take_found(lookup);
    arena_free(&lookup->arena);
    free(lookup);
    request_advance_all(&key_state->readers);
}

void key_state_look_up(struct key_state *key_state)
{
    if (key_state->lookup)
        return;
    struct lookup *lookup = key_state->lookup = NEW(struct lookup);
    lookup->key_state = key_state_ref(key_state);
    lookup->identities = toolchain_identities();
    lookup->query = (struct store_query){
        .uid = key_state->user->uid,
        .key = key_state->key,
        .toolchains = lookup->identities.digests,
        .toolchain_count = lookup->identities.count,
        .any_toolchain = lookup->identities.any,
        .arena = &lookup->arena,
    };
    lookup->task = (struct disk_task){ .done = lookup_done, .query = &lookup->query };
    disk_find(&lookup->task);
}

static void restamp_done(struct disk_task *task)
{
    struct restamp *restamp = CONTAINER_OF(task, struct restamp, task);
    arena_free(&restamp->arena);
    free(restamp);
}

static void restamp_in_store(const struct key_state *key_state, const struct file_list *files)
{
    struct restamp *restamp = NEW(struct restamp);
    restamp->change.type = STORE_RESTAMP;
    restamp->task =
        (struct disk_task){ .done = restamp_done, .changes = &restamp->change, .change_count = 1 };
    struct entry entry = { .uid = key_state->user->uid, .key = key_state->key, .files = *files };
    if (schema_copy(&entry_schema, &entry, &restamp->arena, &restamp->change.entry) == 0)
        disk_write(&restamp->task);
    else
        restamp_done(&restamp->task);
}

static bool find_in_memory(struct key_state *key_state, const struct digest *variant,
                           struct arena *arena, struct entry *ret_entry)
{
    size_t index = find_variant(key_state, variant);
    if (index < key_state->known_count) {
        *ret_entry = key_state->known[index]->entry;
        return true;
    }

    struct hot_item item;
    for (unsigned way = 0; hot_index_find(key_state->user, &key_state->key, &way, &item);)
        if (digest_equal(&item.entry.variant, variant))
            return hot_index_read(&item, arena, ret_entry) == 0;
    return false;
}

void key_state_restamp(struct key_state *key_state, const struct file_list *files)
{
    /* Until its files are old enough, a newer stamp proves no more than the old one. */
    for (size_t i = 0; i < files->count; i++)
        if (files->files[i].kind == FILE_REGULAR && files->files[i].stamp.trust == STAMP_UNTRUSTED)
            return;

    struct digest variant = file_list_digest(files);
    CLEANUP(arena_free) struct arena arena = { 0 };
    struct entry entry;
    if (hot_index_has(key_state->user, &key_state->key, files) ||
        !find_in_memory(key_state, &variant, &arena, &entry))
        return;
    entry.files = *files;
    CLEANUP(outcome_unrefp)
    struct outcome *outcome = outcome_new(key_state->user, &entry, HIT_MEMORY);
    if (!outcome)
        return;
    key_state_remember(key_state, outcome);
    hot_index_add(key_state->user, &outcome->entry);
    if (!disk_is_stuck())
        restamp_in_store(key_state, &outcome->entry.files);
}
