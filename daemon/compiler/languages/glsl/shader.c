/* GLSL and HLSL: shaderc makes SPIR-V of them, with includes looked up as for any language. */
#include "daemon/compiler/languages/glsl/shader_options.h"
#include "daemon/compiler/languages/spirv/spirv.h"
#include "daemon/compiler/pipeline/files.h"
#include "daemon/compiler/pipeline/frontend.h"
#include "proto/base/text.h"

#define MAX_INCLUDE_DEPTH 200

DEFINE_CLEANUP(shaderc_compile_options_t, shaderc_compile_options_release)
DEFINE_CLEANUP(shaderc_compilation_result_t, shaderc_result_release)

/* glslang keeps its tables of builtins while a compiler lives, and glslc spends most time on them.
 */
static shaderc_compiler_t warm_compiler(void)
{
    static shaderc_compiler_t compiler;
    if (!compiler)
        compiler = shaderc_compiler_initialize();
    return compiler;
}

/* A result with no name is a failure, and holds the message. */
static shaderc_include_result *resolve_include(void *data, const char *name, int type,
                                               const char *includer, size_t depth)
{
    struct compilation *comp = data;
    shaderc_include_result *result = ARENA_NEW(&comp->arena, shaderc_include_result, 1);
    const struct source_file *file = NULL;
    int r = depth > MAX_INCLUDE_DEPTH
                ? 0
                : files_find_include(
                      comp, name, type == shaderc_include_type_relative ? includer : NULL, &file);

    struct span contents =
        file ? text_without_bom(file->contents)
             : span_of_string(r < 0 ? strerror(-r) : "includes are nested too deeply");
    result->source_name = file ? file->path : "";
    result->source_name_length = strlen(result->source_name);
    result->content = contents.data;
    result->content_length = contents.size;
    return result;
}

static void release_include(UNUSED void *data, UNUSED shaderc_include_result *result)
{
}

static int report(struct compilation *comp, shaderc_compilation_result_t result)
{
    shaderc_compilation_status status = shaderc_result_get_compilation_status(result);

    if (status == shaderc_compilation_status_invalid_stage &&
        !*shaderc_result_get_error_message(result))
        return compilation_fail(
            comp, JITC_ERROR_OPTION,
            "the shader's stage is not known: give -fshader-stage=STAGE, or a name "
            "such as blur.comp");
    buffer_add_string(&comp->log, shaderc_result_get_error_message(result));
    return status == shaderc_compilation_status_success ? 0 : JITC_ERROR_REJECTED;
}

static int run_shaderc(struct compilation *comp, bool for_spirv, struct span *ret_spirv)
{
    CLEANUP(shaderc_compile_options_releasep)
    shaderc_compile_options_t options = shaderc_compile_options_initialize();
    shaderc_shader_kind stage;
    int r = shader_options_stage(comp, &stage) ?: shader_options_apply(comp, for_spirv, options);
    if (r < 0)
        return r;

    shaderc_compile_options_set_include_callbacks(options, resolve_include, release_include, comp);

    struct span text = text_without_bom(compilation_source_text(comp));
    CLEANUP(shaderc_result_releasep)
    shaderc_compilation_result_t result = shaderc_compile_into_spv(
        warm_compiler(), text.size ? text.data : "", text.size, stage,
        compilation_source_name(comp), options_value(&comp->options, "-fentry-point=") ?: "main",
        options);
    r = report(comp, result);
    if (r < 0)
        return r;

    size_t size = shaderc_result_get_length(result);
    *ret_spirv = span_of(arena_copy(&comp->arena, shaderc_result_get_bytes(result), size), size);
    return 0;
}

static enum spirv_origin origin(const struct compilation *comp)
{
    return shader_options_say_hlsl(comp) ? SPIRV_FROM_HLSL : SPIRV_FROM_GLSL;
}

static int compile(struct compilation *comp, LLVMModuleRef *ret_module)
{
    struct span spirv = { 0 };
    return run_shaderc(comp, false, &spirv) ?: spirv_to_llvm(comp, spirv, origin(comp), ret_module);
}

static int compile_to_spirv(struct compilation *comp, struct buffer *out)
{
    struct span spirv = { 0 };
    return run_shaderc(comp, true, &spirv) ?: spirv_to_spirv(comp, spirv, origin(comp), out);
}

const struct frontend glsl_frontend = {
    .calls = LIBRARY_OPENCL,
    .options = shader_options,
    .compile = compile,
    .compile_to_spirv = compile_to_spirv,
};

const struct frontend hlsl_frontend = {
    .calls = LIBRARY_OPENCL,
    .options = shader_options,
    .compile = compile,
    .compile_to_spirv = compile_to_spirv,
};
