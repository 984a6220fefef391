#include "daemon/compiler/pipeline/pipeline.h"

#include "daemon/compiler/codegen/codegen.h"
#include "daemon/compiler/ir/edit.h"
#include "daemon/compiler/languages/llvm/object.h"
#include "daemon/compiler/passes/kernels.h"
#include "daemon/compiler/passes/restrict.h"
#include "daemon/compiler/pipeline/files.h"
#include "daemon/compiler/pipeline/registry.h"

static const struct option_spec common_options[] = {
    { "-O", OPTION_JOINED, .values = "0|1|2|3" },
    { 0 },
};

static int parse_options(struct compilation *comp)
{
    const struct option_spec *tables[] = { comp->frontend->options, comp->frontend->shared_options,
                                           comp->backend->options, common_options };
    const char *problem = NULL;
    if (options_parse(comp->request->options, tables, COUNT_OF(tables), &comp->arena,
                      &comp->options, &problem) < 0)
        return compilation_fail(comp, JITC_ERROR_OPTION, "%s", problem);

    const char *level = options_value(&comp->options, "-O");
    if (options_has(&comp->options, "-cl-opt-disable"))
        level = "0";
    comp->target.optimization = string_is_empty(level) ? 3 : (unsigned)(*level - '0');
    comp->diagnostics = (struct diagnostics){
        .log = &comp->log,
        .hide_warnings = options_has(&comp->options, "-w"),
        .warnings_are_errors = options_has(&comp->options, "-Werror"),
    };
    for (size_t i = 0; i < comp->options.count; i++)
        if (string_equal(comp->options.items[i].spec->name, "-W"))
            diagnostics_take_option(&comp->diagnostics, comp->options.items[i].value);
    return 0;
}

static int configure(struct compilation *comp)
{
    const jitc_request *request = comp->request;
    comp->frontend = registry_frontend(request->language);
    if (!comp->frontend)
        return compilation_fail(comp, JITC_ERROR_OPTION, "unknown language");
    comp->backend = registry_backend(request->target);
    if (!comp->backend)
        return compilation_fail(comp, JITC_ERROR_OPTION,
                                "unknown target '%s'; `jitcctl targets` lists them",
                                request->target);

    comp->identity = registry_identity(comp->backend);

    if (strstr(compilation_source_name(comp), TOOLCHAIN_HEADERS "/"))
        return compilation_fail(comp, JITC_ERROR_OPTION,
                                "a source cannot be in " TOOLCHAIN_HEADERS
                                ", which is the compiler's");

    int r = parse_options(comp);
    return r < 0 ? r : comp->backend->configure(comp, &comp->target);
}

static int describe(struct compilation *comp)
{
    if (!comp->frontend->describe || comp->backend->compile)
        return compilation_fail(comp, JITC_ERROR_OPTION, "%s for the target %s cannot be described",
                                language_names[comp->request->language], comp->request->target);
    return comp->frontend->describe(comp);
}

/* clang notes where in its own memory each asm statement stood, which is no part of the program. */
static void forget_source_positions(struct compilation *comp, LLVMModuleRef module)
{
    unsigned srcloc = metadata_kind(comp->llvm, "srcloc");
    FOR_EACH_FUNCTION (function, module)
        FOR_EACH_INSTRUCTION_OF (instruction, function)
            LLVMSetMetadata(instruction, srcloc, NULL);
}

static int lower(struct compilation *comp, LLVMModuleRef module)
{
    const struct backend *backend = comp->backend;
    kernels_internalize_rest(comp, module);
    int r = backend->prepare ? backend->prepare(comp, module) : 0;
    if (r == 0)
        r = builtins_link(comp, module);
    if (r == 0)
        restrict_limit(comp, module);
    if (r == 0 && backend->lower)
        r = backend->lower(comp, module);
    return r == 0 && comp->diagnostics.failed ? JITC_ERROR_REJECTED : r;
}

int pipeline_run(struct compilation *comp, struct buffer *binary)
{
    compilation_renew_context(comp);
    int r = configure(comp);
    if (r < 0)
        return r;
    uint32_t output = comp->request->output;
    if (output == JITC_OUTPUT_DESCRIPTION)
        return describe(comp);
    if (comp->backend->compile)
        return comp->backend->compile(comp, binary);

    /* The module is freed with the context. */
    LLVMModuleRef module = NULL;
    r = comp->frontend->compile(comp, &module);
    if (r < 0)
        return r;
    forget_source_positions(comp, module);
    kernels_list(comp, module);
    if (output == JITC_OUTPUT_IR) {
        module_print(module, binary);
        return 0;
    }
    if (object_is_wanted(comp)) {
        object_write(comp, module, binary);
        return 0;
    }

    r = lower(comp, module);
    if (r == 0)
        r = codegen_run(comp, module, binary);
    if (r == 0 && output == JITC_OUTPUT_BINARY && comp->backend->reflect)
        r = comp->backend->reflect(comp, buffer_span(binary));
    return r;
}

void pipeline_clean_up(struct compilation *comp)
{
    LLVMContextDisposep(&comp->llvm);
    files_free(comp->files);
    buffer_free(&comp->log);
    buffer_free(&comp->shortcuts);
    arena_free(&comp->arena);
}
