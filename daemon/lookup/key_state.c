#include "daemon/lookup/key_state.h"

#include "daemon/disk.h"
#include "daemon/jobs/toolchain.h"
#include "daemon/lookup/hot_index.h"
#include "daemon/loop.h"

struct lookup {
    struct disk_task task;
    struct key_state *state;
    struct store_query query;
    struct arena arena;
    bool obsolete; /* what it finds may have been purged since */
};

struct restamp {
    struct disk_task task;
    struct store_change change;
    struct arena arena;
};

static struct key_state *states;
static uint64_t forgettings;

struct key_state *key_state_get(struct user *user, const struct digest *key)
{
    struct user_key id = { user->uid, *key };
    struct key_state *state;
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): @id has no padding. */
    HASH_FIND(hh, states, &id, sizeof(id), state);
    if (!state) {
        state = NEW(struct key_state);
        state->id = id;
        state->user = user;
        HASH_ADD(hh, states, id, sizeof(id), state);
    }
    return key_state_ref(state);
}

struct key_state *key_state_ref(struct key_state *state)
{
    state->references++;
    return state;
}

static void forget(struct key_state *state)
{
    while (state->known_count > 0)
        outcome_unref(state->known[--state->known_count]);
    state->looked_up = state->removed = state->removals > 0;
    if (state->lookup)
        state->lookup->obsolete = true;
}

void key_state_unref(struct key_state *state)
{
    if (!state || --state->references > 0)
        return;
    forget(state);
    sharing_release(&state->sharing);
    HASH_DEL(states, state);
    free(state);
}

void key_state_begin_removal(struct key_state *state)
{
    state->removals++;
    forget(state);
    hot_index_remove(state->user, &state->id.key, NULL);
}

void key_state_end_removal(struct key_state *state)
{
    state->removals--;
}

static bool knows_only_blobs(const struct key_state *state)
{
    for (size_t i = 0; i < state->known_count; i++)
        if (state->known[i]->entry.kind != ENTRY_BLOB)
            return false;
    return state->known_count > 0;
}

void key_state_forget(uint32_t uid, bool keeps_blobs)
{
    forgettings++;
    hot_index_clear(uid);
    for (struct key_state *state = states; state; state = state->hh.next)
        if (user_matches(state->user, uid) && !(keeps_blobs && knows_only_blobs(state)))
            forget(state);
}

uint64_t key_state_forgettings(void)
{
    return forgettings;
}

/* Returns @known_count if there is no such variant. */
static size_t find_variant(const struct key_state *state, const struct digest *variant)
{
    size_t i = 0;
    while (i < state->known_count && !digest_equal(&state->known[i]->variant, variant))
        i++;
    return i;
}

bool key_state_knows(const struct key_state *state, const struct digest *variant)
{
    return find_variant(state, variant) < state->known_count;
}

void key_state_remember(struct key_state *state, struct outcome *outcome)
{
    size_t i = find_variant(state, &outcome->variant);
    if (i == LIMIT_VARIANTS)
        i--;
    if (i < state->known_count)
        outcome_unref(state->known[i]);
    else
        state->known_count++;

    for (; i > 0; i--)
        state->known[i] = state->known[i - 1];
    state->known[0] = outcome_ref(outcome);
}

void key_state_give_up_lookups(void)
{
    /* The lookup's own reference keeps such a key in the table while its readers go on. */
    for (struct key_state *state = states; state; state = state->hh.next)
        if (state->lookup)
            waiters_resume(&state->readers);
}

static void take_found(struct lookup *lookup)
{
    struct key_state *state = lookup->state;
    const struct entry_list *found = &lookup->query.found;
    bool promote = !lookup->task.in_bulk || hot_index_admits_from_bulk(&state->id.key);

    for (size_t i = 0; i < found->count && state->known_count < LIMIT_VARIANTS; i++) {
        struct entry entry = found->entries[i];
        entry.key = state->id.key;
        enum hit_source source = entry.id ? HIT_DISK : HIT_BUNDLE;
        bool is_last = i + 1 == found->count;
        CLEANUP(outcome_unrefp)
        struct outcome *outcome = is_last
                                      ? outcome_adopt(state->user, &entry, source, &lookup->arena)
                                      : outcome_new(state->user, &entry, source);

        /* A variant that is known already is at least as new as the store's. */
        if (!outcome || key_state_knows(state, &outcome->variant))
            continue;
        if (promote)
            hot_index_add(state->user, &outcome->entry);
        state->known[state->known_count++] = MOVE(outcome);
    }
    state->looked_up = true;
    state->outdated = lookup->query.outdated;
    state->damaged = lookup->query.damaged;
    state->removed = lookup->query.removed;
}

static void lookup_done(struct disk_task *task)
{
    struct lookup *lookup = CONTAINER_OF(task, struct lookup, task);
    CLEANUP(key_state_unrefp) struct key_state *state = lookup->state;
    state->lookup = NULL;
    if (!lookup->obsolete)
        take_found(lookup);
    arena_free(&lookup->arena);
    free(lookup);
    waiters_resume(&state->readers);
}

void key_state_look_up(struct key_state *state, struct waiter *reader)
{
    waiter_move(reader, &state->readers);
    if (state->lookup)
        return;
    struct lookup *lookup = state->lookup = NEW(struct lookup);
    lookup->state = key_state_ref(state);
    lookup->query = (struct store_query){
        .uid = state->user->uid,
        .key = state->id.key,
        .toolchains = toolchain_identities(),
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

static void restamp_in_store(const struct key_state *state, const struct file_list *files)
{
    struct restamp *restamp = NEW(struct restamp);
    restamp->change.type = STORE_RESTAMP;
    restamp->task =
        (struct disk_task){ .done = restamp_done, .changes = &restamp->change, .change_count = 1 };
    struct entry entry = { .uid = state->user->uid, .key = state->id.key, .files = *files };
    if (schema_copy(&entry_schema, &entry, &restamp->arena, &restamp->change.entry) == 0)
        disk_write(&restamp->task);
    else
        restamp_done(&restamp->task);
}

static bool find_in_memory(struct key_state *state, const struct digest *variant,
                           struct arena *arena, struct entry *ret_entry)
{
    size_t index = find_variant(state, variant);
    if (index < state->known_count) {
        *ret_entry = state->known[index]->entry;
        return true;
    }

    struct hot_item item;
    for (unsigned way = 0; hot_index_find(state->user, &state->id.key, &way, &item);)
        if (digest_equal(&item.entry.variant, variant))
            return hot_index_read(&item, arena, ret_entry) == 0;
    return false;
}

void key_state_restamp(struct key_state *state, const struct file_list *files)
{
    /* Until its files are old enough, a newer stamp proves no more than the old one. */
    for (size_t i = 0; i < files->count; i++)
        if (files->files[i].kind == FILE_REGULAR && files->files[i].stamp.trust == STAMP_UNTRUSTED)
            return;

    struct digest variant = file_list_digest(files);
    CLEANUP(arena_free) struct arena arena = { 0 };
    struct entry entry;
    if (hot_index_has(state->user, &state->id.key, files) ||
        !find_in_memory(state, &variant, &arena, &entry))
        return;
    entry.files = *files;
    CLEANUP(outcome_unrefp)
    struct outcome *outcome = outcome_new(state->user, &entry, HIT_MEMORY);
    if (!outcome)
        return;
    key_state_remember(state, outcome);
    hot_index_add(state->user, &outcome->entry);
    if (!disk_is_stuck())
        restamp_in_store(state, &outcome->entry.files);
}
