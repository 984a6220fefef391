#include "cache/remote/tier.h"

#include "cache/remote/seal.h"
#include "cache/remote/spaces.h"
#include "proto/limits.h"

/* An object is compressed, so its size says little about its entries'. A reply takes no further
 * entry once it has this much, and so always fits in a frame. */
#define FULL_REPLY_BYTES (64 * MIB)

static const struct backend *const backends[] = {
    [PROTOCOL_REDIS] = &redis_backend,
    [PROTOCOL_REDIS_UNIX] = &redis_backend,
    [PROTOCOL_HTTP] = &http_backend,
    [PROTOCOL_S3] = &http_backend,
};

struct task {
    const struct backend *backend;
    struct link *link;
    const struct remote_request *request;
    struct arena *arena;
    struct seal seal;
    const char *name;
    struct remote_reply reply;
    uint64_t reply_bytes;
};

static void warn(struct task *task, const char *action)
{
    task->reply.warning = arena_printf(task->arena, "cannot %s: %s", action, task->link->error);
}

static bool get(struct task *task, const char *name, struct buffer *object)
{
    if (!task->backend->get(task->link, name, object))
        task->reply.failure = arena_strdup(task->arena, task->link->error);
    return !task->reply.failure;
}

static bool is_wanted(const struct remote_request *request, const struct sealed *sealed)
{
    return !digest_is_among(&sealed->variant, request->seen, request->seen_count) &&
           (request->any_toolchain || digest_is_zero(&sealed->toolchain) ||
            digest_is_among(&sealed->toolchain, request->toolchains, request->toolchain_count));
}

static uint64_t size_of(const struct entry *entry)
{
    uint64_t bytes = entry->record.size + strlen(entry->name) + strlen(entry->options);
    for (size_t i = 0; i < entry->files.count; i++)
        bytes += sizeof(struct file_ref) + strlen(entry->files.files[i].path);
    return bytes;
}

/* Adds the wanted variants of an object to the reply, whose list must have room for all. Returns
 * whether it has added any. */
static bool open_object(struct task *task, struct span rest)
{
    struct entry_list *found = &task->reply.found;
    struct sealed sealed;
    size_t before = found->count;
    while (rest.size > 0 && found->count < before + LIMIT_VARIANTS &&
           task->reply_bytes < FULL_REPLY_BYTES) {
        int r = seal_next(&task->seal, &rest, &sealed);
        if (r > 0 && !is_wanted(task->request, &sealed))
            continue;
        if (r > 0 &&
            seal_open(&task->seal, &sealed, task->arena, &found->entries[found->count]) == 0)
            task->reply_bytes += size_of(&found->entries[found->count++]);
        else
            task->reply.warning =
                arena_printf(task->arena, "refused %s, which is not authentic", task->name);
    }
    return found->count > before;
}

static void refresh(struct task *task)
{
    if (task->backend->refresh && !task->link->settings->read_only)
        task->backend->refresh(task->link, task->name);
}

/* Returns whether the fetch is over: something was found, or the remote has failed. */
static bool look(struct task *task)
{
    CLEANUP(buffer_free) struct buffer object = { 0 };
    struct entry_list *found = &task->reply.found;
    found->entries = ARENA_NEW(task->arena, struct entry, LIMIT_VARIANTS);
    if (!found->entries || !get(task, task->name, &object))
        return true;

    if (open_object(task, buffer_span(&object)))
        refresh(task);
    return found->count > 0;
}

static bool has_lease(const struct task *task)
{
    return task->request->token != 0;
}

static void claim(struct task *task)
{
    if (has_lease(task) &&
        !task->backend->claim(task->link, task->name, task->request->token, &task->reply.holder))
        warn(task, "take a lease");
}

static void renew(struct task *task)
{
    if (has_lease(task) && !task->backend->renew(task->link, task->name, task->request->token))
        warn(task, "renew a lease");
}

/* A failure is ignored here, since the lease then expires by itself. */
static void release(struct task *task)
{
    if (has_lease(task))
        task->backend->release(task->link, task->name, task->request->token);
    task->reply.holder = 0;
}

/* The object may be large with variants that are not wanted, so a poll reads only the lease. */
static bool is_still_awaited(struct task *task)
{
    return task->request->awaited &&
           task->backend->holder(task->link, task->name, &task->reply.holder) &&
           task->reply.holder == task->request->awaited;
}

static void fetch(struct task *task)
{
    if (is_still_awaited(task) || look(task))
        return;
    claim(task);
    /* The last holder may have published between the look and the claim. */
    if (has_lease(task) && task->reply.holder == task->request->token && look(task))
        release(task);
}

