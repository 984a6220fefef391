#include "daemon/compiler/shader/shader_options.h"

#include "proto/text.h"

/* clang-format off */
const struct option_spec shader_options[] = {
    { "-D", OPTION_ARGUMENT, .values = NULL },
    { "-I", OPTION_ARGUMENT, .values = NULL },
    { .name = "-c" }, /* which is all that jitc does */
    { .name = "-g" },
    { .name = "-O" },
    { .name = "-Os" },
    { .name = "-w" },
    { .name = "-Werror" },
    { "-std=", OPTION_JOINED, .values = NULL },
    { "--target-env=", OPTION_JOINED,
      .values = "vulkan|vulkan1.0|vulkan1.1|vulkan1.2|vulkan1.3|opengl|opengl4.5" },
    { "--target-spv=", OPTION_JOINED, .values = "spv1.0|spv1.1|spv1.2|spv1.3|spv1.4|spv1.5|spv1.6" },
    { "-fshader-stage=", OPTION_JOINED, .values = NULL },
    { "-fentry-point=", OPTION_JOINED, .values = NULL },
    { .name = "-fauto-bind-uniforms" },
    { .name = "-fauto-map-locations" },
    { .name = "-fauto-combined-image-sampler" },
    { .name = "-fhlsl-16bit-types" },
    { .name = "-fhlsl-functionality1" },
    { .name = "-fhlsl_functionality1" },
    { .name = "-fhlsl-iomap" },
    { .name = "-fhlsl-offsets" },
    { .name = "-finvert-y" },
    { .name = "-fnan-clamp" },
    { "-fcbuffer-binding-base", OPTION_ARGUMENT, .values = NULL },
    { "-fimage-binding-base", OPTION_ARGUMENT, .values = NULL },
    { "-fsampler-binding-base", OPTION_ARGUMENT, .values = NULL },
    { "-fssbo-binding-base", OPTION_ARGUMENT, .values = NULL },
    { "-ftexture-binding-base", OPTION_ARGUMENT, .values = NULL },
    { "-fuav-binding-base", OPTION_ARGUMENT, .values = NULL },
    { "-fubo-binding-base", OPTION_ARGUMENT, .values = NULL },
    { 0 },
};
/* clang-format on */

static const struct {
    const char *name;
    void (*set)(shaderc_compile_options_t options, bool on);
} switches[] = {
    { "-fauto-bind-uniforms", shaderc_compile_options_set_auto_bind_uniforms },
    { "-fauto-map-locations", shaderc_compile_options_set_auto_map_locations },
    { "-fauto-combined-image-sampler", shaderc_compile_options_set_auto_combined_image_sampler },
    { "-fhlsl-16bit-types", shaderc_compile_options_set_hlsl_16bit_types },
    { "-fhlsl-functionality1", shaderc_compile_options_set_hlsl_functionality1 },
    { "-fhlsl_functionality1", shaderc_compile_options_set_hlsl_functionality1 },
    { "-fhlsl-iomap", shaderc_compile_options_set_hlsl_io_mapping },
    { "-fhlsl-offsets", shaderc_compile_options_set_hlsl_offsets },
    { "-finvert-y", shaderc_compile_options_set_invert_y },
    { "-fnan-clamp", shaderc_compile_options_set_nan_clamp },
};

static const struct {
    const char *name;
    shaderc_uniform_kind kind;
} binding_bases[] = {
    { "-fcbuffer-binding-base", shaderc_uniform_kind_buffer },
    { "-fimage-binding-base", shaderc_uniform_kind_image },
    { "-fsampler-binding-base", shaderc_uniform_kind_sampler },
    { "-fssbo-binding-base", shaderc_uniform_kind_storage_buffer },
    { "-ftexture-binding-base", shaderc_uniform_kind_texture },
    { "-fuav-binding-base", shaderc_uniform_kind_unordered_access_view },
    { "-fubo-binding-base", shaderc_uniform_kind_buffer },
};

static const struct stage {
    const char *extension, *name;
    shaderc_shader_kind forced, unless_pragma;
} stages[] = {
    { "vert", "vertex", shaderc_vertex_shader, shaderc_glsl_default_vertex_shader },
    { "frag", "fragment", shaderc_fragment_shader, shaderc_glsl_default_fragment_shader },
    { "comp", "compute", shaderc_compute_shader, shaderc_glsl_default_compute_shader },
    { "geom", "geometry", shaderc_geometry_shader, shaderc_glsl_default_geometry_shader },
    { "tesc", "tesscontrol", shaderc_tess_control_shader,
      shaderc_glsl_default_tess_control_shader },
    { "tese", "tesseval", shaderc_tess_evaluation_shader,
      shaderc_glsl_default_tess_evaluation_shader },
    { "task", "task", shaderc_task_shader, shaderc_glsl_default_task_shader },
    { "mesh", "mesh", shaderc_mesh_shader, shaderc_glsl_default_mesh_shader },
    { "rgen", "raygen", shaderc_raygen_shader, shaderc_glsl_default_raygen_shader },
    { "rint", "intersect", shaderc_intersection_shader, shaderc_glsl_default_intersection_shader },
    { "rahit", "anyhit", shaderc_anyhit_shader, shaderc_glsl_default_anyhit_shader },
    { "rchit", "closesthit", shaderc_closesthit_shader, shaderc_glsl_default_closesthit_shader },
    { "rmiss", "miss", shaderc_miss_shader, shaderc_glsl_default_miss_shader },
    { "rcall", "callable", shaderc_callable_shader, shaderc_glsl_default_callable_shader },
};

