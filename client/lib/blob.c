/* Blobs and leases, for drivers with a compiler of their own. */
#include "client/lib/call.h"
#include "client/lib/count.h"
#include "client/lib/history.h"
#include "client/lib/mapping.h"
#include "client/lib/pool.h"
#include "client/lib/result.h"
#include "proto/base/array.h"
#include "proto/limits.h"

#include <fcntl.h>
#include <sys/param.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#define PLAIN_DRIVER "blob"
#define PLAIN_TIMEOUT_MS 2000

struct known_path {
    UT_hash_handle hh;
};

struct jitc_lease {
    jitc_client *client;
    jitc_queue *queue; /* the connection that holds the lease; NULL once it is released */
    struct directory *directory;
    struct arena arena;
    struct entry entry;
    ARRAY(struct file_ref) files;
    struct known_path *paths;
    bool stale;
    uint64_t started_us;
    uint64_t started_file_us; /* by the clock that stamps files */
};

static int check_key(const jitc_blob_key *key)
{
    if (!key->data || key->size == 0)
        return error_set(-EINVAL, "the blob's key is empty");
    if (key->driver && strlen(key->driver) > LIMIT_LABEL_BYTES)
        return error_set(-EINVAL, "the driver's name is over %d bytes", LIMIT_LABEL_BYTES);
    if (key->flags & ~(uint64_t)(JITC_BLOB_SCOPED | JITC_BLOB_NO_LEASE))
        return error_set(-EINVAL, "the blob's key has an unknown flag");
    if ((key->flags & JITC_BLOB_SCOPED) && string_is_empty(key->driver))
        return error_set(-EINVAL, "a scoped key needs a driver's name");
    return 0;
}

static struct entry entry_for(const jitc_blob_key *key)
{
    return (struct entry){
        .key = request_scoped_blob_key(key->flags & JITC_BLOB_SCOPED ? key->driver : NULL,
                                       span_of(key->data, key->size)),
        .kind = ENTRY_BLOB,
        .origin = ORIGIN_CLIENT,
        .name = key->name,
        .target = string_is_empty(key->driver) ? PLAIN_DRIVER : key->driver,
    };
}

/* Returns 0 with *ret_result set on a hit, and left alone if the queue got the lease. */
static int get(jitc_queue *queue, const jitc_blob_key *key, const struct entry *entry,
               enum get_mode mode, jitc_result **ret_result)
{
    /* The daemon counts every hit in the hot index. */
    jitc_result *result =
        mode == GET_BLOB_UNCOUNTED ? NULL : mapping_find(&queue->hot, &entry->key, AT_FDCWD);
    if (result) {
        *ret_result = result;
        return 0;
    }

    struct get_message message = {
        .key = entry->key, .mode = mode, .target = entry->target, .lease_ms = key->lease_ms
    };
    CLEANUP(conversation_freep)
    struct conversation *conversation = conversation_new_get(&message, key->timeout_ms);
    if (!conversation)
        return error_plain(-ENOMEM);
    return queue_open_directory(queue, NULL, &conversation->directory)
               ?: queue_run(queue, conversation, ret_result);
}

static int get_without_lease(jitc_queue *queue, const jitc_blob_key *key, enum get_mode mode,
                             jitc_result **ret_result)
{
    if (!queue)
        return error_plain(-ENOMEM);
    struct entry entry = entry_for(key);
    jitc_result *result = NULL;
    int r = get(queue, key, &entry, mode, &result);
    if (r == -ENOENT && mode == GET_BLOB)
        count_miss(queue->client, entry.target);
    if (r < 0 || !result) {
        jitc_result_free(result);
        return r ?: error_plain(JITC_ERROR_PROTOCOL);
    }
    if (mode == GET_BLOB)
        count_result(queue->client, result);
    *ret_result = result;
    return 0;
}

static int put(jitc_queue *queue, enum message_type type, struct entry entry, struct span blob,
               bool awaits_reply)
{
    if (!blob.data && blob.size > 0)
        return error_plain(-EINVAL);
    if (blob.size > LIMIT_RECORD_BYTES)
        return error_set(JITC_ERROR_LIMIT, "the blob is over the result size limit of 128 MiB");

    CLEANUP(buffer_free) struct buffer record = { 0 };
    record_encode(&(struct record){ .binary = blob }, &record);
    entry.record = buffer_span(&record);
    CLEANUP(conversation_freep)
    struct conversation *conversation = conversation_new(type, &entry, 0);
    if (!queue || !conversation || record.failed)
        return error_plain(-ENOMEM);
    return awaits_reply ? queue_run(queue, conversation, NULL) : queue_post(queue, conversation);
}

