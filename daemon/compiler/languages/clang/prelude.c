/* The layer that a front end puts below every source. It is built at once, and also for a compile
 * that takes no shortcuts, so whatever a precompiled header loses is lost in every compile alike.
 */
#include "daemon/compiler/languages/clang/reading.h"

static struct digest prelude_key(const struct compilation *comp, const struct clang_args *args,
                                 const char *path)
{
    struct hasher hasher;
    hasher_init(&hasher);
    hasher_add(&hasher, &comp->identity, sizeof(comp->identity));
    hasher_add_string(&hasher, path);
    hasher_add_u64(&hasher, args->changes);
    for (size_t i = 0; i < args->count; i++)
        hasher_add_string(&hasher, args->items[i]);
    return hasher_finish(&hasher);
}

/* Sets *ret_lost to a layer of @list that holds, but whose header is gone. */
static const struct layer *find(struct compilation *comp, struct layer_list *list,
                                const struct layer **ret_lost)
{
    for (const struct layer *kept = NULL; (kept = layers_next_kept(&list->key, kept));)
        if (files_hold(comp, kept->lookups, kept->lookup_count))
            return kept;

    layers_fetch(comp, list, 1);
    for (size_t i = 0; i < list->count; i++) {
        if (files_hold(comp, list->layers[i].lookups, list->layers[i].lookup_count)) {
            *ret_lost = &list->layers[i];
            return layer_load(comp, &list->layers[i]);
        }
    }
    return NULL;
}

static int build(struct compilation *comp, const struct clang_args *args, const char *path,
                 const struct digest *key, const struct layer **ret_layer)
{
    CLEANUP(reading_free)
    struct reading reading = { .comp = comp,
                               .chain = &(struct chain){ .count = 0 },
                               .main_path = path };
    struct bridge_clang_input input = reading_input(&reading, BRIDGE_CLANG_PRECOMPILE, args);
    struct bridge_clang_output output;
    size_t log_size = comp->log.size;
    int r = clang_run(comp, &input, &output);
    if (r < 0)
        return r;
    /* The prelude's warnings are none of the user's business. */
    buffer_truncate(&comp->log, log_size);

    struct layer layer = reading_layer(&reading, args, reading_progress(&reading));
    layer.counter = output.counter;
    /* A layer with no key serves this compile alone. */
    if (compilation_takes_shortcuts(comp) && !output.read_clock)
        layer.key = *key;
    *ret_layer = layer_keep(&layer, output.precompiled);
    return 0;
}

int clang_prelude(struct compilation *comp, const struct clang_args *args, const char *path,
                  const char **ret_path)
{
    struct layer_list list = { .key = prelude_key(comp, args, path) };
    const struct layer *lost = NULL;
    const struct layer *layer = compilation_takes_shortcuts(comp) ? find(comp, &list, &lost) : NULL;
    if (layer) {
        compilation_note_shortcut(comp, "kept-prelude");
    } else {
        int r = build(comp, args, path, &list.key, &layer);
        if (r < 0)
            return r;
        layer_store(comp, &list, layer, lost);
    }
    *ret_path = layer_path(comp, layer);
    comp->prelude_args = memcpy(ARENA_NEW(&comp->arena, struct clang_args, 1), args, sizeof(*args));
    return 0;
}
