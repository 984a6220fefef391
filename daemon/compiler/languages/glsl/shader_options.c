#include "daemon/compiler/languages/glsl/shader_options.h"

#include "daemon/compiler/languages/glsl/shader_limits.h"
#include "daemon/compiler/languages/spirv/spirv.h"
#include "proto/base/text.h"

/* This name matches any word that no other does, since some options take several words. */
#define OTHER_WORD ""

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
    { "-x", OPTION_ARGUMENT, .values = "glsl|hlsl" },
    { "-std=", OPTION_JOINED, .values = NULL },
    { "--target-env=", OPTION_JOINED,
      .values = "vulkan|vulkan1.0|vulkan1.1|vulkan1.2|vulkan1.3|vulkan1.4|opengl|opengl4.5" },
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
    { "-fresource-set-binding", OPTION_ARGUMENT, .values = NULL },
    { "-flimit=", OPTION_JOINED, .values = NULL },
    { "-flimit-file", OPTION_ARGUMENT, .values = NULL },
    { OTHER_WORD, OPTION_JOINED, .values = NULL },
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

/* A cursor spans the options that are still to be applied. */
struct cursor {
    const struct build_option *next, *end;
};

static const struct stage *stage_named(const char *name)
{
    for (const struct stage *stage = stages; stage < stages + COUNT_OF(stages); stage++)
        if (string_equal(name, stage->extension) || string_equal(name, stage->name))
            return stage;
    return NULL;
}

/* Finds the stage in a name such as blur.comp, blur.comp.glsl or blur.comp.hlsl. */
static const struct stage *stage_in_name(struct compilation *comp)
{
    char *name = arena_strdup(&comp->arena, comp->request->name), *dot = strrchr(name, '.');
    if (dot && (strcasecmp(dot, ".glsl") == 0 || strcasecmp(dot, ".hlsl") == 0)) {
        *dot = '\0';
        dot = strrchr(name, '.');
    }
    for (const struct stage *stage = stages; dot && stage < stages + COUNT_OF(stages); stage++)
        if (strcasecmp(dot + 1, stage->extension) == 0)
            return stage;
    return NULL;
}

int shader_options_stage(struct compilation *comp, shaderc_shader_kind *ret_stage)
{
    const char *wanted = options_value(&comp->options, "-fshader-stage=");
    if (!wanted) {
        const struct stage *stage = stage_in_name(comp);
        *ret_stage = stage ? stage->unless_pragma : shaderc_glsl_infer_from_source;
        return 0;
    }

    const struct stage *stage = stage_named(wanted);
    if (!stage)
        return compilation_fail(comp, JITC_ERROR_OPTION,
                                "-fshader-stage=%s: there is no such stage", wanted);
    *ret_stage = stage->forced;
    return 0;
}

static void define_macro(shaderc_compile_options_t options, const char *definition)
{
    size_t length = strcspn(definition, "=");
    const char *value = definition[length] ? definition + length + 1 : "";
    shaderc_compile_options_add_macro_definition(options, definition, length, value, strlen(value));
}

static int force_version(struct compilation *comp, shaderc_compile_options_t options,
                         const char *text)
{
    int version;
    shaderc_profile profile;
    if (!shaderc_parse_version_profile(text, &version, &profile))
        return compilation_fail(comp, JITC_ERROR_OPTION, "-std=%s: that is not a version of GLSL",
                                text);
    shaderc_compile_options_set_forced_version_profile(options, version, profile);
    return 0;
}

/* Returns the last digit of "vulkan1.2" or "spv1.5", or 0 for a bare "vulkan". */
static uint32_t minor_version(const char *text)
{
    const char *dot = strchr(text, '.');
    return dot ? (uint32_t)(dot[1] - '0') : 0;
}

static void set_environment(shaderc_compile_options_t options, const char *text)
{
    if (string_after(text, "opengl"))
        shaderc_compile_options_set_target_env(options, shaderc_target_env_opengl,
                                               shaderc_env_version_opengl_4_5);
    else
        shaderc_compile_options_set_target_env(options, shaderc_target_env_vulkan,
                                               shaderc_env_version_vulkan_1_0 | minor_version(text)
                                                                                    << 12);
}

static int choose_environment(struct compilation *comp, shaderc_compile_options_t options,
                              const char *text)
{
    if (string_after(text, "vulkan1.") && !spirv_tools_know_environment(text))
        return compilation_fail(comp, JITC_ERROR_OPTION,
                                "--target-env=%s: jitc was built with a shaderc that is too old "
                                "for it (SPIRV-Tools %s)",
                                text, spirv_tools_version());
    set_environment(options, text);
    return 0;
}

/* For a native target, -O1 to -O3 are meant for LLVM. */
static shaderc_optimization_level optimization(const char *level, bool for_spirv)
{
    bool on = *level == '\0' || (for_spirv && *level != '0');
    return on ? shaderc_optimization_level_performance : shaderc_optimization_level_zero;
}

/* Returns the next word, or "" if an option or nothing comes next. */
static const char *take_word(struct cursor *cursor)
{
    const struct build_option *next = cursor->next;
    if (next == cursor->end || !string_equal(next->spec->name, OTHER_WORD) || *next->value == '-')
        return "";
    cursor->next++;
    return next->value;
}

