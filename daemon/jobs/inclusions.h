/* The files that one compile has looked up. The daemon keeps this list itself, from what clients
 * answer, because a worker's word on what it read could not be trusted. */
#pragma once

#include "daemon/user.h"
#include "proto/wire/messages.h"

struct inclusions {
    struct arena arena;
    ARRAY(struct file_ref) files; /* with their contents */
    struct inode_entry *inodes;
    size_t bytes;
    bool untracked; /* a lookup failed in a way that cannot be checked later */
};

void inclusions_free(struct inclusions *inclusions);

/* Copies @answer, and gives each of its files its identity. Returns 0, -ENOMEM, or
 * JITC_ERROR_LIMIT with a constant text. */
int inclusions_add(struct inclusions *inclusions, struct file_list *answer,
                   const char **ret_problem);

struct file_list inclusions_list(const struct inclusions *inclusions);
