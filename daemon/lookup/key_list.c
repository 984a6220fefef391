#include "daemon/lookup/key_list.h"

#include "daemon/loop.h"
#include "proto/format/schema.h"

/* Ranks and inputs differ in what they ask for, so one run's silence does not drop a key. */
#define MAX_IDLE_RUNS 3

struct encoded_list {
    struct listed_key *keys;
    size_t count;
};

/* clang-format off */
#define SCHEMA_TYPE struct listed_key
DEFINE_SCHEMA(listed_key_schema,
    FIELD(DIGEST, key),
    FIELD(BOOL, is_blob),
    FIELD(U64, bytes),
    FIELD(U32, idle_runs));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct encoded_list
DEFINE_SCHEMA(encoded_list_schema,
    FIELD_LIST(STRUCT, keys, count, .schema = &listed_key_schema));
#undef SCHEMA_TYPE
/* clang-format on */

void key_list_free(key_list *list)
{
    struct key_list_item *item = *list;
    HASH_CLEAR(hh, *list);
    while (item) {
        CLEANUP(freep) struct key_list_item *taken = item;
        item = item->hh.next;
    }
}

struct listed_key *key_list_find(key_list list, const struct digest *key)
{
    struct key_list_item *item;
    HASH_FIND(hh, list, key, sizeof(*key), item);
    return item ? &item->listed : NULL;
}

struct listed_key *key_list_add(key_list *list, const struct digest *key, bool is_blob)
{
    struct listed_key *known = key_list_find(*list, key);
    if (known || HASH_COUNT(*list) == KEY_LIST_MAX)
        return known;
    struct key_list_item *item = NEW(struct key_list_item);
    item->listed = (struct listed_key){ .key = *key, .is_blob = is_blob };
    HASH_ADD(hh, *list, listed.key, sizeof(*key), item);
    return &item->listed;
}

key_list key_list_decode(struct span data)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    struct encoded_list encoded;
    key_list list = NULL;
    if (data.size > KEY_LIST_MAX * 2 * sizeof(struct listed_key) ||
        schema_decode(&encoded_list_schema, data, &arena, &encoded) < 0)
        return NULL;
    for (size_t i = 0; i < encoded.count; i++) {
        struct listed_key *listed = key_list_add(&list, &encoded.keys[i].key, false);
        if (listed)
            *listed = encoded.keys[i];
    }
    return list;
}

/* A new order alone is not worth a write, since threads and processes never keep to one. */
static bool is_news(const struct listed_key *before, const struct listed_key *now)
{
    return !before || before->idle_runs > 0 || now->bytes / 2 > before->bytes ||
           before->bytes / 2 > now->bytes;
}

size_t key_list_revise(key_list old, key_list asked, key_is_idle *is_idle, void *context,
                       struct buffer *out)
{
    CLEANUP(array_free) ARRAY(struct listed_key) keys = { 0 };
    bool differs = false;
    FOR_EACH_LISTED(item, asked)
    {
        if (item->listed.bytes == 0)
            continue;
        differs |= is_news(key_list_find(old, &item->listed.key), &item->listed);
        ARRAY_ADD(&keys, item->listed);
    }
    FOR_EACH_LISTED(item, old)
    {
        struct listed_key listed = item->listed;
        const struct listed_key *now = key_list_find(asked, &listed.key);
        if (now && now->bytes > 0)
            continue;
        if (is_idle && is_idle(context, &listed.key)) {
            listed.idle_runs++;
            differs = true;
        }
        if (listed.idle_runs < MAX_IDLE_RUNS && keys.count < KEY_LIST_MAX)
            ARRAY_ADD(&keys, listed);
    }
    if (!differs || keys.failed)
        return 0;
    schema_encode(&encoded_list_schema, &(struct encoded_list){ keys.items, keys.count }, out);
    return keys.count;
}