/* Appends the authentic variants of @old that @entry does not replace, as far as they fit. Returns
 * whether there is one that it replaces. */
static bool keep_others(const struct seal *seal, const struct entry *entry, struct span old,
                        struct buffer *object)
{
    struct digest variant = file_list_digest(&entry->files);
    struct sealed sealed;
    bool replaces = false;
    for (size_t count = 1; old.size > 0;) {
        if (seal_next(seal, &old, &sealed) < 0)
            continue;
        if (digest_equal(&sealed.variant, &variant) &&
            digest_equal(&sealed.toolchain, &entry->toolchain)) {
            replaces = true;
        } else if (count < LIMIT_VARIANTS &&
                   object->size + sealed.whole.size <= REMOTE_OBJECT_BYTES) {
            buffer_add(object, sealed.whole.data, sealed.whole.size);
            count++;
        }
    }
    return replaces;
}

/* Without leases, two machines can add to an object at once. One of the two variants is then lost,
 * which costs someone a compile. */
static void publish(struct task *task)
{
    const struct entry *entry = &task->request->entry;
    CLEANUP(buffer_free) struct buffer object = { 0 }, old = { 0 };
    if (seal_add(&task->seal, entry, &object) == 0 && object.size <= REMOTE_OBJECT_BYTES) {
        if (!task->request->displaces && !get(task, task->name, &old))
            return;
        task->reply.was_there = keep_others(&task->seal, entry, buffer_span(&old), &object) &&
                                task->request->if_missing;
        task->reply.is_published = task->reply.was_there ||
                                   task->backend->put(task->link, task->name, buffer_span(&object));
        if (!task->reply.is_published) {
            warn(task, "publish");
            task->reply.may_pass = task->link->is_passing && task->link->retry_after_us == 0;
        }
    }
    release(task);
}

/* Points the task at the object of @key. Returns false if the user has no namespace. */
static bool locate(struct task *task, const struct digest *key, bool personal)
{
    task->seal.key = *key;
    task->seal.space = space_of(task->request->uid, task->link->settings, personal, task->arena,
                                &task->reply.warning);
    if (!task->seal.space)
        return false;
    struct digest name = seal_name(&task->seal);
    task->name = arena_printf(task->arena, "jitc-%s", digest_format(&name).text);
    return task->name;
}

static void serve_key(struct task *task, enum remote_message type)
{
    if (!locate(task, &task->request->key, task->request->personal))
        return;

    if (type == REMOTE_FETCH)
        fetch(task);
    else if (type == REMOTE_PUBLISH)
        publish(task);
    else if (type == REMOTE_RENEW)
        renew(task);
    else
        release(task);
}

/* The objects together are no larger than one may be. One that is over its share is left out.
 * After a failure, the reply has those that did arrive. */
static void fetch_ahead(struct task *task)
{
    const struct remote_key *keys = task->request->keys;
    size_t count = task->request->key_count;
    const char **names = ARENA_NEW(task->arena, const char *, count);
    struct seal *seals = ARENA_NEW(task->arena, struct seal, count);
    struct buffer *objects = ARENA_NEW(task->arena, struct buffer, count);
    task->reply.found.entries = ARENA_NEW(task->arena, struct entry, count * LIMIT_VARIANTS);
    if (count == 0 || task->arena->failed)
        return;
    for (size_t i = 0; i < count; i++) {
        if (!locate(task, &keys[i].key, keys[i].personal))
            return;
        names[i] = task->name;
        seals[i] = task->seal;
    }

    if (!task->backend->get_many(task->link, names, count, REMOTE_OBJECT_BYTES / count, objects))
        task->reply.failure = arena_strdup(task->arena, task->link->error);
    for (size_t i = 0; i < count; i++) {
        task->name = names[i];
        task->seal = seals[i];
        task->reply.downloaded += objects[i].size;
        if (open_object(task, buffer_span(&objects[i])))
            refresh(task);
        buffer_free(&objects[i]);
    }
}

struct remote_reply tier_serve(struct link *link, enum remote_message type,
                               const struct remote_request *request, struct arena *arena)
{
    struct task task = {
        .backend = backends[remote_protocol_of(link->settings->url)],
        .link = link,
        .request = request,
        .arena = arena,
        .seal = { .secret = link->secrets->shared },
    };
    CLEANUP(buffer_free) struct buffer unused = { 0 };
    if (type == REMOTE_PROBE)
        get(&task, "jitc-probe", &unused);
    else if (type == REMOTE_FETCH_AHEAD)
        fetch_ahead(&task);
    else
        serve_key(&task, type);
    return arena->failed ? (struct remote_reply){ .failure = "out of memory" } : task.reply;
}
