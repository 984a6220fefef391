#include "daemon/compiler/languages/clang/reading.h"

#include <uthash.h>

void reading_free(struct reading *reading)
{
    array_free(&reading->paths);
    array_free(&reading->names);
    pragmas_free(&reading->pragmas);
}

static int give(struct span contents, uint64_t identity, struct bridge_file *ret)
{
    *ret = (struct bridge_file){ contents.data, contents.size, FILES_FREE_IDENTITY + identity };
    return 0;
}

static int read_file(void *context, const char *path, struct bridge_file *ret)
{
    struct reading *reading = context;
    const struct chain *chain = reading->chain;
    struct span header;
    const struct layer *layer = layer_at(path, &header);
    if (layer)
        return give(header, (uintptr_t)layer, ret);

    /* The text of each layer is in a file that is named by its place in the chain. */
    const char *number = string_after(basename(path), PREAMBLE_FILE);
    size_t index = number ? strtoul(number, NULL, 10) : SIZE_MAX;
    if (index < chain->count || (index == chain->count && reading->main_text))
        return give(
            span_of_string(index < chain->count ? chain->layers[index]->text : reading->main_text),
            index, ret);

    const struct source_file *file = NULL;
    int r = files_find(reading->comp, path, &file);
    if (!string_equal(path, reading->main_path))
        ARRAY_ADD(&reading->paths, arena_strdup(&reading->comp->arena, path));
    return clang_give_file(r, file, ret);
}

struct bridge_clang_input reading_input(struct reading *reading, enum bridge_clang_action action,
                                        const struct clang_args *args)
{
    struct bridge_clang_input input = clang_input(reading->comp, action, args, reading->main_path);
    input.read_file = read_file;
    input.context = reading;
    return input;
}

/* Two names with one hash only make a layer depend on a definition that it need not. */
static uint32_t hash_name(struct span name)
{
    unsigned hash = 0;
    HASH_VALUE(name.data, name.size, hash);
    return hash;
}

/* One input may be run more than once, and the last run counts. */
static void on_start(void *context)
{
    struct reading *reading = context;
    reading_free(reading);
    memset(reading->after_step, 0, reading->preamble->count * sizeof(*reading->after_step));
}

static void on_name(void *context, struct bridge_word name)
{
    struct reading *reading = context;
    ARRAY_ADD(&reading->names, hash_name(span_of(name.text, name.size)));
}

static void on_pragma(void *context, struct bridge_word line)
{
    struct reading *reading = context;
    pragmas_take(&reading->pragmas, span_of(line.text, line.size));
}

static void on_absent(void *context, struct bridge_word name)
{
    struct reading *reading = context;
    reading->lacks_absolute_path |= name.size > 0 && *name.text == '/';
}

struct progress reading_progress(const struct reading *reading)
{
    return (struct progress){ .paths = reading->paths.count, .names = reading->names.count };
}

static bool on_return(void *context, size_t offset, size_t tokens)
{
    struct reading *reading = context;
    const struct preamble *preamble = reading->preamble;
    if (reading->main_text)
        return true;
    if (preamble->steps[preamble->count - 1].is_precompiled)
        return false;
    for (size_t i = 0; i < preamble->count; i++) {
        if (preamble->steps[i].macro.size > 0 || preamble->steps[i].end < offset)
            continue;
        reading->after_step[i] = reading_progress(reading);
        reading->after_step[i].tokens = tokens;
        break;
    }
    return offset < preamble->steps[preamble->count - 1].end;
}

void reading_observe(struct reading *reading, const struct preamble *preamble,
                     struct bridge_clang_input *input)
{
    reading->preamble = preamble;
    reading->after_step = ARENA_NEW(&reading->comp->arena, struct progress, preamble->count);
    reading->observer =
        (struct bridge_observer){ reading, on_start, on_name, on_pragma, on_absent, on_return };
    input->observer = &reading->observer;
}

static const char *first_path(void *context, const char *path)
{
    const struct reading *reading = context;
    const char *first = files_answer(reading->comp, path).first_path;
    return *first ? first : NULL;
}

void layer_add_paths(struct compilation *comp, const struct layer *layer,
                     struct bridge_clang_input *input)
{
    for (size_t i = 0; i < layer->lookup_count; i++)
        if (layer->lookups[i].status == 0)
            input->precompiled_paths =
                compilation_extend_list(comp, input->precompiled_paths,
                                        input->precompiled_path_count++, layer->lookups[i].path);
}

