/* A shader's interface, as metadata: bindings, the layouts of blocks, constants, inputs and
 * outputs. */
#include "daemon/compiler/languages/spirv/module.h"

static const struct {
    SpvExecutionModel model;
    enum jitc_stage stage;
} stages[] = {
    { SpvExecutionModelKernel, JITC_STAGE_KERNEL },
    { SpvExecutionModelGLCompute, JITC_STAGE_COMPUTE },
    { SpvExecutionModelVertex, JITC_STAGE_VERTEX },
    { SpvExecutionModelFragment, JITC_STAGE_FRAGMENT },
    { SpvExecutionModelGeometry, JITC_STAGE_GEOMETRY },
    { SpvExecutionModelTessellationControl, JITC_STAGE_TESS_CONTROL },
    { SpvExecutionModelTessellationEvaluation, JITC_STAGE_TESS_EVALUATION },
    { SpvExecutionModelTaskNV, JITC_STAGE_TASK },
    { SpvExecutionModelTaskEXT, JITC_STAGE_TASK },
    { SpvExecutionModelMeshNV, JITC_STAGE_MESH },
    { SpvExecutionModelMeshEXT, JITC_STAGE_MESH },
    { SpvExecutionModelRayGenerationKHR, JITC_STAGE_RAY_GENERATION },
    { SpvExecutionModelIntersectionKHR, JITC_STAGE_INTERSECTION },
    { SpvExecutionModelAnyHitKHR, JITC_STAGE_ANY_HIT },
    { SpvExecutionModelClosestHitKHR, JITC_STAGE_CLOSEST_HIT },
    { SpvExecutionModelMissKHR, JITC_STAGE_MISS },
    { SpvExecutionModelCallableKHR, JITC_STAGE_CALLABLE },
};

static enum jitc_stage stage_of(struct spirv *s, SpvExecutionModel model)
{
    for (size_t i = 0; i < COUNT_OF(stages); i++)
        if (stages[i].model == model)
            return stages[i].stage;
    spirv_unsupported(s, "ExecutionModel", model);
}

static bool has_explicit_layout(const struct type *type)
{
    return type && type->kind == TYPE_STRUCT && type->length > 0 &&
           decoration_find(type->members[0].decorations, SpvDecorationOffset);
}

static int compare_names(const void *left, const void *right)
{
    const struct definition *a = *(struct definition *const *)left,
                            *b = *(struct definition *const *)right;
    return strcmp(a->type->name, b->type->name) ?: (a < b ? -1 : 1);
}

/* Metadata refers to a struct by name, so names are made unique. One struct of the source can have
 * several layouts, and a stripped module has no names. */
void reflect_name_structs(struct spirv *s)
{
    struct definition **structs =
        NEW(s, struct definition *, (size_t)(s->first_function - s->instructions));
    size_t n = 0;

    for (const struct instruction *at = s->instructions; at < s->first_function; at++)
        if (has_explicit_layout(s->definitions[at->id].type))
            structs[n++] = &s->definitions[at->id];
    qsort(structs, n, sizeof(*structs), compare_names);

    for (size_t i = n; i-- > 1;)
        if (string_equal(structs[i]->type->name, structs[i - 1]->type->name))
            structs[i]->type->name =
                spirv_format(s, "%s_%u", structs[i]->type->name, structs[i]->instruction->id);
}

static void reflect_field(struct spirv *s, jitc_struct *block, const struct member *member)
{
    jitc_field *field = COMPILATION_APPEND(s->comp, jitc_field, block->fields, block->field_count);
    const struct type *type = member->type, *element = type_strip_arrays(type);

    field->name = member->name ?: "";
    field->type = type_name(s, type);
    field->offset = (uint32_t)member->offset;
    field->size = (uint32_t)type->size;
    field->array_stride = type->kind == TYPE_ARRAY ? (uint32_t)type->stride : 0;
    field->row_major = element->is_row_major;
    if (element->kind == TYPE_MATRIX)
        field->matrix_stride =
            (uint32_t)(element->is_row_major ? element->element : element)->stride;
}

static void reflect_declaration(struct spirv *s, const struct instruction *at)
{
    jitc_program *program = &s->comp->program;
    const struct type *type = s->definitions[at->id].type;
    const struct decoration *spec_id = constant_spec_id(s, at);

    if (has_explicit_layout(type)) {
        jitc_struct *block =
            COMPILATION_APPEND(s->comp, jitc_struct, program->structs, program->struct_count);
        block->name = type->name;
        block->size = (uint32_t)type->size;
        block->alignment = type->scalar_align;
        for (uint32_t i = 0; i < type->length; i++)
            reflect_field(s, block, &type->members[i]);
    } else if (spec_id) {
        *COMPILATION_APPEND(s->comp, jitc_constant_info, program->constants,
                            program->constant_count) = (jitc_constant_info){
            .name = definition_name(s, at->id),
            .type = type_name(s, type_get(s, at->type)),
            .id = spec_id->value,
            .default_bits = constant_bits(s, at->id),
        };
    }
}

