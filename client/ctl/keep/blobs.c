#include "client/ctl/keep/blobs.h"

#include "client/ctl/keep/keys.h"
#include "client/ctl/remote.h"
#include "client/lib/call.h"
#include "client/lib/result.h"

#include <limits.h>
#include <stdio.h>

static jitc_blob_key blob_key(const struct digest *key, const char *name)
{
    return JITC_BLOB_KEY(.data = key, .size = sizeof(*key), .driver = KEEP_DRIVER, .name = name,
                         .flags = JITC_BLOB_SCOPED);
}

static int get(jitc_client *client, const struct digest *key, enum get_mode mode,
               jitc_result **ret_result)
{
    jitc_blob_key blob = blob_key(key, NULL);
    return client_get_blob(client, &blob, mode, ret_result);
}

int blobs_get_status(jitc_client *client, struct arena *arena, union message *ret_reply)
{
    return client_call(client, MESSAGE_GET_STATUS, &(struct entry_filter){ .uid = geteuid() },
                       arena, ret_reply);
}

static int put(jitc_client *client, const struct digest *key, const char *name,
               struct span contents)
{
    jitc_blob_key blob = blob_key(key, name);
    return jitc_blob_replace(client, &blob, contents.data, contents.size);
}

/* The daemon answers a listing once the writes before it have been made. */
static bool is_stored(jitc_client *client, const struct digest *key)
{
    struct digest entry_key = request_scoped_blob_key(KEEP_DRIVER, span_of(key, sizeof(*key)));
    struct digest_text text = digest_format(&entry_key);
    struct list_message list = { .filter = { .uid = geteuid(), .key_prefix = text.text } };
    CLEANUP(arena_free) struct arena arena = { 0 };
    union message reply;
    return client_call(client, MESSAGE_LIST, &list, &arena, &reply) == 0 && reply.entries.count > 0;
}

int blobs_get_latest(jitc_client *client, const struct kept_directory *directory,
                     jitc_result **ret_result)
{
    return get(client, &directory->latest_key, GET_BLOB, ret_result);
}

struct tree *blobs_decode_tree(const jitc_result *result)
{
    struct tree *tree = NULL;
    tree_decode(result->record.binary, &tree);
    return tree;
}

struct tree *blobs_get_tree(jitc_client *client, const struct digest *key)
{
    CLEANUP(jitc_result_freep) jitc_result *result = NULL;
    return get(client, key, GET_BLOB_UNCOUNTED, &result) == 0 ? blobs_decode_tree(result) : NULL;
}

int blobs_put_tree(jitc_client *client, const struct kept_directory *directory,
                   const struct tree *tree)
{
    CLEANUP(buffer_free) struct buffer encoded = { 0 };
    tree_encode(tree, &encoded);

    /* The remote keeps its older tree until it has all the packs of this one. */
    remote_catch_up(client);
    int r = error_plain(buffer_status(&encoded))
                ?: put(client, &directory->own_key, directory->path, buffer_span(&encoded))
                ?: put(client, &directory->latest_key, directory->path, buffer_span(&encoded));
    if (r == 0 && !is_stored(client, &directory->latest_key))
        return error_set(-EIO, "the store did not take it; `jitcctl doctor` says more");
    return r;
}

int blobs_get_pack(jitc_client *client, const struct block *block, jitc_result **ret_result)
{
    struct digest key = keys_pack(&block->pack);
    CLEANUP(jitc_result_freep) jitc_result *result = NULL;
    int r = get(client, &key, GET_BLOB_UNCOUNTED, &result);
    if (r == -ENOENT || (r == 0 && result->record.binary.size != block->pack_size))
        return error_set(-ENOENT, "some of its files are no longer stored");
    if (r == 0)
        *ret_result = MOVE(result);
    return r;
}

int blobs_put_pack(jitc_client *client, const struct kept_directory *directory,
                   const struct digest *digest, struct span contents)
{
    char name[PATH_MAX + 16];
    snprintf(name, sizeof(name), "%s (contents)", directory->path);
    struct digest key = keys_pack(digest);
    return put(client, &key, name, contents);
}

bool blobs_has_pack(jitc_client *client, const struct digest *digest)
{
    struct digest key = keys_pack(digest);
    return is_stored(client, &key);
}
