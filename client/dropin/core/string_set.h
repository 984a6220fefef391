/* Distinct strings, in the order of their addition. All zeros is an empty set. Running out of
 * memory sets @failed, so that a caller can check once. */
#pragma once

#include "client/dropin/core/table.h"
#include "proto/base/base.h"

struct string_item {
    UT_hash_handle hh;
    char text[];
};

struct string_set {
    struct string_item *items;
    bool failed;
};

void string_set_free(struct string_set *set);

/* Returns whether @text is new. */
bool string_set_add(struct string_set *set, struct span text);
bool string_set_has(const struct string_set *set, struct span text);

/* The loop also visits the items that are added while it runs. */
#define STRING_SET_FOREACH(set, item)                                                              \
    for (const struct string_item *item = (set)->items; item; item = item->hh.next)
