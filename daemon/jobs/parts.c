#include "daemon/jobs/parts.h"

#include "daemon/disk.h"
#include "daemon/stats.h"
#include "proto/limits.h"

#include <utlist.h>

struct parts_lookup {
    struct disk_task task;
    struct arena arena;
    struct parts *owner; /* NULL once the compile is over */
    struct peer *asker;
    struct user *user;
    bool is_untrusted;
    bool are_kernels;
    struct part_list list;
};

struct parts_write {
    struct disk_task task;
    struct arena arena;
    store_changes changes;
    size_t bytes;
    struct parts_write *prev, *next;
};

/* The writes that are under way, the newest first. A worker's next compile often needs what its
 * last one made. */
static struct parts_write *unwritten;

/* A worker's key is hashed again, so that whatever it says, it can name neither a request's entry
 * nor a part on the other side of the line between trusted and untrusted sources. */
static struct digest stored_key(const struct digest *key, bool is_untrusted)
{
    struct hasher hasher;
    hasher_init(&hasher);
    hasher_add_string(&hasher, is_untrusted ? "untrusted part" : "part");
    hasher_add(&hasher, key, sizeof(*key));
    return hasher_finish(&hasher);
}

static void read_parts(struct disk_task *task)
{
    struct parts_lookup *lookup = CONTAINER_OF(task, struct parts_lookup, task);
    size_t bytes = 0;
    for (size_t i = 0; i < lookup->list.count && bytes < LIMIT_RECORD_BYTES; i++) {
        struct part *part = &lookup->list.parts[i];
        bytes += part->data.size;
        if (part->data.size > 0)
            continue;
        struct store_query query = { .uid = task->uid,
                                     .key = stored_key(&part->key, lookup->is_untrusted),
                                     .arena = &lookup->arena };
        store_find(the_store, (struct store_query *[]){ &query }, 1);
        if (query.found.count > 0)
            part->data = query.found.entries[0].record;
        bytes += part->data.size;
    }
}

static void parts_read(struct disk_task *task)
{
    struct parts_lookup *lookup = CONTAINER_OF(task, struct parts_lookup, task);
    if (lookup->owner) {
        lookup->owner->lookup = NULL;
        peer_send(lookup->asker, MESSAGE_PARTS, 0, &lookup->list);
    }
    for (size_t i = 0; i < lookup->list.count; i++) {
        if (lookup->list.parts[i].data.size == 0)
            continue;
        struct digest key = stored_key(&lookup->list.parts[i].key, lookup->is_untrusted);
        stats_touch(lookup->user, &key, 1);
        stats_count(lookup->user, "", COUNTER_KERNELS_REUSED, lookup->are_kernels);
    }
    arena_free(&lookup->arena);
    free(lookup);
}

static const struct entry *find_unwritten(uint32_t uid, const struct digest *key)
{
    for (const struct parts_write *made = unwritten; made; made = made->next) {
        for (size_t i = made->changes.count; i-- > 0;) {
            const struct entry *entry = &made->changes.items[i].entry;
            if (entry->uid == uid && digest_equal(&entry->key, key))
                return entry;
        }
    }
    return NULL;
}

/* Units are left to the store, since a program may have thousands to compare. */
static void copy_unwritten(struct parts_lookup *lookup)
{
    for (size_t i = 0; i < lookup->list.count && !lookup->are_kernels && unwritten; i++) {
        struct part *part = &lookup->list.parts[i];
        struct digest key = stored_key(&part->key, lookup->is_untrusted);
        const struct entry *entry = find_unwritten(lookup->user->uid, &key);
        const char *copy =
            entry ? arena_copy(&lookup->arena, entry->record.data, entry->record.size) : NULL;
        if (copy)
            part->data = span_of(copy, entry->record.size);
    }
}

int parts_find(struct parts *parts, const struct get_parts_message *get, struct peer *asker)
{
    const struct part_list *wanted = &get->list;
    if (parts->lookup || wanted->count > LIMIT_REQUEST_ITEMS)
        return -EBADMSG;

    CLEANUP(freep) struct parts_lookup *lookup = NEW(struct parts_lookup);
    *lookup = (struct parts_lookup){
        .task = { .work = read_parts, .done = parts_read, .uid = parts->user->uid },
        .owner = parts,
        .asker = asker,
        .are_kernels = get->are_kernels,
        .user = parts->user,
        .is_untrusted = parts->is_untrusted,
    };
    lookup->list =
        (struct part_list){ ARENA_NEW(&lookup->arena, struct part, wanted->count), wanted->count };
    if (!lookup->list.parts)
        return -ENOMEM;
    for (size_t i = 0; i < wanted->count; i++)
        lookup->list.parts[i].key = wanted->parts[i].key;

    copy_unwritten(lookup);
    disk_load(&lookup->task);
    parts->lookup = MOVE(lookup);
    parts_watch(parts);
    return 0;
}

void parts_watch(struct parts *parts)
{
    if (!parts->lookup || !disk_is_stuck())
        return;

    /* The lookup's list is being filled in on another thread; only its keys are safe to read. */
    struct parts_lookup *lookup = MOVE(parts->lookup);
    CLEANUP(freep) struct part *none = must_allocate((lookup->list.count + 1) * sizeof(*none));
    for (size_t i = 0; i < lookup->list.count; i++)
        none[i].key = lookup->list.parts[i].key;
    lookup->owner = NULL;
    peer_send(lookup->asker, MESSAGE_PARTS, 0, &(struct part_list){ none, lookup->list.count });
}

static void write_free(struct parts_write *made)
{
    arena_free(&made->arena);
    array_free(&made->changes);
    free(made);
}

static void on_written(struct disk_task *task)
{
    struct parts_write *made = CONTAINER_OF(task, struct parts_write, task);
    DL_DELETE(unwritten, made);
    write_free(made);
}

void parts_add(struct parts *parts, const struct part_list *list)
{
    if (!parts->made)
        parts->made = NEW(struct parts_write);
    struct parts_write *made = parts->made;

    for (size_t i = 0; i < list->count; i++) {
        struct span data = list->parts[i].data;
        made->bytes += data.size + sizeof(struct store_change);
        if (made->bytes > LIMIT_RECORD_BYTES)
            return;
        struct store_change change = {
            .type = STORE_PUT,
            .entry = {
                .key = stored_key(&list->parts[i].key, parts->is_untrusted),
                .kind = ENTRY_PART,
                .name = "",
                .options = "",
                .record = span_of(arena_copy(&made->arena, data.data, data.size), data.size),
            },
        };
        ARRAY_ADD(&made->changes, change);
    }
}

void parts_keep(struct parts *parts, const char *target)
{
    struct parts_write *made = parts->made;
    if (!made)
        return;
    target = arena_strdup(&made->arena, target);
    if (made->arena.failed)
        return;

    made->task = (struct disk_task){
        .done = on_written,
        .changes = made->changes.items,
        .change_count = made->changes.count,
    };
    for (size_t i = 0; i < made->task.change_count; i++) {
        made->task.changes[i].entry.uid = parts->user->uid;
        made->task.changes[i].entry.target = target;
    }
    parts->made = NULL;
    DL_PREPEND(unwritten, made);
    disk_write(&made->task);
}

void parts_free(struct parts *parts)
{
    if (parts->lookup)
        parts->lookup->owner = NULL;
    if (parts->made)
        write_free(parts->made);
    *parts = (struct parts){ 0 };
}
