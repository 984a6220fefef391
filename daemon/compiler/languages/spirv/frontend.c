/* SPIR-V as a language, and as a target. */
#include "daemon/compiler/pipeline/frontend.h"
#include "daemon/compiler/languages/spirv/module.h"
#include "daemon/compiler/languages/spirv/spirv.h"
#include "daemon/compiler/pipeline/inventory.h"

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

static int configure(struct compilation *comp, UNUSED struct target *target)
{
    uint32_t output = comp->request->output;

    if (!comp->frontend->compile_to_spirv)
        return compilation_fail(comp, JITC_ERROR_OPTION,
                                "the target spirv takes GLSL, HLSL or SPIR-V");
    if (output != JITC_OUTPUT_BINARY && output != JITC_OUTPUT_ASSEMBLY)
        return compilation_fail(comp, JITC_ERROR_OPTION,
                                "the target spirv gives only a binary or its assembly");
    return 0;
}

static int emit(struct compilation *comp, struct buffer *binary)
{
    int r = comp->frontend->compile_to_spirv(comp, binary);
    return r == 0 && comp->request->output == JITC_OUTPUT_ASSEMBLY
               ? reader_disassemble(comp, binary)
               : r;
}

const struct backend spirv_backend = {
    .name = "spirv",
    .load = load,
    .claims = claims,
    .configure = configure,
    .compile = emit,
};
