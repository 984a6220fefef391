/* The keys that a program asks for, in order, and the form in which the remote keeps them. */
#pragma once

#include "daemon/user.h"
#include "proto/base/buffer.h"

#define KEY_LIST_MAX 16384

struct listed_key {
    struct digest key;
    bool is_blob;
    uint64_t bytes;     /* of its result; 0 if there is none */
    uint32_t idle_runs; /* how many runs in a row have not asked for it */
};

struct key_list_item {
    struct listed_key listed;
    UT_hash_handle hh;
};

/* An empty list is NULL. */
typedef struct key_list_item *key_list;

#define FOR_EACH_LISTED(each, list)                                                                \
    for (const struct key_list_item *each = (list); each; each = each->hh.next)

void key_list_free(key_list *list);
struct listed_key *key_list_find(key_list list, const struct digest *key);

/* Returns the item of @key, which is added at the end if it is new, or NULL if the list is full. */
struct listed_key *key_list_add(key_list *list, const struct digest *key, bool is_blob);

/* Returns an empty list if @data is not one. */
key_list key_list_decode(struct span data);

/* Whether a run has certainly not asked for a key that it is not known to have asked for. */
typedef bool key_is_idle(void *context, const struct digest *key);

/* Encodes the list that follows @old after a run that has @asked for these: first those that have a
 * result, and then the rest of @old, less those that have now been idle for several runs. @is_idle
 * is NULL while the run goes on. Returns the number of keys, or 0 if @old is as good. */
size_t key_list_revise(key_list old, key_list asked, key_is_idle *is_idle, void *context,
                       struct buffer *out);