void reading_resume(struct reading *reading, const struct preamble *preamble, size_t start,
                    struct bridge_clang_input *input)
{
    struct compilation *comp = reading->comp;
    struct bridge_resumption *resumption = ARENA_NEW(&comp->arena, struct bridge_resumption, 1);
    resumption->first_path = first_path;
    for (size_t i = 0; i < reading->chain->count; i++) {
        resumption->counter = reading->chain->layers[i]->counter;
        layer_add_paths(comp, reading->chain->layers[i], input);
    }

    size_t *offsets = ARENA_NEW(&comp->arena, size_t, start + 1);
    if (!reading->main_text && start > 0 && preamble->steps[start - 1].end > 0) {
        for (const struct step *step = preamble->steps; step < preamble->steps + start; step++)
            if (!step->is_precompiled && step->end > 0)
                offsets[resumption->offset_count++] = step->begin;
        offsets[resumption->offset_count++] = preamble->steps[start - 1].end;
    }
    resumption->offsets = offsets;
    input->resumption = resumption;
}

static bool is_below(const char *path, const char *directory, size_t size)
{
    while (size > 0 && directory[size - 1] == '/')
        size--;
    return strncmp(path, directory, size) == 0 && path[size] == '/';
}

/* Whether clang may have come to @path by another way than from the source's directory: from an
 * argument that names a directory, from the working one for -include, or from a header's. */
static bool has_other_origin(const char *path, const struct clang_args *args,
                             const struct layer *layer)
{
    for (size_t i = 0; i < args->count; i++) {
        const char *arg = args->items[i];
        bool is_relative_include =
            i > 0 && string_equal(args->items[i - 1], "-include") && *arg != '/';
        if (is_below(path, arg, strlen(arg)) || (is_relative_include && is_below(path, ".", 1)))
            return true;
    }
    for (size_t i = 0; i < layer->lookup_count; i++) {
        const char *found = layer->lookups[i].path;
        if (layer->lookups[i].status == 0 &&
            is_below(path, found, (size_t)(basename(found) - found)))
            return true;
    }
    return false;
}

static bool needs_directory(const struct clang_args *args, const struct layer *layer)
{
    for (const struct lookup *lookup = layer->lookups;
         lookup < layer->lookups + layer->lookup_count; lookup++)
        if (string_after(lookup->path, layer->directory) &&
            (lookup->status == 0 || has_other_origin(lookup->path, args, layer)))
            return true;
    return false;
}

static int compare_hashes(const void *left, const void *right)
{
    uint32_t a, b;
    memcpy(&a, left, sizeof(a));
    memcpy(&b, right, sizeof(b));
    return (a > b) - (a < b);
}

struct layer reading_layer(const struct reading *reading, const struct clang_args *args,
                           struct progress progress)
{
    struct compilation *comp = reading->comp;
    struct layer layer = { .lookups = ARENA_NEW(&comp->arena, struct lookup, progress.paths),
                           .lookup_count = progress.paths };
    for (size_t i = 0; i < progress.paths; i++)
        layer.lookups[i] = files_answer(comp, reading->paths.items[i]);
    if (!reading->preamble)
        return layer;

    size_t size = progress.names * sizeof(uint32_t);
    char *names = arena_copy(&comp->arena, reading->names.items, size);
    qsort(names, progress.names, sizeof(uint32_t), compare_hashes);
    layer.names = span_of(names, size);
    layer.directory = reading->preamble->directory;
    layer.needs_directory = reading->lacks_absolute_path || needs_directory(args, &layer);
    return layer;
}

bool layer_has_name(const struct layer *layer, struct span name)
{
    /* OpenCL's extensions and features decide which built-in functions clang declares. */
    if (string_after(name.data, "cl_") || string_after(name.data, "__opencl_c_"))
        return true;
    uint32_t hash = hash_name(name);
    return layer->names.size > 0 &&
           bsearch(&hash, layer->names.data, layer->names.size / sizeof(hash), sizeof(hash),
                   compare_hashes);
}

bool layer_files_hold(struct compilation *comp, const struct layer *layer, const char *directory)
{
    if (string_equal(layer->directory, directory))
        return files_hold(comp, layer->lookups, layer->lookup_count);
    if (layer->needs_directory)
        return false;

    struct lookup *moved = ARENA_NEW(&comp->arena, struct lookup, layer->lookup_count);
    for (size_t i = 0; i < layer->lookup_count; i++) {
        moved[i] = layer->lookups[i];
        const char *name = string_after(moved[i].path, layer->directory);
        if (name)
            moved[i].path = arena_printf(&comp->arena, "%s%s", directory, name);
    }
    return files_hold(comp, moved, layer->lookup_count);
}