/* If *word is a stage, returns it and moves on to the next word. shaderc keeps bindings apart only
 * for the stages that OpenGL has. */
static const struct stage *take_stage(struct cursor *cursor, const char **word)
{
    const struct stage *stage = stage_named(*word);
    if (!stage || stage->forced > shaderc_tess_evaluation_shader)
        return NULL;
    *word = take_word(cursor);
    return stage;
}

/* The option's words are [STAGE] BASE. */
static int set_binding_base(struct compilation *comp, shaderc_compile_options_t options,
                            shaderc_uniform_kind kind, const struct build_option *option,
                            struct cursor *cursor)
{
    const char *word = option->value;
    const struct stage *stage = take_stage(cursor, &word);
    uint64_t base;
    if (text_parse_count(word, INT32_MAX, &base) < 0)
        return compilation_fail(comp, JITC_ERROR_OPTION,
                                "%s takes [vert|tesc|tese|geom|frag|comp] NUMBER, not '%.200s'",
                                option->spec->name, word);

    if (stage)
        shaderc_compile_options_set_binding_base_for_stage(options, stage->forced, kind,
                                                           (uint32_t)base);
    else
        shaderc_compile_options_set_binding_base(options, kind, (uint32_t)base);
    return 0;
}

static bool is_number(const char *text)
{
    uint64_t number;
    return text_parse_count(text, INT32_MAX, &number) == 0;
}

/* The option's words are [STAGE] REGISTER SET BINDING [REGISTER SET BINDING]... */
static int bind_registers(struct compilation *comp, shaderc_compile_options_t options,
                          const char *name, struct cursor *cursor)
{
    const struct stage *stage = take_stage(cursor, &name);
    do {
        const char *set = take_word(cursor);
        const char *binding = take_word(cursor);
        if (*name == '-' || !is_number(set) || !is_number(binding))
            return compilation_fail(comp, JITC_ERROR_OPTION,
                                    "-fresource-set-binding takes a register and two numbers, not "
                                    "'%.200s %.200s %.200s'",
                                    name, set, binding);

        if (stage)
            shaderc_compile_options_set_hlsl_register_set_and_binding_for_stage(
                options, stage->forced, name, set, binding);
        else
            shaderc_compile_options_set_hlsl_register_set_and_binding(options, name, set, binding);
        name = take_word(cursor);
    } while (*name);
    return 0;
}

static int apply_from_tables(struct compilation *comp, shaderc_compile_options_t options,
                             const struct build_option *option, struct cursor *cursor)
{
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        if (string_equal(option->spec->name, switches[i].name))
            switches[i].set(options, true);

    for (size_t i = 0; i < COUNT_OF(binding_bases); i++)
        if (string_equal(option->spec->name, binding_bases[i].name))
            return set_binding_base(comp, options, binding_bases[i].kind, option, cursor);
    return 0;
}

static int apply_next(struct compilation *comp, bool for_spirv, shaderc_compile_options_t options,
                      struct cursor *cursor)
{
    const struct build_option *option = cursor->next++;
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
        return force_version(comp, options, value);
    else if (string_equal(name, "--target-env="))
        return choose_environment(comp, options, value);
    else if (string_equal(name, "--target-spv="))
        shaderc_compile_options_set_target_spirv(options, shaderc_spirv_version_1_0 |
                                                              minor_version(value) << 8);
    else if (string_equal(name, "-fresource-set-binding"))
        return bind_registers(comp, options, value, cursor);
    else if (string_equal(name, "-flimit="))
        return shader_limits_set(comp, options, value);
    else if (string_equal(name, "-flimit-file"))
        return shader_limits_read(comp, options, value);
    else if (string_equal(name, OTHER_WORD))
        return compilation_fail(comp, JITC_ERROR_OPTION, "unknown option '%.200s'", value);
    else
        return apply_from_tables(comp, options, option, cursor);
    return 0;
}

bool shader_options_say_hlsl(const struct compilation *comp)
{
    const char *language = options_value(&comp->options, "-x");
    return language ? string_equal(language, "hlsl")
                    : comp->request->language == JITC_LANGUAGE_HLSL;
}

int shader_options_apply(struct compilation *comp, bool for_spirv,
                         shaderc_compile_options_t options)
{
    /* glslc's default is the oldest Vulkan. Native code has subgroups, which need Vulkan 1.1. */
    set_environment(options, for_spirv ? "vulkan1.0" : "vulkan1.1");
    if (shader_options_say_hlsl(comp)) {
        shaderc_compile_options_set_source_language(options, shaderc_source_language_hlsl);
        /* Otherwise every resource without a register, and every counter, gets binding 0. */
        shaderc_compile_options_set_auto_bind_uniforms(options, !for_spirv);
    }

    struct cursor cursor = { comp->options.items, comp->options.items + comp->options.count };
    while (cursor.next < cursor.end) {
        int r = apply_next(comp, for_spirv, options, &cursor);
        if (r < 0)
            return r;
    }
    return 0;
}
