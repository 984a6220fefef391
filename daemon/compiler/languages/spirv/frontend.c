/* SPIR-V as a language. */
#include "daemon/compiler/pipeline/frontend.h"
#include "daemon/compiler/languages/spirv/spirv.h"

static struct span source_of(const struct compilation *comp)
{
    return span_of(comp->request->source, comp->request->source_size);
}

static int compile(struct compilation *comp, LLVMModuleRef *ret_module)
{
    return spirv_to_llvm(comp, source_of(comp), SPIRV_FROM_CLIENT, ret_module);
}

static int compile_to_spirv(struct compilation *comp, struct buffer *spirv)
{
    if (options_has(&comp->options, "-O") && comp->target.optimization > 0)
        return compilation_fail(comp, JITC_ERROR_OPTION,
                                "-O%u: SPIR-V is not optimized for the target spirv",
                                comp->target.optimization);
    return spirv_to_spirv(comp, source_of(comp), SPIRV_FROM_CLIENT, spirv);
}

static const struct option_spec options[] = {
    { .name = "-w" },
    { .name = "-Werror" },
    { 0 },
};

const struct frontend spirv_frontend = {
    .calls = LIBRARY_OPENCL,
    .options = options,
    .compile = compile,
    .compile_to_spirv = compile_to_spirv,
};
