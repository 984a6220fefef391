/* SPIR-V as a target, which the front ends for shaders reach without LLVM. */
#include "daemon/compiler/languages/spirv/spirv.h"
#include "daemon/compiler/pipeline/frontend.h"
#include "daemon/compiler/pipeline/inventory.h"

static void load(struct inventory *inventory)
{
    inventory->backend->description =
        arena_printf(&inventory->arena, "shaderc for GLSL and HLSL; SPIRV-Tools %s validates",
                     spirv_tools_version());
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
    return r == 0 && comp->request->output == JITC_OUTPUT_ASSEMBLY ? spirv_disassemble(comp, binary)
                                                                   : r;
}

const struct backend spirv_backend = {
    .name = "spirv",
    .load = load,
    .claims = claims,
    .configure = configure,
    .compile = emit,
};