DEFINE_CLEANUP(jitc_lease *, jitc_lease_free)

/* Takes over @queue, which holds the lease, whether or not it succeeds. */
static int lease_new(jitc_queue *queue, const struct entry *entry, jitc_lease **ret_lease)
{
    CLEANUP(jitc_lease_freep) jitc_lease *lease = calloc(1, sizeof(*lease));
    if (!lease) {
        jitc_queue_free(queue);
        return error_plain(-ENOMEM);
    }
    lease->client = queue->client;
    lease->queue = queue;
    lease->directory = directory_ref(queue->last_directory);
    lease->started_us = now_us();
    lease->started_file_us = clock_us(CLOCK_REALTIME_COARSE);
    if (schema_copy(&entry_schema, entry, &lease->arena, &lease->entry) < 0)
        return error_plain(-ENOMEM);
    *ret_lease = MOVE(lease);
    return 0;
}

int jitc_blob_acquire(jitc_client *client, const jitc_blob_key *key, jitc_result **ret_result,
                      jitc_lease **ret_lease)
{
    if (!client || !ret_result || !ret_lease)
        return error_plain(-EINVAL);
    jitc_blob_key ours;
    int r = client_copy_sized(&ours, sizeof(ours), key) ?: check_key(&ours);
    if (r < 0)
        return r;
    CLEANUP(pool_returnp) jitc_queue *queue = pool_borrow(client);
    if (!queue)
        return error_plain(-ENOMEM);
    if (ours.flags & JITC_BLOB_NO_LEASE) {
        r = get_without_lease(queue, &ours, GET_BLOB, ret_result);
        if (r == 0)
            *ret_lease = NULL;
        return r;
    }

    struct entry entry = entry_for(&ours);
    jitc_result *result = NULL;
    jitc_lease *lease = NULL;
    r = get(queue, &ours, &entry, GET_BLOB_OR_LEASE, &result);
    if (r == 0 && !result)
        r = lease_new(MOVE(queue), &entry, &lease);
    if (r < 0) {
        jitc_result_free(result);
        return r;
    }
    if (lease)
        count_miss(client, entry.target);
    count_result(client, result);
    *ret_result = result;
    *ret_lease = lease;
    return 0;
}

int jitc_lease_add_file(jitc_lease *lease, const char *path)
{
    if (!lease || !lease->queue || !path)
        return error_plain(-EINVAL);
    struct known_path *known;
    HASH_FIND(hh, lease->paths, path, strlen(path), known);
    if (known)
        return 0;

    /* Any failure below leaves the list incomplete, so the lease counts as stale until the end. */
    bool was_stale = lease->stale;
    lease->stale = true;
    if (lease->files.count == LIMIT_INCLUDE_FILES)
        return error_set(JITC_ERROR_LIMIT, "over the limit of %d files", LIMIT_INCLUDE_FILES);
    known = ARENA_NEW(&lease->arena, struct known_path, 1);
    path = arena_strdup(&lease->arena, path);
    if (!known || !path)
        return error_plain(-ENOMEM);
    HASH_ADD_KEYPTR(hh, lease->paths, path, strlen(path), known);

    struct file_ref file;
    file_probe(lease->directory->fd, path, LIMIT_INCLUDE_BYTES, NULL, &file);
    ARRAY_ADD(&lease->files, file);
    lease->stale = was_stale || lease->files.failed || file.kind == FILE_UNREADABLE;
    return error_plain(lease->files.failed ? -ENOMEM : 0);
}

int jitc_lease_add_file_after(jitc_lease *lease, const char *path, bool found)
{
    if (!lease)
        return error_plain(-EINVAL);
    size_t index = lease->files.count;
    int r = jitc_lease_add_file(lease, path);
    if (r < 0 || lease->files.count == index)
        return r;

    /* The earlier of the two is the start, in case the clock has been set back since. */
    uint64_t since_us =
        MIN(lease->started_file_us, clock_us(CLOCK_REALTIME) - (now_us() - lease->started_us));
    const struct file_ref *file = &lease->files.items[index];
    if (found != (file->kind != FILE_MISSING) ||
        (file->kind == FILE_REGULAR && !history_is_quiet(lease->directory->fd, path, since_us)))
        lease->stale = true;
    return 0;
}

bool jitc_lease_is_contended(jitc_lease *lease)
{
    if (!lease || !lease->queue || !connection_is_usable(&lease->queue->connection))
        return false;
    queue_work(lease->queue);
    return lease->queue->lease_contended;
}

/* Checks that no file changed between being hashed and being read by the compiler. The stamp shows
 * a change that was undone since, and the digest shows one that a coarse clock hides. */
