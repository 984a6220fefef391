#include "daemon/lookup/key_state.h"

#include "daemon/disk.h"
#include "daemon/lookup/hot_index.h"
#include "daemon/lookup/request.h"
#include "daemon/lookup/sharing.h"
#include "daemon/jobs/toolchain.h"

#define SEEN_KEYS 65536

struct lookup {
    struct disk_task task;
    struct topic *topic;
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

struct topic *topic_get(struct user *user, const struct digest *key)
{
    struct topic *topic;
    HASH_FIND(hh, user->topics, key, sizeof(*key), topic);
    if (!topic) {
        topic = NEW(struct topic);
        topic->key = *key;
        topic->user = user;
        HASH_ADD(hh, user->topics, key, sizeof(*key), topic);
    }
    return topic_ref(topic);
}

struct topic *topic_ref(struct topic *topic)
{
    topic->references++;
    return topic;
}

static void forget(struct topic *topic)
{
    while (topic->known_count > 0)
        outcome_unref(topic->known[--topic->known_count]);
    topic->looked_up = false;
    if (topic->lookup)
        topic->lookup->obsolete = true;
}

void topic_unref(struct topic *topic)
{
    if (!topic || --topic->references > 0)
        return;
    forget(topic);
    sharing_release(topic);
    HASH_DEL(topic->user->topics, topic);
    free(topic);
}

void topic_forget(uint32_t uid)
{
    hot_index_clear(uid);
    FOR_EACH_USER (user)
        for (struct topic *topic = user->topics; topic && user_matches(user, uid);
             topic = topic->hh.next)
            forget(topic);
}

static bool knows_only_blobs(const struct topic *topic)
{
    for (size_t i = 0; i < topic->known_count; i++)
        if (topic->known[i]->entry.kind != ENTRY_BLOB)
            return false;
    return topic->known_count > 0;
}

void topic_forget_compiled(void)
{
    hot_index_clear(UID_ALL);
    FOR_EACH_USER (user)
        for (struct topic *topic = user->topics; topic; topic = topic->hh.next)
            if (!knows_only_blobs(topic))
                forget(topic);
}

/* Returns @known_count if there is no such variant. */
static size_t find_variant(const struct topic *topic, const struct digest *variant)
{
    size_t i = 0;
    while (i < topic->known_count && !digest_equal(&topic->known[i]->variant, variant))
        i++;
    return i;
}

bool topic_knows(const struct topic *topic, const struct digest *variant)
{
    return find_variant(topic, variant) < topic->known_count;
}

void topic_remember(struct topic *topic, struct outcome *outcome)
{
    size_t i = find_variant(topic, &outcome->variant);
    if (i == LIMIT_VARIANTS)
        i--;
    if (i < topic->known_count)
        outcome_unref(topic->known[i]);
    else
        topic->known_count++;

    for (; i > 0; i--)
        topic->known[i] = topic->known[i - 1];
    topic->known[0] = outcome_ref(outcome);
}

void topic_give_up_lookups(void)
{
    FOR_EACH_USER (user) {
        /* The lookup's own reference keeps such a topic in the table. */
        for (struct topic *topic = user->topics; topic; topic = topic->hh.next)
            if (topic->lookup)
                request_advance_all(&topic->readers);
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
    struct topic *topic = lookup->topic;
    const struct entry_list *found = &lookup->query.found;
    bool promote = !lookup->task.in_bulk || was_seen_before(&topic->key);

    for (size_t i = 0; i < found->count && topic->known_count < LIMIT_VARIANTS; i++) {
        struct entry entry = found->entries[i];
        entry.key = topic->key;
        enum hit_source source = entry.id ? HIT_DISK : HIT_BUNDLE;
        bool is_last = i + 1 == found->count;
        CLEANUP(outcome_unrefp)
        struct outcome *outcome = is_last
                                      ? outcome_adopt(topic->user, &entry, source, &lookup->arena)
                                      : outcome_new(topic->user, &entry, source);

        /* One that is known already is at least as new as the store's. */
        if (!outcome || topic_knows(topic, &outcome->variant))
            continue;
        if (promote)
            hot_index_add(topic->user, &outcome->entry);
        topic->known[topic->known_count++] = MOVE(outcome);
    }
    topic->looked_up = true;
    topic->outdated = lookup->query.outdated;
    topic->damaged = lookup->query.damaged;
}

static void lookup_done(struct disk_task *task)
{
    struct lookup *lookup = CONTAINER_OF(task, struct lookup, task);
    CLEANUP(topic_unrefp) struct topic *topic = lookup->topic;
    topic->lookup = NULL;
    if (!lookup->obsolete)
        take_found(lookup);
    arena_free(&lookup->arena);
    free(lookup);
    request_advance_all(&topic->readers);
}

void topic_look_up(struct topic *topic)
{
    if (topic->lookup)
        return;
    struct lookup *lookup = topic->lookup = NEW(struct lookup);
    lookup->topic = topic_ref(topic);
    lookup->identities = toolchain_identities();
    lookup->query = (struct store_query){
        .uid = topic->user->uid,
        .key = topic->key,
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

static void restamp_in_store(const struct topic *topic, const struct file_list *files)
{
    struct restamp *restamp = NEW(struct restamp);
    restamp->change.type = STORE_RESTAMP;
    restamp->task =
        (struct disk_task){ .done = restamp_done, .changes = &restamp->change, .change_count = 1 };
    struct entry entry = { .uid = topic->user->uid, .key = topic->key, .files = *files };
    if (schema_copy(&entry_schema, &entry, &restamp->arena, &restamp->change.entry) == 0)
        disk_write(&restamp->task);
    else
        restamp_done(&restamp->task);
}

static bool find_in_memory(struct topic *topic, const struct digest *variant, struct arena *arena,
                           struct entry *ret_entry)
{
    size_t index = find_variant(topic, variant);
    if (index < topic->known_count) {
        *ret_entry = topic->known[index]->entry;
        return true;
    }

    struct hot_item item;
    for (unsigned way = 0; hot_index_find(topic->user, &topic->key, &way, &item);)
        if (digest_equal(&item.entry.variant, variant))
            return hot_index_read(&item, arena, ret_entry) == 0;
    return false;
}

void topic_restamp(struct topic *topic, const struct file_list *files)
{
    /* Until its files are old enough, a newer stamp proves no more than the old one. */
    for (size_t i = 0; i < files->count; i++)
        if (files->files[i].kind == FILE_REGULAR && files->files[i].stamp.trust == STAMP_UNTRUSTED)
            return;

    struct digest variant = file_list_digest(files);
    CLEANUP(arena_free) struct arena arena = { 0 };
    struct entry entry;
    if (hot_index_has(topic->user, &topic->key, files) ||
        !find_in_memory(topic, &variant, &arena, &entry))
        return;
    entry.files = *files;
    CLEANUP(outcome_unrefp) struct outcome *outcome = outcome_new(topic->user, &entry, HIT_MEMORY);
    if (!outcome)
        return;
    topic_remember(topic, outcome);
    hot_index_add(topic->user, &outcome->entry);
    if (!disk_is_stuck())
        restamp_in_store(topic, &outcome->entry.files);
}
