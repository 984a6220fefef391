#include "daemon/compiler/languages/clang/clang.h"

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

void clang_args_add(struct job *job, struct clang_args *args, const char *const *more)
{
    for (; more && *more; more++)
        args->items = job_extend_list(job, args->items, args->count++, *more);
}

static void add_features(struct job *job, struct clang_args *args, const char *features)
{
    char *rest = arena_strdup(&job->arena, features);
    for (const char *feature = NULL; (feature = strsep(&rest, ","));)
        if (*feature)
            CLANG_ARGS_ADD(job, args, "-target-feature", feature);
}

void clang_args_add_target(struct job *job, struct clang_args *args)
{
    const struct target *target = &job->target;
    CLANG_ARGS_ADD(job, args, "-triple", target->source.triple,
                   arena_printf(&job->arena, "-O%u", target->optimization));
    if (!string_is_empty(target->source.cpu))
        CLANG_ARGS_ADD(job, args, "-target-cpu", target->source.cpu);
    if (target->source.features)
        add_features(job, args, target->source.features);

    /* As clang's driver has them. */
    CLANG_ARGS_ADD(job, args, "-mframe-pointer=none", "-fno-rounding-math", "-fgnuc-version=4.2.1",
                   "-fno-threadsafe-statics", "-Werror=atomic-alignment", "-ferror-limit", "19");
    /* The optimizer comes later, and nothing of this machine may show in the result. */
    CLANG_ARGS_ADD(job, args, "-disable-llvm-passes", "-disable-llvm-verifier",
                   "-fdebug-compilation-dir=.", "-nostdsysteminc", "-nobuiltininc",
                   "-internal-isystem", (TOOLCHAIN_HEADERS "/include"));
    clang_args_add(job, args, target->clang_args);
}

void clang_args_add_options(struct job *job, struct clang_args *args)
{
    args->first_option = args->count;
    CLANG_ARGS_ADD(job, args, "-Werror=unknown-warning-option");
    if (job->request->header_count > 0)
        CLANG_ARGS_ADD(job, args, "-I", REQUEST_HEADERS);
    if (options_has(&job->options, "-g"))
        CLANG_ARGS_ADD(job, args, "-debug-info-kind=constructor", "-dwarf-version=5",
                       "-main-file-name", basename(job_source_name(job)));

    for (size_t i = 0; i < job->options.count; i++) {
        const struct build_option *option = &job->options.items[i];
        if (!option->spec->for_clang)
            continue;
        const char *frame_limit = string_after(option->value, "frame-larger-than=");
        if (frame_limit && string_equal(option->spec->name, "-W"))
            CLANG_ARGS_ADD(job, args,
                           arena_printf(&job->arena, "-fwarn-stack-size=%s", frame_limit));
        else if (option->spec->form == OPTION_ARGUMENT)
            CLANG_ARGS_ADD(job, args, option->spec->name, option->value);
        else
            CLANG_ARGS_ADD(job, args,
                           arena_printf(&job->arena, "%s%s", option->spec->name, option->value));
    }
}

const char *clang_source_path(struct job *job)
{
    const char *name = job_source_name(job);
    return *name == '-' || *name == '@' ? arena_printf(&job->arena, "./%s", name) : name;
}

int clang_give_file(int status, const struct source_file *file, struct bridge_file *ret)
{
    if (status == 0)
        *ret = (struct bridge_file){ file->contents.data, file->contents.size, file->identity };
    return status;
}

static int read_file(void *job, const char *path, struct bridge_file *ret)
{
    const struct source_file *file = NULL;
    int r = lookup_file(job, path, &file);
    return clang_give_file(r, file, ret);
}

struct bridge_clang_input clang_input(struct job *job, enum bridge_clang_action action,
                                      const struct clang_args *args, const char *path)
{
    const char **all = ARENA_NEW(&job->arena, const char *, args->count + 1);
    memcpy(all, args->items, args->count * sizeof(*all));
    all[args->count] = path;
    return (struct bridge_clang_input){
        .action = action,
        .args = all,
        .n_args = args->count + 1,
        .llvm = job->llvm,
        .read_file = read_file,
        .context = job,
        .inspect = args->inspect,
    };
}

int clang_conclude(struct job *job, bool done, struct bridge_clang_output *output)
{
    CLEANUP(LLVMDisposeMemoryBufferp) LLVMMemoryBufferRef log = MOVE(output->log);
    const char *text = LLVMGetBufferStart(log);
    job->uncacheable |= output->read_clock;
    if (output->bad_arguments || string_after(text, "error: unknown warning option")) {
        text = string_after(text, "error: ") ?: text;
        return job_fail(job, JITC_ERROR_OPTION, "%.*s", (int)strcspn(text, "\n"), text);
    }
    buffer_add(&job->log, text, LLVMGetBufferSize(log));
    return done ? 0 : JITC_ERROR_REJECTED;
}

int clang_run(struct job *job, const struct bridge_clang_input *input,
              struct bridge_clang_output *output)
{
    return clang_conclude(job, bridge_clang(input, output), output);
}

bool clang_runs_quietly(const struct bridge_clang_input *input, struct bridge_clang_output *output)
{
    bool done = bridge_clang(input, output);
    CLEANUP(LLVMDisposeMemoryBufferp) LLVMMemoryBufferRef log = MOVE(output->log);
    return done && LLVMGetBufferSize(log) == 0;
}

int clang_compile(struct job *job, const struct clang_args *args, LLVMModuleRef *ret_module)
{
    struct bridge_clang_output output;
    struct bridge_clang_input input =
        clang_input(job, BRIDGE_CLANG_MODULE, args, clang_source_path(job));
    int r = clang_run(job, &input, &output);
    if (r == 0)
        *ret_module = output.module;
    return r;
}
