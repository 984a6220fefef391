#include "client/dropin/core/string_set.h"

void string_set_free(struct string_set *set)
{
    struct string_item *item = set->items;
    HASH_CLEAR(hh, set->items);
    while (item) {
        struct string_item *next = item->hh.next;
        free(item);
        item = next;
    }
}

bool string_set_has(const struct string_set *set, struct span text)
{
    struct string_item *item;
    HASH_FIND(hh, set->items, text.data, text.size, item);
    return item;
}

bool string_set_add(struct string_set *set, struct span text)
{
    if (string_set_has(set, text))
        return false;

    struct string_item *item = calloc(1, sizeof(*item) + text.size + 1);
    if (item) {
        memcpy(item->text, text.data, text.size);
        HASH_ADD_KEYPTR(hh, set->items, item->text, text.size, item);
        if (HASH_WAS_ADDED(item))
            return true;
    }
    free(item);
    set->failed = true;
    return false;
}
