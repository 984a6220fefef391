/* The cache below the request: the code of single kernels, which workers keep through the daemon.
 */
#pragma once

#include "daemon/peer.h"
#include "daemon/user.h"

/* One compile's. All zeros is none. */
struct parts {
    struct parts_lookup *lookup; /* under way */
    struct parts_write *made;
};

/* Answers @asker with MESSAGE_PARTS. Returns -EBADMSG if the question is out of turn or too large.
 */
int parts_find(struct parts *parts, struct user *user, const struct part_list *wanted,
               struct peer *asker);

/* Answers that there are none, if the disk does not. */
void parts_watch(struct parts *parts);

/* New parts wait here, since only those of a compile that ends well can be believed. */
void parts_add(struct parts *parts, const struct part_list *made);
void parts_keep(struct parts *parts, const struct user *user, const char *target);

void parts_free(struct parts *parts);
