/* Trees and packs as blobs of the daemon. A failure sets the last error. */
#pragma once

#include "client/ctl/keep/directory.h"
#include "proto/wire/messages.h"

/* The reply lives in @arena. */
int blobs_get_status(jitc_client *client, struct arena *arena, union message *ret_reply);

/* Gets the latest tree as it is stored. This is the one call that counts as a hit or a miss, and a
 * miss is -ENOENT. */
int blobs_get_latest(jitc_client *client, const struct kept_directory *directory,
                     jitc_result **ret_result);

/* These return NULL if the tree is missing or damaged. */
struct tree *blobs_decode_tree(const jitc_result *result);
struct tree *blobs_get_tree(jitc_client *client, const struct digest *key);

/* Stores @tree under both keys of @directory. Returns once it is on the store's disk. */
int blobs_put_tree(jitc_client *client, const struct kept_directory *directory,
                   const struct tree *tree);

/* Gets the pack that @block lies in, and checks its size. */
int blobs_get_pack(jitc_client *client, const struct block *block, jitc_result **ret_result);
int blobs_put_pack(jitc_client *client, const struct kept_directory *directory,
                   const struct digest *digest, struct span contents);

/* Whether this machine's store has the pack. */
bool blobs_has_pack(jitc_client *client, const struct digest *digest);
