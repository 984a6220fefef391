/* What a remote store holds for one key: its variants, each encrypted and authenticated by
 * itself. Whoever lacks the secret can neither read nor make an entry, nor move one to another
 * namespace, key or toolchain. */
#pragma once

#include "proto/format/entry.h"

/* Where an object belongs. */
struct seal {
    struct span secret;
    const char *space; /* "user:NAME" or "group:NAME" */
    struct digest key;
};

/* One variant, which points into its object. */
struct sealed {
    struct digest toolchain;
    struct digest variant;
    struct span whole;
};

/* The object's name, which gives away neither the user nor the key. */
struct digest seal_name(const struct seal *seal);

/* Appends @entry to @object. Returns 0, -ENOMEM or -EFBIG. */
int seal_add(const struct seal *seal, const struct entry *entry, struct buffer *object);

/* Takes the first variant off *rest, which is not trusted. Returns 1, 0 at the end, or -EBADMSG for
 * one that is not authentic, after which the search can go on. */
int seal_next(const struct seal *seal, struct span *rest, struct sealed *ret_sealed);

/* Returns 0, -EBADMSG or -ENOMEM. */
int seal_open(const struct seal *seal, const struct sealed *sealed, struct arena *arena,
              struct entry *ret_entry);
