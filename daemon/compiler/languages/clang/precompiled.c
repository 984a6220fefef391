/* Compiles a source on top of the layers that its preamble has, and sees to it that it gets some.
 *
 * A compile notes where its preamble has grown by enough to be worth a layer, with all that the
 * layer would depend on. The next compile for which that holds builds it, and later ones find it.
 * A compile on layers that fails, or whose result may differ, is done again without them. */
#include "daemon/compiler/languages/clang/reading.h"
#include "daemon/compiler/languages/llvm/object.h"
#include "daemon/compiler/process/uplink.h"
#include "proto/limits.h"

#include <sys/param.h>

/* Fewer tokens are parsed in the time that a layer takes to check and to load. */
#define MIN_TOKENS 8000
/* A layer that ends before the preamble does must have this part of its tokens. */
#define MIN_SHARE 4
#define MAX_HEADER_BYTES (LIMIT_RECORD_BYTES / 4 * 3)

struct climb {
    struct compilation *comp;
    const struct clang_args *args;
    struct preamble preamble;
    const struct layer *prelude; /* may be NULL */
    struct chain chain;
    size_t start;                        /* the first step that is not below the top of the chain */
    size_t first_places[MAX_LAYERS + 1]; /* of the steps of each layer, and of those above all */

    /* For each step from there that includes something, the layers that would end with it. */
    struct layer_list *lists;
    size_t *ends;
    const struct layer **holding; /* the one that holds, if it is not to be had */
    size_t count;
};

static const char *top_path(const struct climb *climb)
{
    const char *path = NULL;
    for (size_t i = 0; i < climb->chain.count; i++)
        path = layer_path(climb->comp, climb->chain.layers[i]);
    return path;
}

static void name_next_layers(struct climb *climb)
{
    struct compilation *comp = climb->comp;
    const struct preamble *preamble = &climb->preamble;
    climb->lists = ARENA_NEW(&comp->arena, struct layer_list, preamble->count);
    climb->ends = ARENA_NEW(&comp->arena, size_t, preamble->count);
    climb->holding = ARENA_NEW(&comp->arena, const struct layer *, preamble->count);
    climb->count = 0;

    struct hasher hasher;
    hasher_init(&hasher);
    hasher_add(&hasher, &comp->identity, sizeof(comp->identity));
    hasher_add_string(&hasher, top_path(climb) ?: "");
    preamble_hash_args(climb->args, &hasher);
    for (size_t i = climb->start; i < preamble->count && climb->chain.count < MAX_LAYERS; i++) {
        const struct step *step = &preamble->steps[i];
        if (step->macro.size > 0)
            continue;
        hasher_add_u64(&hasher, step->place);
        hasher_add(&hasher, step->text.data, step->text.size);
        if (!step->includes)
            continue;
        struct hasher so_far = hasher;
        climb->lists[climb->count].key = hasher_finish(&so_far);
        climb->ends[climb->count++] = i + 1;
    }
}

static bool is_part_of(const struct step *step, const struct layer *layer)
{
    return !step->is_precompiled && (step->macro.size == 0 || layer_has_name(layer, step->macro));
}

/* Hashes the loose definitions that matter to @layer, if that ends with the list at @index. */
static struct digest hash_definitions(const struct climb *climb, size_t index,
                                      const struct layer *layer)
{
    const struct step *steps = climb->preamble.steps;
    struct hasher hasher;
    hasher_init(&hasher);
    for (const struct step *step = steps; step < steps + climb->ends[index]; step++) {
        if (step->macro.size == 0 || !is_part_of(step, layer))
            continue;
        hasher_add_u64(&hasher, step->place);
        hasher_add(&hasher, step->text.data, step->text.size);
    }
    return hasher_finish(&hasher);
}

static bool holds(const struct climb *climb, size_t index, const struct layer *layer)
{
    struct digest definitions = hash_definitions(climb, index, layer);
    return digest_equal(&definitions, &layer->definitions) &&
           layer_files_hold(climb->comp, layer, climb->preamble.directory);
}

