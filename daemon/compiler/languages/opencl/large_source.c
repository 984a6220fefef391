/* A static function that nothing calls adds no code, and is parsed only for its diagnostics. So
 * such bodies are shared out among threads, and are passed over where the same tokens have been
 * parsed cleanly before. Unlike a precompiled header, that costs nothing to make, and holds for
 * the start of a library whose later parts test a macro that differs.
 *
 * On any diagnostic, or any doubt, the source is compiled again in the ordinary way. */
#include "daemon/compiler/languages/opencl/large_source.h"

#include "daemon/compiler/codegen/parallel.h"
#include "daemon/compiler/codegen/unit_cache.h"
#include "daemon/compiler/languages/opencl/unused_functions.h"

#include <sys/param.h>
#include <uthash.h>

/* Below this, preprocessing twice costs more than can be saved. */
#define LARGE_BYTES (256 * KIB)
/* Each thread preprocesses the whole, so it must have enough to parse. */
#define TOKENS_PER_SHARE 20000
#define MAX_SHARES 4
#define NO_SHARE SIZE_MAX

struct assignment {
    const char *name;
    size_t share;
    UT_hash_handle hh;
};

/* One run of clang. The first makes the module; the others only check. */
struct share {
    const struct compilation *comp;
    const struct bridge_clang_input *whole; /* what the shares are run in place of */
    struct assignment *assignments;
    size_t index;
    size_t tokens;
    struct bridge_clang_input input;
    struct bridge_clang_output output;
    bool is_clean;
};

static bool skips_body(void *context, const char *name)
{
    const struct share *share = context;
    struct assignment *assignment = NULL;
    HASH_FIND_STR(share->assignments, name, assignment);
    return (assignment ? assignment->share : 0) != share->index;
}

static int read_known_file(void *context, const char *path, struct bridge_file *ret)
{
    const struct share *share = context;
    const struct source_file *file = NULL;
    int r = files_find_again(share->comp, path, &file);
    if (r != -EAGAIN && share->index == 0)
        return share->whole->read_file(share->whole->context, path, ret);
    return clang_give_file(r, file, ret);
}

static void run_share(void *shares, size_t index)
{
    struct share *share = (struct share *)shares + index;
    share->is_clean = clang_runs_quietly(&share->input, &share->output) &&
                      !share->output.has_local_externs &&
                      (index > 0 || !share->output.skipped_needed_body);
}

/* Macros and search paths are left out of the keys, since the tokens show all that they did. */
static struct part_list name_prefixes(struct compilation *comp, const struct clang_args *args,
                                      const struct survey *survey)
{
    static const char *const preprocessor_options[] = { "-D", "-U", "-I", NULL };
    struct hasher common;
    hasher_init(&common);
    hasher_add_string(&common, "clean prefix");
    hasher_add(&common, &comp->identity, sizeof(comp->identity));
    for (size_t i = 0; i < args->count; i++) {
        if (names_find(preprocessor_options, args->items[i]) >= 0)
            i++;
        else
            hasher_add_string(&common, args->items[i]);
    }

    struct part_list list = { .count = survey->prefix_count };
    list.parts = ARENA_NEW(&comp->arena, struct part, list.count);
    for (size_t i = 0; i < list.count; i++) {
        struct hasher hasher = common;
        hasher_add(&hasher, &survey->prefixes[i], sizeof(survey->prefixes[i]));
        list.parts[i].key = hasher_finish(&hasher);
    }
    return list;
}

static size_t count_clean(struct part_list prefixes)
{
    size_t count = prefixes.count;
    while (count > 0 && prefixes.parts[count - 1].data.size == 0)
        count--;
    return count;
}

static void store_as_clean(struct compilation *comp, struct part_list prefixes, size_t first)
{
    prefixes.parts += first;
    prefixes.count -= first;
    for (size_t i = 0; i < prefixes.count; i++)
        prefixes.parts[i].data = span_of_string("clean");
    unit_cache_store(comp, prefixes);
}

static struct share *least_loaded(struct share *shares, size_t count)
{
    struct share *least = shares;
    for (size_t i = 1; i < count; i++)
        if (shares[i].tokens < least->tokens)
            least = &shares[i];
    return least;
}

/* Returns how many of @shares have work. */
static size_t share_out(struct compilation *comp, const struct survey *survey,
                        size_t clean_prefixes, struct share *shares,
                        struct assignment **assignments)
{
    size_t unchecked = 0;
    shares[0].tokens = survey->tokens;
    for (size_t i = 0; i < survey->spare_count; i++) {
        shares[0].tokens -= survey->spare[i].tokens;
        unchecked += survey->spare[i].prefix >= clean_prefixes ? survey->spare[i].tokens : 0;
    }
    size_t count = MIN(MIN(MAX(comp->threads, 1), MAX_SHARES), 1 + unchecked / TOKENS_PER_SHARE);

