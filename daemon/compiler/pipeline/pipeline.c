#include "daemon/compiler/pipeline/pipeline.h"

#include "daemon/compiler/codegen/codegen.h"
#include "daemon/compiler/languages/llvm/object.h"
#include "daemon/compiler/passes/kernels.h"
#include "daemon/compiler/passes/restrict.h"
#include "daemon/compiler/pipeline/files.h"
#include "daemon/compiler/pipeline/registry.h"

static const struct option_spec common_options[] = {
    { "-O", OPTION_JOINED, .values = "0|1|2|3" },
    { 0 },
};

static int parse_options(struct job *job)
{
    const struct option_spec *tables[] = { job->frontend->options, job->frontend->shared_options,
                                           job->backend->options, common_options };
    const char *problem = NULL;
    if (options_parse(job->request->options, tables, COUNT_OF(tables), &job->arena, &job->options,
                      &problem) < 0)
        return job_fail(job, JITC_ERROR_OPTION, "%s", problem);

    const char *level = options_value(&job->options, "-O");
    if (options_has(&job->options, "-cl-opt-disable"))
        level = "0";
    job->target.optimization = string_is_empty(level) ? 3 : (unsigned)(*level - '0');
    job->diagnostics = (struct diagnostics){
        .log = &job->log,
        .hide_warnings = options_has(&job->options, "-w"),
        .warnings_are_errors = options_has(&job->options, "-Werror"),
    };
    for (size_t i = 0; i < job->options.count; i++)
        if (string_equal(job->options.items[i].spec->name, "-W"))
            diagnostics_take_option(&job->diagnostics, job->options.items[i].value);
    return 0;
}

static int configure(struct job *job)
{
    const jitc_request *request = job->request;
    job->frontend = registry_frontend(request->language);
    if (!job->frontend)
        return job_fail(job, JITC_ERROR_OPTION, "unknown language");
    job->backend = registry_backend(request->target);
    if (!job->backend)
        return job_fail(job, JITC_ERROR_OPTION, "unknown target '%s'; `jitcctl targets` lists them",
                        request->target);

    if (strstr(job_source_name(job), TOOLCHAIN_HEADERS "/"))
        return job_fail(job, JITC_ERROR_OPTION,
                        "a source cannot be in " TOOLCHAIN_HEADERS ", which is the compiler's");

    int r = parse_options(job);
    return r < 0 ? r : job->backend->configure(job, &job->target);
}

static int describe(struct job *job)
{
    if (!job->frontend->describe || job->backend->compile)
        return job_fail(job, JITC_ERROR_OPTION, "%s for the target %s cannot be described",
                        language_names[job->request->language], job->request->target);
    return job->frontend->describe(job);
}

/* clang notes where in its own memory each asm statement stood, which is no part of the program. */
static void forget_source_positions(struct job *job, LLVMModuleRef module)
{
    unsigned srcloc = metadata_kind(job->llvm, "srcloc");
    FOR_EACH_FUNCTION (function, module)
        FOR_EACH_BLOCK (block, function)
            FOR_EACH_INSTRUCTION (instruction, block)
                LLVMSetMetadata(instruction, srcloc, NULL);
}

static int lower(struct job *job, LLVMModuleRef module)
{
    const struct backend *backend = job->backend;
    kernels_internalize_rest(job, module);
    int r = backend->prepare ? backend->prepare(job, module) : 0;
    if (r == 0)
        r = builtins_link(job, module);
    if (r == 0)
        restrict_limit(job, module);
    if (r == 0 && backend->lower)
        r = backend->lower(job, module);
    return r == 0 && job->diagnostics.failed ? JITC_ERROR_REJECTED : r;
}

int pipeline_run(struct job *job, struct buffer *binary)
{
    job_renew_context(job);
    int r = configure(job);
    if (r < 0)
        return r;
    uint32_t output = job->request->output;
    if (output == JITC_OUTPUT_DESCRIPTION)
        return describe(job);
    if (job->backend->compile)
        return job->backend->compile(job, binary);

    /* The module goes with the context. */
    LLVMModuleRef module = NULL;
    r = job->frontend->compile(job, &module);
    if (r < 0)
        return r;
    forget_source_positions(job, module);
    kernels_list(job, module);
    if (output == JITC_OUTPUT_IR) {
        module_print(module, binary);
        return 0;
    }
    if (object_is_wanted(job)) {
        object_write(job, module, binary);
        return 0;
    }

    r = lower(job, module);
    if (r == 0)
        r = codegen_run(job, module, binary);
    if (r == 0 && output == JITC_OUTPUT_BINARY && job->backend->reflect)
        r = job->backend->reflect(job, buffer_span(binary));
    return r;
}

void pipeline_clean_up(struct job *job)
{
    LLVMContextDisposep(&job->llvm);
    lookups_free(job->lookups);
    buffer_free(&job->log);
    arena_free(&job->arena);
}