static void step_onto(struct climb *climb, size_t index, const struct layer *layer)
{
    climb->start = climb->ends[index];
    for (struct step *step = climb->preamble.steps; step < climb->preamble.steps + climb->start;
         step++)
        step->is_precompiled |= is_part_of(step, layer);
    climb->chain.layers[climb->chain.count++] = layer;
    climb->first_places[climb->chain.count] = climb->preamble.steps[climb->start - 1].place + 1;
    name_next_layers(climb);
}

static bool step_onto_kept(struct climb *climb)
{
    for (size_t i = climb->count; i-- > 0;) {
        for (const struct layer *kept = NULL;
             (kept = layers_next_kept(&climb->lists[i].key, kept));) {
            if (holds(climb, i, kept)) {
                step_onto(climb, i, kept);
                return true;
            }
        }
    }
    return false;
}

/* Finds the longest layer in @state that holds, and returns the index of its list, or -1. */
static ssize_t find_stored(struct climb *climb, enum layer_state state)
{
    for (size_t i = climb->count; i-- > 0;) {
        const struct layer_list *list = &climb->lists[i];
        for (size_t k = 0; k < list->count; k++) {
            if (list->layers[k].state == state && holds(climb, i, &list->layers[k])) {
                climb->holding[i] = &list->layers[k];
                return (ssize_t)i;
            }
        }
    }
    return -1;
}

static struct layer layer_read(const struct climb *climb, size_t index,
                               const struct reading *reading, struct progress progress)
{
    struct layer layer = reading_layer(reading, climb->args, progress);
    layer.key = climb->lists[index].key;
    layer.definitions = hash_definitions(climb, index, &layer);
    return layer;
}

static struct bridge_clang_input input_on_chain(const struct climb *climb, struct reading *reading,
                                                enum bridge_clang_action action)
{
    /* If the worker dies of this, the daemon tries again without shortcuts. */
    uplink_send(MESSAGE_RISKS_SHORTCUT, NULL);
    uplink_flush();
    struct clang_args args =
        preamble_other_args(climb->comp, &climb->preamble, climb->args, top_path(climb));
    struct bridge_clang_input input = reading_input(reading, action, &args);
    if (climb->chain.count > 0)
        reading_resume(reading, &climb->preamble, climb->start, &input);
    return input;
}

/* Puts off the definitions that @layer does not need, or none if it is NULL. */
static void put_off_others(struct climb *climb, const struct layer *layer)
{
    for (struct step *step = climb->preamble.steps;
         step < climb->preamble.steps + climb->preamble.count; step++)
        step->is_put_off = layer && step->macro.size > 0 && !layer_has_name(layer, step->macro);
}

/* Precompiles the layer that holds in the list at @index. Returns NULL if it must be refused. */
static const struct layer *precompile(struct climb *climb, size_t index)
{
    struct compilation *comp = climb->comp;
    const struct preamble *preamble = &climb->preamble;
    const struct layer *seen = climb->holding[index];
    put_off_others(climb, seen);
    CLEANUP(reading_free)
    struct reading reading = {
        .comp = comp,
        .chain = &climb->chain,
        .main_path = arena_printf(&comp->arena, "%s" PREAMBLE_FILE "%zu>", preamble->directory,
                                  climb->chain.count),
        .main_text = preamble_text(comp, preamble, climb->ends[index]),
    };
    struct bridge_clang_input input = input_on_chain(climb, &reading, BRIDGE_CLANG_PRECOMPILE);
    put_off_others(climb, NULL);
    reading_observe(&reading, preamble, &input);

    struct bridge_clang_output output;
    bool done = bridge_clang(&input, &output);
    CLEANUP(LLVMDisposeMemoryBufferp) LLVMMemoryBufferRef log = output.log;
    CLEANUP(LLVMDisposeMemoryBufferp) LLVMMemoryBufferRef header = output.precompiled;
    if (!done || output.may_differ || output.read_clock || !pragmas_are_kept(&reading.pragmas) ||
        LLVMGetBufferSize(header) > MAX_HEADER_BYTES)
        return NULL;

    struct layer layer = layer_read(climb, index, &reading, reading_progress(&reading));
    layer.text = reading.main_text;
    layer.log = LLVMGetBufferStart(log);
    layer.counter = output.counter;
    CLEANUP(buffer_free) struct buffer translated = { 0 };
    if (!digest_equal(&layer.definitions, &seen->definitions) ||
        !preamble_translate_log(comp, preamble, layer.log, &translated))
        return NULL;
    return layer_keep(&layer, MOVE(header));
}