    for (size_t i = 0; i < survey->spare_count; i++) {
        const struct spare_function *spare = &survey->spare[i];
        struct assignment *assignment = ARENA_NEW(&comp->arena, struct assignment, 1);
        *assignment = (struct assignment){ .name = spare->name, .share = NO_SHARE };
        HASH_ADD_STR(*assignments, name, assignment);
        if (spare->prefix < clean_prefixes)
            continue;
        struct share *share = least_loaded(shares, count);
        share->tokens += spare->tokens;
        assignment->share = (size_t)(share - shares);
    }
    return count;
}

static bool run_shares(struct compilation *comp, const struct bridge_clang_input *whole,
                       struct share *shares, size_t count, struct assignment *assignments)
{
    for (size_t i = 0; i < count; i++) {
        struct share *share = &shares[i];
        *share = (struct share){ comp, whole, assignments, .index = i, .input = *whole };
        if (i > 0) {
            share->input.action = BRIDGE_CLANG_CHECK;
            share->input.observer = NULL;
        }
        share->input.llvm = comp->llvm;
        share->input.context = share;
        share->input.read_file = read_known_file;
        share->input.skips_body = skips_body;
    }
    parallel_for(count, comp->threads, run_share, shares);

    bool is_clean = true;
    for (size_t i = 0; i < count; i++)
        is_clean &= shares[i].is_clean;
    return is_clean;
}

/* Returns false if the source must be compiled in the ordinary way. */
static bool compile_in_shares(struct compilation *comp, const struct clang_args *args,
                              const struct bridge_clang_input *whole,
                              struct bridge_clang_output *output)
{
    struct survey survey;
    if (!unused_functions_find(comp, args, &survey) || survey.spare_count == 0)
        return false;
    struct part_list prefixes = name_prefixes(comp, args, &survey);
    unit_cache_fetch(comp, prefixes);
    size_t clean_prefixes = count_clean(prefixes);

    struct share shares[MAX_SHARES] = { 0 };
    struct assignment *assignments = NULL;
    size_t count = share_out(comp, &survey, clean_prefixes, shares, &assignments);
    bool is_clean = run_shares(comp, whole, shares, count, assignments);
    HASH_CLEAR(hh, assignments);
    if (!is_clean)
        return false;

    compilation_note_shortcut(comp, clean_prefixes > 0 ? "known-bodies" : "shared-bodies");
    *output = shares[0].output;
    clang_note_run(comp, output);
    store_as_clean(comp, prefixes, clean_prefixes);
    return true;
}

struct trial {
    const struct bridge_clang_input *whole;
    size_t bytes;
};

static int read_unless_large(void *context, const char *path, struct bridge_file *ret)
{
    struct trial *trial = context;
    if (trial->bytes >= LARGE_BYTES)
        return -ECANCELED;
    int r = trial->whole->read_file(trial->whole->context, path, ret);
    trial->bytes += r == 0 ? ret->size : 0;
    return trial->bytes < LARGE_BYTES ? r : -ECANCELED;
}

/* More warnings than the usual ones, such as -Wunused-function, look at the source as a whole. */
static bool may_gain(const struct compilation *comp)
{
    return compilation_takes_shortcuts(comp) && (comp->threads > 1 || unit_cache_is_on(comp)) &&
           !options_has(&comp->options, "-W");
}

/* A context renames types whose names are taken, so each try needs one of its own. */
int large_source_run(struct compilation *comp, const struct clang_args *args,
                     const struct bridge_clang_input *input, struct bridge_clang_output *output)
{
    if (!may_gain(comp))
        return clang_run(comp, input, output);

    /* A source's size shows only as it is read, so an ordinary compile starts, and may be cut off.
     */
    struct trial trial = { .whole = input };
    struct bridge_clang_input own = *input;
    own.context = &trial;
    own.read_file = read_unless_large;
    size_t log_size = comp->log.size;
    int r = clang_run(comp, &own, output);
    if (trial.bytes < LARGE_BYTES)
        return r;

    buffer_truncate(&comp->log, log_size);
    compilation_renew_context(comp);
    if (compile_in_shares(comp, args, input, output))
        return 0;
    compilation_renew_context(comp);
    own = *input;
    own.llvm = comp->llvm;
    return clang_run(comp, &own, output);
}
