/* Writes each user's hot index, which proto/format/hot_index.h describes. Users share the memory
 * equally. */
#pragma once

#include "daemon/user.h"
#include "proto/format/hot_index.h"
#include "proto/wire/channel.h"

/* Adds @entry, unless it is too large or is there already. A variant can be there several times,
 * with the stamps of different copies of its files. */
void hot_index_add(struct user *user, const struct entry *entry);
bool hot_index_has(struct user *user, const struct digest *key, const struct file_list *files);

/* Removes one variant of @key, or all if @variant is NULL. */
void hot_index_remove(struct user *user, const struct digest *key, const struct digest *variant);

/* Finds @key's next entry, as hot_find() does. The item lasts until the next change to an index. */
bool hot_index_find(struct user *user, const struct digest *key, unsigned *way,
                    struct hot_item *ret_item);

/* Makes an entry that points into @item and @arena. */
int hot_index_read(const struct hot_item *item, struct arena *arena, struct entry *ret_entry);

/* Returns the descriptors for a client to map, or NULL. */
const int *hot_index_fds(struct user *user);

/* Empties the indexes of @uid, which may be UID_ALL, and gives back their memory. */
void hot_index_clear(uint32_t uid);

/* Ends every index; clients must ask for a new one. */
void hot_index_withdraw(void);

/* Lets clients serve themselves for the next HOT_VALIDITY_US, or stops them now. */
void hot_index_vouch(bool toolchain_is_current);

/* Moves the hits that clients have counted into the statistics. Returns whether there were any. */
bool hot_index_harvest(void);

/* Unmaps the pages from the daemon. Their contents stay. */
void hot_index_rest(void);

/* A program that loads thousands of entries at start-up seldom asks for them again. Copying them
 * all into the index would slow that load and push out others. So an entry that is read in bulk
 * goes there only the second time, which is when this returns true. */
bool hot_index_admits_from_bulk(const struct digest *key);
