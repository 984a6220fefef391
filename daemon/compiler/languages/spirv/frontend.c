/* SPIR-V as a language, and as a target. */
#include "daemon/compiler/pipeline/frontend.h"
#include "daemon/compiler/languages/spirv/module.h"
#include "daemon/compiler/languages/spirv/spirv.h"
#include "daemon/compiler/pipeline/inventory.h"

static struct span source_of(const struct job *job)
{
    return span_of(job->request->source, job->request->source_size);
}

static int compile(struct job *job, LLVMModuleRef *ret_module)
{
    return spirv_to_llvm(job, source_of(job), ret_module);
}

static int compile_to_spirv(struct job *job, struct buffer *spirv)
{
    if (options_has(&job->options, "-O") && job->target.optimization > 0)
        return job_fail(job, JITC_ERROR_OPTION,
                        "-O%u: SPIR-V is not optimized for the target spirv",
                        job->target.optimization);
    return spirv_to_spirv(job, source_of(job), true, spirv);
}

static const struct option_spec options[] = {
    { .name = "-w" },
    { .name = "-Werror" },
    { 0 },
};

const struct frontend spirv_frontend = {
    .options = options,
    .compile = compile,
    .compile_to_spirv = compile_to_spirv,
};

static void load(struct inventory *inventory)
{
    inventory->backend->description =
        arena_printf(&inventory->arena, "shaderc for GLSL and HLSL; SPIRV-Tools %s validates",
                     reader_tools_version());
    inventory_add_target(inventory, "spirv", "", 0);
}

static bool claims(const char *target)
{
    return string_equal(target, "spirv");
}

static int configure(struct job *job, UNUSED struct target *target)
{
    uint32_t output = job->request->output;

    if (!job->frontend->compile_to_spirv)
        return job_fail(job, JITC_ERROR_OPTION, "the target spirv takes GLSL, HLSL or SPIR-V");
    if (output != JITC_OUTPUT_BINARY && output != JITC_OUTPUT_ASSEMBLY)
        return job_fail(job, JITC_ERROR_OPTION,
                        "the target spirv gives only a binary or its assembly");
    return 0;
}

static int emit(struct job *job, struct buffer *binary)
{
    int r = job->frontend->compile_to_spirv(job, binary);
    return r == 0 && job->request->output == JITC_OUTPUT_ASSEMBLY ? reader_disassemble(job, binary)
                                                                  : r;
}

const struct backend spirv_backend = {
    .name = "spirv",
    .load = load,
    .claims = claims,
    .configure = configure,
    .compile = emit,
};
