/* The code of single kernels, which workers cache through the daemon. */
#pragma once

#include "daemon/peer.h"
#include "daemon/user.h"

/* One compile's dealings with that cache. Its owner fills in the first two members. */
struct parts {
    struct user *user;
    bool is_untrusted;
    struct parts_lookup *lookup; /* under way */
    struct parts_write *made;
};

/* Answers @asker with MESSAGE_PARTS. A question that is out of turn or too large is -EBADMSG. */
int parts_find(struct parts *parts, const struct get_parts_message *get, struct peer *asker);

/* Tells the asker that no part is stored, if the disk has stopped answering. */
void parts_watch(struct parts *parts);

/* New parts wait here, since only those of a compile that ends well can be believed. */
void parts_add(struct parts *parts, const struct part_list *made);
void parts_keep(struct parts *parts, const char *target);

void parts_free(struct parts *parts);