static void end_compile(jitc_lease *lease)
{
    struct file_list list = { lease->files.items, lease->files.count };
    size_t changed;
    if (!file_list_stamps_match(lease->directory->fd, &list) || file_list_number(&list) < 0 ||
        !file_list_holds(lease->directory->fd, &list, &changed))
        lease->stale = true;
    lease->entry.files = list;
    lease->entry.compile_us = now_us() - lease->started_us;
}

static void give_up(jitc_lease *lease)
{
    jitc_queue *queue = MOVE(lease->queue);
    if (queue->lease_wire_id)
        queue_notify(queue, MESSAGE_CANCEL, queue->lease_wire_id, NULL);
    queue->lease_wire_id = 0;
    pool_return(queue);
    directory_unref(MOVE(lease->directory));
}

void jitc_lease_release(jitc_lease *lease)
{
    if (!lease || !lease->queue)
        return;
    end_compile(lease);
    give_up(lease);
}

static int commit(jitc_lease *lease, struct span blob, bool awaits_reply)
{
    if (!lease)
        return error_plain(-EINVAL);

    CLEANUP(pool_returnp) jitc_queue *borrowed = NULL;
    if (lease->queue)
        end_compile(lease);
    else
        borrowed = pool_borrow(lease->client);

    int r = lease->stale
                ? error_set(-ESTALE, "a file changed during the compile, or could not be read")
                : put(lease->queue ?: borrowed, MESSAGE_PUT, lease->entry, blob, awaits_reply);
    if (lease->queue)
        give_up(lease);
    return r;
}

int jitc_lease_commit(jitc_lease *lease, const void *data, size_t size)
{
    return commit(lease, span_of(data, size), true);
}

int lease_commit_unconfirmed(jitc_lease *lease, const void *data, size_t size)
{
    return commit(lease, span_of(data, size), false);
}

void jitc_lease_free(jitc_lease *lease)
{
    if (!lease)
        return;
    if (lease->queue)
        give_up(lease);
    HASH_CLEAR(hh, lease->paths);
    array_free(&lease->files);
    arena_free(&lease->arena);
    free(lease);
}

int client_get_blob(jitc_client *client, const jitc_blob_key *key, enum get_mode mode,
                    jitc_result **ret_result)
{
    CLEANUP(pool_returnp) jitc_queue *queue = pool_borrow(client);
    return get_without_lease(queue, key, mode, ret_result);
}

size_t jitc_blob_get(jitc_client *client, const void *key, size_t key_size, void *value,
                     size_t capacity)
{
    jitc_blob_key plain = { .data = key, .size = key_size, .timeout_ms = PLAIN_TIMEOUT_MS };
    if (!client || check_key(&plain) < 0)
        return 0;
    CLEANUP(pool_returnp) jitc_queue *queue = pool_borrow(client);
    CLEANUP(jitc_result_freep) jitc_result *result = NULL;
    if (get_without_lease(queue, &plain, GET_BLOB, &result) < 0)
        return 0;

    struct span blob = result->record.binary;
    if (value && blob.size <= capacity)
        memcpy(value, blob.data, blob.size);
    else
        count_size_query(queue, result);
    return blob.size;
}

static int change(jitc_client *client, enum message_type type, const jitc_blob_key *key,
                  struct span blob, uint64_t compile_us)
{
    if (!client)
        return error_plain(-EINVAL);
    jitc_blob_key ours;
    int r = client_copy_sized(&ours, sizeof(ours), key) ?: check_key(&ours);
    if (r < 0)
        return r;
    CLEANUP(pool_returnp) jitc_queue *queue = pool_borrow(client);
    struct entry entry = entry_for(&ours);
    entry.compile_us = compile_us;
    return put(queue, type, entry, blob, true);
}

int jitc_blob_put(jitc_client *client, const jitc_blob_key *key, const void *data, size_t size,
                  uint64_t compile_us)
{
    return change(client, MESSAGE_PUT, key, span_of(data, size), compile_us);
}

int jitc_blob_set(jitc_client *client, const void *key, size_t key_size, const void *value,
                  size_t size)
{
    return jitc_blob_put(client, &JITC_BLOB_KEY(.data = key, .size = key_size), value, size, 0);
}

int jitc_blob_replace(jitc_client *client, const jitc_blob_key *key, const void *data, size_t size)
{
    return change(client, MESSAGE_REPLACE, key, span_of(data, size), 0);
}

int jitc_blob_remove(jitc_client *client, const jitc_blob_key *key)
{
    return change(client, MESSAGE_REMOVE, key, span_of(NULL, 0), 0);
}
