/* Precompiled headers that a front end puts before every source. */
#include "daemon/compiler/languages/clang/clang.h"
#include "daemon/compiler/pipeline/files.h"

#define MAX_PRELUDES 8

static struct prelude {
    struct digest key;
    struct lookup_trace files;
    LLVMMemoryBufferRef precompiled;
    bool read_clock;
    uint64_t last_use;
} preludes[MAX_PRELUDES];

static struct digest prelude_key(const struct clang_args *args, const char *path)
{
    struct hasher hasher;
    hasher_init(&hasher);
    hasher_add_string(&hasher, path);
    for (size_t i = 0; i < args->count; i++)
        hasher_add_string(&hasher, args->items[i]);
    return hasher_finish(&hasher);
}

/* Returns the prelude that has @key, or else the least recently used one, to be replaced. */
static struct prelude *choose(const struct digest *key)
{
    struct prelude *oldest = preludes;
    for (struct prelude *prelude = preludes; prelude < preludes + MAX_PRELUDES; prelude++) {
        if (digest_equal(&prelude->key, key))
            return prelude;
        if (prelude->last_use < oldest->last_use)
            oldest = prelude;
    }
    return oldest;
}

static bool is_usable(struct compilation *comp, const struct prelude *prelude,
                      const struct digest *key)
{
    return compilation_takes_shortcuts(comp) && digest_equal(&prelude->key, key) &&
           !prelude->read_clock &&
           (!prelude->files.reaches_request || files_trace_holds(comp, &prelude->files));
}

static int build(struct compilation *comp, const struct clang_args *args, const char *path,
                 struct prelude *prelude)
{
    LLVMDisposeMemoryBufferp(&prelude->precompiled);
    arena_free(&prelude->files.arena);
    *prelude = (struct prelude){ 0 };

    size_t log_size = comp->log.size;
    struct bridge_clang_input input = clang_input(comp, BRIDGE_CLANG_PRECOMPILE, args, path);
    struct bridge_clang_output output;
    files_trace_begin(comp, &prelude->files);
    int r = clang_run(comp, &input, &output);
    files_trace_end(comp);
    if (r < 0)
        return r;

    /* The prelude's warnings are dropped, since a compilation that reuses it would not repeat
     * them. */
    buffer_truncate(&comp->log, log_size);
    prelude->precompiled = output.precompiled;
    prelude->read_clock = output.read_clock;
    return 0;
}

int clang_prelude(struct compilation *comp, const struct clang_args *args, const char *path,
                  const char **ret_path)
{
    struct digest key = prelude_key(args, path);
    struct prelude *prelude = choose(&key);
    int r = 0;
    if (is_usable(comp, prelude, &key))
        compilation_note_shortcut(comp, "kept-prelude");
    else
        r = build(comp, args, path, prelude);
    if (r < 0)
        return r;
    prelude->key = key;
    prelude->last_use = now_us();

    /* The key is in the path, because one compilation may try several preludes. */
    *ret_path = arena_printf(&comp->arena, TOOLCHAIN_HEADERS "/%s.pch", digest_format(&key).text);
    files_add(comp, *ret_path, memory_buffer_span(prelude->precompiled));
    return 0;
}