static const struct layer *build(struct climb *climb, size_t index)
{
    struct layer refused = *climb->holding[index];
    refused.state = LAYER_REFUSED;
    const struct layer *built = precompile(climb, index);
    layer_store(climb->comp, &climb->lists[index], built ?: &refused, climb->holding[index]);
    compilation_note_shortcut(climb->comp, built ? "built-includes" : "refused-includes");
    return built;
}

/* A layer that is built comes before a longer one that is only seen, which can then be built on top
 * of it at less cost. */
static bool step_onto_stored(struct climb *climb)
{
    layers_fetch(climb->comp, climb->lists, climb->count);
    ssize_t index = find_stored(climb, LAYER_BUILT);
    const struct layer *layer = index < 0 ? NULL : layer_load(climb->comp, climb->holding[index]);
    if (index < 0)
        index = find_stored(climb, LAYER_SEEN);
    if (index >= 0 && !layer)
        layer = build(climb, (size_t)index);
    if (layer)
        step_onto(climb, (size_t)index, layer);
    return layer != NULL;
}

/* Stores as seen the layers that would have saved @reading enough. */
static void store_seen(struct climb *climb, const struct reading *reading)
{
    size_t total = 0, below = 0;
    for (size_t i = 0; i < climb->count; i++)
        total = MAX(total, reading->after_step[climb->ends[i] - 1].tokens);

    for (size_t i = 0; i < climb->count; i++) {
        struct progress progress = reading->after_step[climb->ends[i] - 1];
        if (progress.tokens < MIN_TOKENS ||
            (progress.tokens < total && progress.tokens < below + total / MIN_SHARE))
            continue;
        below = progress.tokens;
        bool is_known = climb->holding[i];
        for (size_t k = 0; k < climb->lists[i].count && !is_known; k++)
            is_known = holds(climb, i, &climb->lists[i].layers[k]);
        if (is_known)
            continue;
        struct layer layer = layer_read(climb, i, reading, progress);
        layer_store(climb->comp, &climb->lists[i], &layer, NULL);
    }
}

/* Whether @log starts with a warning of a definition that was put off until after the chain. */
static bool starts_below_top(const struct climb *climb, const char *log)
{
    const char *line = string_after(log, clang_source_path(climb->comp));
    return line && *line == ':' &&
           strtoul(line + 1, NULL, 10) < climb->preamble.steps[climb->start - 1].line;
}

/* clang does not list a warning's includers if it has just been in that file. So a log can follow
 * another only if it does not start in one of that one's files. */
static bool add_logs(const struct climb *climb, const char *own)
{
    CLEANUP(buffer_free) struct buffer log = { 0 };
    for (size_t i = 0; i <= climb->chain.count; i++) {
        const char *text = i < climb->chain.count ? climb->chain.layers[i]->log : own;
        bool is_early =
            preamble_first_place(text) < climb->first_places[i] || starts_below_top(climb, text);
        if ((log.size > 0 && is_early) ||
            !preamble_translate_log(climb->comp, &climb->preamble, text, &log))
            return false;
    }
    buffer_add(&climb->comp->log, log.data, log.size);
    return true;
}