/* blur.comp, blur.comp.glsl or blur.comp.hlsl. */
static const struct stage *stage_in_name(struct job *job)
{
    char *name = arena_strdup(&job->arena, job->request->name), *dot = strrchr(name, '.');
    if (dot && (string_equal(dot, ".glsl") || string_equal(dot, ".hlsl"))) {
        *dot = '\0';
        dot = strrchr(name, '.');
    }
    for (const struct stage *stage = stages; dot && stage < stages + COUNT_OF(stages); stage++)
        if (string_equal(dot + 1, stage->extension))
            return stage;
    return NULL;
}

int shader_options_stage(struct job *job, shaderc_shader_kind *ret_stage)
{
    const char *wanted = options_value(&job->options, "-fshader-stage=");
    if (!wanted) {
        const struct stage *stage = stage_in_name(job);
        *ret_stage = stage ? stage->unless_pragma : shaderc_glsl_infer_from_source;
        return 0;
    }

    for (const struct stage *stage = stages; stage < stages + COUNT_OF(stages); stage++) {
        if (string_equal(wanted, stage->extension) || string_equal(wanted, stage->name)) {
            *ret_stage = stage->forced;
            return 0;
        }
    }
    return job_fail(job, JITC_ERROR_OPTION, "-fshader-stage=%s: there is no such stage", wanted);
}

static void define_macro(shaderc_compile_options_t options, const char *definition)
{
    size_t length = strcspn(definition, "=");
    const char *value = definition[length] ? definition + length + 1 : "";
    shaderc_compile_options_add_macro_definition(options, definition, length, value, strlen(value));
}

static int force_version(struct job *job, shaderc_compile_options_t options, const char *text)
{
    int version;
    shaderc_profile profile;
    if (!shaderc_parse_version_profile(text, &version, &profile))
        return job_fail(job, JITC_ERROR_OPTION, "-std=%s: that is not a version of GLSL", text);
    shaderc_compile_options_set_forced_version_profile(options, version, profile);
    return 0;
}

/* The last digit of "vulkan1.2" or "spv1.5"; 0 for a bare "vulkan". */
static uint32_t minor_version(const char *text)
{
    const char *dot = strchr(text, '.');
    return dot ? (uint32_t)(dot[1] - '0') : 0;
}

static void set_environment(shaderc_compile_options_t options, const char *text)
{
    static const shaderc_env_version vulkan[] = { shaderc_env_version_vulkan_1_0,
                                                  shaderc_env_version_vulkan_1_1,
                                                  shaderc_env_version_vulkan_1_2,
                                                  shaderc_env_version_vulkan_1_3 };
    if (string_after(text, "opengl"))
        shaderc_compile_options_set_target_env(options, shaderc_target_env_opengl,
                                               shaderc_env_version_opengl_4_5);
    else
        shaderc_compile_options_set_target_env(options, shaderc_target_env_vulkan,
                                               vulkan[minor_version(text)]);
}

/* For a native target, -O1 to -O3 are meant for LLVM. */
static shaderc_optimization_level optimization(const char *level, bool for_spirv)
{
    bool on = *level == '\0' || (for_spirv && *level != '0');
    return on ? shaderc_optimization_level_performance : shaderc_optimization_level_zero;
}

static int apply_from_tables(struct job *job, shaderc_compile_options_t options, const char *name,
                             const char *value)
{
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        if (string_equal(name, switches[i].name))
            switches[i].set(options, true);

    for (size_t i = 0; i < COUNT_OF(binding_bases); i++) {
        uint64_t base;
        if (!string_equal(name, binding_bases[i].name))
            continue;
        if (text_parse_count(value, INT32_MAX, &base) < 0)
            return job_fail(job, JITC_ERROR_OPTION, "%s takes a number, not '%s'", name, value);
        shaderc_compile_options_set_binding_base(options, binding_bases[i].kind, (uint32_t)base);
    }
    return 0;
}

static int apply(struct job *job, bool for_spirv, shaderc_compile_options_t options,
                 const struct build_option *option)
{
    const char *name = option->spec->name, *value = option->value;

    if (string_equal(name, "-D"))
        define_macro(options, value);
    else if (string_equal(name, "-g"))
        shaderc_compile_options_set_generate_debug_info(options);
    else if (string_equal(name, "-O"))
        shaderc_compile_options_set_optimization_level(options, optimization(value, for_spirv));
    else if (string_equal(name, "-Os"))
        shaderc_compile_options_set_optimization_level(options, shaderc_optimization_level_size);
    else if (string_equal(name, "-w"))
        shaderc_compile_options_set_suppress_warnings(options);
    else if (string_equal(name, "-Werror"))
        shaderc_compile_options_set_warnings_as_errors(options);
    else if (string_equal(name, "-std="))
        return force_version(job, options, value);
    else if (string_equal(name, "--target-env="))
        set_environment(options, value);
    else if (string_equal(name, "--target-spv="))
        shaderc_compile_options_set_target_spirv(options, shaderc_spirv_version_1_0 |
                                                              minor_version(value) << 8);
    else
        return apply_from_tables(job, options, name, value);
    return 0;
}

int shader_options_apply(struct job *job, bool for_spirv, shaderc_compile_options_t options)
{
    /* glslc's default is the oldest Vulkan. A native target has subgroups, which need the next. */
    set_environment(options, for_spirv ? "vulkan1.0" : "vulkan1.1");

    for (size_t i = 0; i < job->options.count; i++) {
        int r = apply(job, for_spirv, options, &job->options.items[i]);
        if (r < 0)
            return r;
    }
    return 0;
}
