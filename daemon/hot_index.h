/* Writing each user's hot index, which proto/hot.h describes. Users share the memory equally. */
#pragma once

#include "daemon/user.h"
#include "proto/channel.h"
#include "proto/hot.h"

/* Adds @entry, in place of the one with its files. One too large for the index is left out. */
void hot_index_add(struct user *user, const struct entry *entry);
void hot_index_remove(struct user *user, const struct digest *key);

/* As hot_find(). The item lasts until the next change to an index. */
bool hot_index_find(struct user *user, const struct digest *key, unsigned *way,
                    struct hot_item *ret_item);

/* The descriptors for a client to map, or NULL. */
const int *hot_index_fds(struct user *user);

/* Stops the indexes of @uid, which may be UID_ALL, from serving, and lets go of their memory. */
void hot_index_withdraw(uint32_t uid);

/* Lets clients serve themselves for the next HOT_VALIDITY_US, or stops them now. */
void hot_index_vouch(bool toolchain_is_current);

/* Moves the hits that clients have counted into the statistics. Returns whether there were any. */
bool hot_index_harvest(void);

/* Unmaps the pages from the daemon. Their contents stay. */
void hot_index_rest(void);
