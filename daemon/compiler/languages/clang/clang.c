#include "daemon/compiler/languages/clang/clang.h"

#include "daemon/compiler/passes/assumptions.h"

const struct option_spec clang_options[] = {
    { "-D", OPTION_ARGUMENT, .for_clang = true },
    { "-U", OPTION_ARGUMENT, .for_clang = true },
    { "-I", OPTION_ARGUMENT, .for_clang = true },
    { "-isystem", OPTION_ARGUMENT, .for_clang = true },
    { "-include", OPTION_ARGUMENT, .for_clang = true },
    { "-w", OPTION_FLAG, .for_clang = true },
    { "-Werror", OPTION_FLAG, .for_clang = true },
    { "-W", OPTION_JOINED, .for_clang = true },
    { "-g", OPTION_FLAG, .for_clang = false },
    { 0 },
};

void clang_args_add(struct compilation *comp, struct clang_args *args, const char *const *more)
{
    for (; more && *more; more++)
        args->items = compilation_extend_list(comp, args->items, args->count++, *more);
}

static void add_features(struct compilation *comp, struct clang_args *args, const char *features)
{
    char *rest = arena_strdup(&comp->arena, features);
    for (const char *feature = NULL; (feature = strsep(&rest, ","));)
        if (*feature)
            CLANG_ARGS_ADD(comp, args, "-target-feature", feature);
}

void clang_args_add_target(struct compilation *comp, struct clang_args *args)
{
    const struct target *target = &comp->target;
    CLANG_ARGS_ADD(comp, args, "-triple", target->source.triple,
                   arena_printf(&comp->arena, "-O%u", target->optimization));
    if (!string_is_empty(target->source.cpu))
        CLANG_ARGS_ADD(comp, args, "-target-cpu", target->source.cpu);
    if (target->source.features)
        add_features(comp, args, target->source.features);

    /* clang's driver would pass these. */
    CLANG_ARGS_ADD(comp, args, "-mframe-pointer=none", "-fno-rounding-math", "-fgnuc-version=4.2.1",
                   "-fno-threadsafe-statics", "-Werror=atomic-alignment", "-ferror-limit", "19");
    /* The optimizer comes later, and nothing of this machine may show in the result. */
    CLANG_ARGS_ADD(comp, args, "-disable-llvm-passes", "-disable-llvm-verifier",
                   "-fdebug-compilation-dir=.", "-nostdsysteminc", "-nobuiltininc",
                   "-internal-isystem", (TOOLCHAIN_HEADERS "/include"));
    CLANG_ARGS_ADD(comp, args, ASSUMPTIONS_CLANG_ARGS);
    /* AMD's quick atomics on floats do nothing to memory that is shared with the host. */
    if (!options_has(&comp->options, "-munsafe-fp-atomics"))
        CLANG_ARGS_ADD(comp, args, "-fatomic-fine-grained-memory");
    clang_args_add(comp, args, target->clang_args);
}

void clang_args_add_options(struct compilation *comp, struct clang_args *args)
{
    CLANG_ARGS_ADD(comp, args, "-Werror=unknown-warning-option");
    if (comp->request->header_count > 0)
        CLANG_ARGS_ADD(comp, args, "-I", REQUEST_HEADERS);
    if (options_has(&comp->options, "-g"))
        CLANG_ARGS_ADD(comp, args, "-debug-info-kind=constructor", "-dwarf-version=5",
                       "-main-file-name", basename(compilation_source_name(comp)));

    for (size_t i = 0; i < comp->options.count; i++) {
        const struct build_option *option = &comp->options.items[i];
        if (!option->spec->for_clang)
            continue;
        const char *frame_limit = string_after(option->value, "frame-larger-than=");
        if (frame_limit && string_equal(option->spec->name, "-W"))
            CLANG_ARGS_ADD(comp, args,
                           arena_printf(&comp->arena, "-fwarn-stack-size=%s", frame_limit));
        else if (option->spec->form == OPTION_ARGUMENT)
            CLANG_ARGS_ADD(comp, args, option->spec->name, option->value);
        else
            CLANG_ARGS_ADD(comp, args,
                           arena_printf(&comp->arena, "%s%s", option->spec->name, option->value));
    }
}

const char *clang_source_path(struct compilation *comp)
{
    const char *name = compilation_source_name(comp);
    return *name == '-' || *name == '@' ? arena_printf(&comp->arena, "./%s", name) : name;
}

int clang_give_file(int status, const struct source_file *file, struct bridge_file *ret)
{
    if (status == 0)
        *ret = (struct bridge_file){ file->contents.data, file->contents.size, file->identity };
    return status;
}

static int read_file(void *comp, const char *path, struct bridge_file *ret)
{
    const struct source_file *file = NULL;
    int r = files_find(comp, path, &file);
    return clang_give_file(r, file, ret);
}

struct bridge_clang_input clang_input(struct compilation *comp, enum bridge_clang_action action,
                                      const struct clang_args *args, const char *path)
{
    const char **all = ARENA_NEW(&comp->arena, const char *, args->count + 1);
    memcpy(all, args->items, args->count * sizeof(*all));
    all[args->count] = path;
    return (struct bridge_clang_input){
        .action = action,
        /* In registers, a union travels as the LLVM type of one member, and what the others keep in
         * that one's padding is lost. */
        .changes = args->changes | BRIDGE_PASS_UNIONS_IN_MEMORY,
        .args = all,
        .n_args = args->count + 1,
        .llvm = comp->llvm,
        .read_file = read_file,
        .context = comp,
        .inspect = args->inspect,
    };
}

void clang_note_run(struct compilation *comp, const struct bridge_clang_output *output)
{
    comp->uncacheable |= output->read_clock;
    if (output->read_path)
        files_note_use_of_path(comp);
    comp->clang_errors = output->errors;
}

int clang_run(struct compilation *comp, const struct bridge_clang_input *input,
              struct bridge_clang_output *output)
{
    bool done = bridge_clang(input, output);
    CLEANUP(LLVMDisposeMemoryBufferp) LLVMMemoryBufferRef log = MOVE(output->log);
    const char *text = LLVMGetBufferStart(log);
    clang_note_run(comp, output);
    if (output->bad_arguments || output->errors.kinds & BRIDGE_ERROR_UNKNOWN_WARNING) {
        text = string_after(text, "error: ") ?: text;
        return compilation_fail(comp, JITC_ERROR_OPTION, "%.*s", (int)strcspn(text, "\n"), text);
    }
    buffer_add(&comp->log, text, LLVMGetBufferSize(log));
    return done ? 0 : JITC_ERROR_REJECTED;
}

bool clang_runs_quietly(const struct bridge_clang_input *input, struct bridge_clang_output *output)
{
    bool done = bridge_clang(input, output);
    CLEANUP(LLVMDisposeMemoryBufferp) LLVMMemoryBufferRef log = MOVE(output->log);
    return done && LLVMGetBufferSize(log) == 0;
}
