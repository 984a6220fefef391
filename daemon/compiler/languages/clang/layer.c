/* The store has a part for each list of layers, by its key, and one for each header, by its digest.
 * Keys cover the toolchain, so the format of a list can change with the worker. */
#include "daemon/compiler/languages/clang/layer.h"

#include "daemon/compiler/codegen/unit_cache.h"
#include "daemon/compiler/process/memory.h"

#include <sys/param.h>
#include <utlist.h>

#define HEADER_PATH TOOLCHAIN_HEADERS "/%s.pch"

/* A list has at most this many layers that are only seen, and as many others. */
#define MAX_OF_A_KIND 4

#define MAX_KEPT_LAYERS 64
#define MAX_KEPT_BYTES (256 * MIB)
#define KEPT_SHARE_OF_MEMORY 16

/* clang-format off */
#define SCHEMA_TYPE struct lookup
DEFINE_SCHEMA(answer_of_lookup_schema,
    FIELD(STRING, path),
    FIELD(I32, status),
    FIELD(DIGEST, digest),
    FIELD(STRING, first_path));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct layer
DEFINE_SCHEMA(layer_schema,
    FIELD(DIGEST, key),
    FIELD(U32, state),
    FIELD_LIST(STRUCT, lookups, lookup_count, .schema = &answer_of_lookup_schema),
    FIELD(STRING, directory),
    FIELD(BOOL, needs_directory),
    FIELD_SPAN(names),
    FIELD(DIGEST, definitions),
    FIELD(DIGEST, digest),
    FIELD(STRING, text),
    FIELD(STRING, log),
    FIELD(U32, counter));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct layer_list
DEFINE_SCHEMA(layer_list_schema,
    FIELD_LIST(STRUCT, layers, count, .schema = &layer_schema));
#undef SCHEMA_TYPE
/* clang-format on */

/* The one that was used last comes first. */
static struct kept_layer {
    struct layer layer;
    struct arena arena;
    const char *path;
    struct span header;
    struct kept_layer *prev, *next;
} *kept_layers;

static struct kept_layer *kept_of(const struct layer *layer)
{
    return CONTAINER_OF((struct layer *)layer, struct kept_layer, layer);
}

const struct layer *layers_next_kept(const struct digest *key, const struct layer *previous)
{
    for (struct kept_layer *kept = previous ? kept_of(previous)->next : kept_layers; kept;
         kept = kept->next)
        if (digest_equal(&kept->layer.key, key))
            return &kept->layer;
    return NULL;
}

void layers_fetch(struct compilation *comp, struct layer_list *lists, size_t count)
{
    struct part *parts = ARENA_NEW(&comp->arena, struct part, count);
    for (size_t i = 0; i < count; i++)
        parts[i].key = lists[i].key;
    unit_cache_fetch(comp, (struct part_list){ parts, count });
    for (size_t i = 0; i < count; i++) {
        if (parts[i].data.size == 0 ||
            schema_decode(&layer_list_schema, parts[i].data, &comp->arena, &lists[i]) < 0)
            lists[i].count = 0;
        lists[i].key = parts[i].key;
    }
}

static const struct layer *keep(const struct layer *layer, struct span header)
{
    struct kept_layer *kept = calloc(1, sizeof(*kept));
    schema_copy(&layer_schema, layer, &kept->arena, &kept->layer);
    kept->path = arena_printf(&kept->arena, HEADER_PATH, digest_format(&layer->digest).text);
    kept->header = span_of(arena_copy(&kept->arena, header.data, header.size), header.size);
    DL_PREPEND(kept_layers, kept);
    return &kept->layer;
}

const struct layer *layer_load(struct compilation *comp, const struct layer *layer)
{
    struct part part = { .key = layer->digest };
    unit_cache_fetch(comp, (struct part_list){ &part, 1 });
    return part.data.size > 0 ? keep(layer, part.data) : NULL;
}

const struct layer *layer_keep(struct layer *layer, LLVMMemoryBufferRef header)
{
    CLEANUP(LLVMDisposeMemoryBufferp) LLVMMemoryBufferRef owned = header;
    struct span bytes = memory_buffer_span(owned);
    layer->state = LAYER_BUILT;
    layer->digest = digest_of(bytes.data, bytes.size);
    return keep(layer, bytes);
}

void layer_store(struct compilation *comp, const struct layer_list *list, const struct layer *layer,
                 const struct layer *replaced)
{
    struct layer layers[2 * MAX_OF_A_KIND] = { *layer };
    struct layer_list new_list = { .layers = layers, .count = 1 };
    size_t of_kind[2] = { 0 };
    of_kind[layer->state == LAYER_SEEN]++;
    for (const struct layer *old = list->layers; old < list->layers + list->count; old++)
        if (old != replaced && of_kind[old->state == LAYER_SEEN]++ < MAX_OF_A_KIND)
            layers[new_list.count++] = *old;

    CLEANUP(buffer_free) struct buffer encoded = { 0 };
    schema_encode(&layer_list_schema, &new_list, &encoded);
    struct part parts[2] = { { list->key, buffer_span(&encoded) } };
    if (layer->state == LAYER_BUILT)
        parts[1] = (struct part){ layer->digest, kept_of(layer)->header };
    unit_cache_store(comp, (struct part_list){ parts, layer->state == LAYER_BUILT ? 2 : 1 });
}

const char *layer_path(struct compilation *comp, const struct layer *layer)
{
    struct kept_layer *kept = kept_of(layer);
    DL_DELETE(kept_layers, kept);
    DL_PREPEND(kept_layers, kept);
    return arena_strdup(&comp->arena, kept->path);
}

const struct layer *layer_at(const char *path, struct span *ret_header)
{
    if (!string_after(path, TOOLCHAIN_HEADERS "/"))
        return NULL;
    for (struct kept_layer *kept = kept_layers; kept; kept = kept->next) {
        if (string_equal(kept->path, path)) {
            *ret_header = kept->header;
            return &kept->layer;
        }
    }
    return NULL;
}

void layers_trim(void)
{
    size_t room = MIN(MAX_KEPT_BYTES, memory_cap() / KEPT_SHARE_OF_MEMORY), count = 0;
    struct kept_layer *kept, *next;
    DL_FOREACH_SAFE (kept_layers, kept, next) {
        if (!digest_is_zero(&kept->layer.key) && count < MAX_KEPT_LAYERS &&
            kept->header.size <= room) {
            room -= kept->header.size;
            count++;
            continue;
        }
        DL_DELETE(kept_layers, kept);
        arena_free(&kept->arena);
        free(kept);
    }
}