static const char *image_kind(struct spirv *s, const struct type *image, const char *if_sampled)
{
    SpvDim dim = instruction_word(s, image->instruction, IMAGE_DIM);
    bool is_storage = instruction_word(s, image->instruction, IMAGE_SAMPLED) == IMAGE_IS_STORAGE;

    if (dim == SpvDimSubpassData)
        return "input_attachment";
    if (dim == SpvDimBuffer)
        return is_storage ? "storage_texel_buffer" : "uniform_texel_buffer";
    return is_storage ? "storage_image" : if_sampled;
}

static const char *binding_kind(struct spirv *s, const struct variable *variable)
{
    const struct type *type = type_strip_arrays(variable->type);

    if (variable->storage == SpvStorageClassPushConstant)
        return "push_constant";
    if (variable->storage == SpvStorageClassStorageBuffer ||
        decoration_get(s, type->instruction->id, SpvDecorationBufferBlock))
        return "storage_buffer";
    if (variable->storage == SpvStorageClassUniform)
        return "uniform_buffer";

    switch (type->instruction->opcode) {
    case SpvOpTypeSampler:
        return "sampler";
    case SpvOpTypeImage:
        return image_kind(s, type, "sampled_image");
    case SpvOpTypeSampledImage:
        return image_kind(s, type->element, "combined_image_sampler");
    case SpvOpTypeAccelerationStructureKHR:
        return "acceleration_structure";
    default:
        return "uniform"; /* OpenGL's, outside any block */
    }
}

static void reflect_binding(struct spirv *s, jitc_kernel *kernel, const struct use *use, bool used)
{
    const struct type *type = use->variable->type;
    if (!use->is_binding && use->variable->storage != SpvStorageClassPushConstant)
        return;

    jitc_binding *binding =
        COMPILATION_APPEND(s->comp, jitc_binding, kernel->bindings, kernel->binding_count);
    *binding = (jitc_binding){
        .name = interface_name(s, use->variable),
        .kind = binding_kind(s, use->variable),
        .type = type_name(s, type),
        .set = use->set,
        .binding = use->binding,
        .count = 1,
        .used = used,
        .arg = use->argument,
        .size_arg = use->size_argument,
    };
    for (; type->kind == TYPE_ARRAY; type = type->element)
        binding->count *= type->length;
}

/* Lists the bindings that the entry point uses, and then the others that the module declares. */
static void reflect_bindings(struct spirv *s, jitc_kernel *kernel, const struct entry_point *entry)
{
    for (const struct use *use = entry->uses; use < entry->uses + entry->n_uses; use++) {
        use->variable->seen_by = entry;
        reflect_binding(s, kernel, use, true);
    }
    for (struct variable *variable = s->variables; variable; variable = variable->next) {
        struct use use = interface_use(s, variable);
        if (variable->seen_by != entry)
            reflect_binding(s, kernel, &use, false);
    }
}

static void reflect_varyings(struct spirv *s, jitc_kernel *kernel, const struct variable *variable)
{
    for (const struct varying *from = interface_varyings(s, variable); from; from = from->next) {
        jitc_varying *varying =
            variable->storage == SpvStorageClassInput
                ? COMPILATION_APPEND(s->comp, jitc_varying, kernel->inputs, kernel->input_count)
                : COMPILATION_APPEND(s->comp, jitc_varying, kernel->outputs, kernel->output_count);
        *varying = (jitc_varying){
            .name = from->name,
            .type = type_name(s, from->type),
            .builtin = from->builtin ? spirv_name(s, "BuiltIn", from->builtin->value) : "",
            .interpolation = from->builtin          ? ""
                             : from->flat           ? "flat"
                             : from->no_perspective ? "linear"
                                                    : "perspective",
            .location = from->builtin ? 0 : from->location,
            .component = from->component,
            .location_count = from->builtin ? 0 : interface_locations(from->type),
        };
    }
}

static void reflect_entry_point(struct spirv *s, jitc_kernel *kernel,
                                const struct entry_point *entry)
{
    kernel->name = entry->name;
    kernel->stage = stage_of(s, entry->model);
    memcpy(kernel->required_group_size, entry->group_size, sizeof(entry->group_size));
    if (s->is_opencl)
        return;

    reflect_bindings(s, kernel, entry);
    for (const struct use *use = entry->uses; use < entry->uses + entry->n_uses; use++)
        if (use->variable->storage == SpvStorageClassInput ||
            use->variable->storage == SpvStorageClassOutput)
            reflect_varyings(s, kernel, use->variable);
}

void reflect_module(struct spirv *s)
{
    jitc_program *program = &s->comp->program;
    size_t index = 0;

    for (const struct instruction *at = s->instructions; at < s->first_function; at++)
        reflect_declaration(s, at);

    for (const struct entry_point *entry = s->entry_points; entry; entry = entry->next, index++) {
        if (index == program->kernel_count)
            COMPILATION_APPEND(s->comp, jitc_kernel, program->kernels, program->kernel_count);
        reflect_entry_point(s, compilation_kernel(s->comp, index), entry);
    }
}