/* Returns NULL if the source must be compiled without the layers. */
static LLVMModuleRef compile_on_layers(struct climb *climb)
{
    struct compilation *comp = climb->comp;
    CLEANUP(reading_free)
    struct reading reading = { comp, &climb->chain, .main_path = clang_source_path(comp) };
    struct bridge_clang_input input = input_on_chain(climb, &reading, BRIDGE_CLANG_MODULE);
    reading_observe(&reading, &climb->preamble, &input);
    struct bridge_clang_output output;
    bool done = bridge_clang(&input, &output);
    CLEANUP(LLVMDisposeMemoryBufferp) LLVMMemoryBufferRef log = output.log;
    if (!done || output.may_differ || reading.pragmas.pops_too_much ||
        !add_logs(climb, LLVMGetBufferStart(log))) {
        /* A context renames types whose names are taken, so each try needs one of its own. */
        compilation_renew_context(comp);
        return NULL;
    }

    compilation_note_shortcut(comp, "kept-includes");
    clang_note_run(comp, &output);
    store_seen(climb, &reading);
    return output.module;
}

static int compile_whole(struct climb *climb, LLVMModuleRef *ret_module)
{
    struct compilation *comp = climb->comp;
    CLEANUP(reading_free)
    struct reading reading = { comp, &(struct chain){ .count = 0 },
                               .main_path = clang_source_path(comp) };
    struct bridge_clang_input input = reading_input(&reading, BRIDGE_CLANG_MODULE, climb->args);
    if (climb->prelude)
        layer_add_paths(comp, climb->prelude, &input);
    if (climb->count > 0)
        reading_observe(&reading, &climb->preamble, &input);
    struct bridge_clang_output output;
    const struct clang_args *args = climb->args;
    int r = args->run ? args->run(comp, args, &input, &output) : clang_run(comp, &input, &output);
    if (r < 0)
        return r;
    store_seen(climb, &reading);
    *ret_module = output.module;
    return 0;
}

/* Debug information lists types and declarations as clang meets them, and an object's tables are in
 * the order of first use. More warnings than the usual ones look at the source as a whole. */
static bool can_be_exact(const struct compilation *comp)
{
    for (size_t i = 0; i < comp->options.count; i++) {
        const struct build_option *option = &comp->options.items[i];
        if (string_equal(option->spec->name, "-W") && !string_after(option->value, "no-") &&
            !options_has(&comp->options, "-w"))
            return false;
    }
    return !options_has(&comp->options, "-g") && !object_is_wanted(comp);
}

static const struct layer *find_prelude(const struct clang_args *args)
{
    const struct layer *prelude = NULL;
    struct span header;
    for (size_t i = 1; i < args->count && !prelude; i++)
        if (string_equal(args->items[i - 1], "-include-pch"))
            prelude = layer_at(args->items[i], &header);
    return prelude;
}

static void start_on_prelude(struct climb *climb)
{
    if (climb->prelude)
        climb->chain.layers[climb->chain.count++] = climb->prelude;
    climb->preamble =
        preamble_read(climb->comp, climb->args,
                      climb->prelude ? climb->comp->prelude_args : &(struct clang_args){ 0 });
}

int clang_compile(struct compilation *comp, const struct clang_args *args,
                  LLVMModuleRef *ret_module)
{
    struct clang_args own = *args;
    struct climb climb = { .comp = comp, .args = &own, .prelude = find_prelude(args) };
    if (can_be_exact(comp))
        start_on_prelude(&climb);
    if (climb.preamble.count > 0)
        own.changes |= BRIDGE_SETTLE_ORDER;

    if (climb.preamble.count > 0 && compilation_takes_shortcuts(comp))
        name_next_layers(&climb);
    while (climb.count > 0 && (step_onto_kept(&climb) || step_onto_stored(&climb)))
        ;

    LLVMModuleRef module = NULL;
    if (climb.start > 0) {
        module = compile_on_layers(&climb);
        climb.count = 0;
    }
    int r = module ? 0 : compile_whole(&climb, &module);
    layers_trim();
    if (r == 0)
        *ret_module = module;
    return r;
}
