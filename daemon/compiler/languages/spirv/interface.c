/* Collects what an entry point needs from whoever runs it, for reflection and for its wrapper. */
#include "daemon/compiler/languages/spirv/translate/translate.h"

#include <utlist.h>

#define MAX_CALL_DEPTH 1000

static bool is_binding(const struct spirv *s, const struct variable *variable)
{
    return !s->is_opencl && (variable->storage == SpvStorageClassUniform ||
                             variable->storage == SpvStorageClassStorageBuffer ||
                             variable->storage == SpvStorageClassUniformConstant);
}

const char *interface_name(struct spirv *s, const struct variable *variable)
{
    const char *name = definition_name(s, variable->instruction->id);

    /* A block need not have an instance name. */
    return *name ? name : definition_name(s, type_strip_arrays(variable->type)->instruction->id);
}

static bool is_uniform_buffer(struct spirv *s, const struct variable *buffer)
{
    return buffer->storage == SpvStorageClassUniform &&
           decoration_get(s, type_strip_arrays(buffer->type)->instruction->id, SpvDecorationBlock);
}

bool interface_is_read_only(struct spirv *s, const struct variable *buffer)
{
    const struct type *block = type_strip_arrays(buffer->type);
    bool all_members = true;

    for (uint32_t i = 0; i < block->length; i++)
        all_members &=
            decoration_find(block->members[i].decorations, SpvDecorationNonWritable) != NULL;
    return all_members || decoration_get(s, buffer->instruction->id, SpvDecorationNonWritable) ||
           is_uniform_buffer(s, buffer);
}

/* HLSL numbers its b, t, u and s registers apart, and glslang makes binding 0 of b0, t0, u0 and s0.
 * In other modules a read-only buffer may alias a writable one, and a sampler may alias the image
 * of a combined descriptor. */
static unsigned resource_class(struct spirv *s, const struct variable *variable)
{
    enum { B_REGISTER, T_REGISTER, U_REGISTER, S_REGISTER } letter = T_REGISTER;
    enum { BUFFER, BUFFER_ARRAY, IMAGE, TEXEL_BUFFER, FORMS } form = IMAGE;

    const struct type *type = type_strip_arrays(variable->type);
    if (type->kind == TYPE_SAMPLED_IMAGE)
        type = type->element;
    if (type->kind == TYPE_STRUCT) {
        form = type == variable->type ? BUFFER : BUFFER_ARRAY;
        if (is_uniform_buffer(s, variable))
            letter = B_REGISTER;
        else if (!s->is_hlsl || !interface_is_read_only(s, variable))
            letter = U_REGISTER;
    } else if (type->kind == TYPE_IMAGE) {
        if (instruction_word(s, type->instruction, IMAGE_DIM) == SpvDimBuffer)
            form = TEXEL_BUFFER;
        if (instruction_word(s, type->instruction, IMAGE_SAMPLED) == IMAGE_IS_STORAGE)
            letter = U_REGISTER;
    } else if (s->is_hlsl) {
        letter = S_REGISTER;
    }
    return letter * FORMS + form;
}

struct use interface_use(struct spirv *s, struct variable *variable)
{
    uint32_t id = variable->instruction->id;
    struct use use = {
        .variable = variable,
        .is_binding = is_binding(s, variable),
        .set = decoration_value(s, id, SpvDecorationDescriptorSet, 0),
        .binding = decoration_value(s, id, SpvDecorationBinding, 0),
        .argument = -1,
        .size_argument = -1,
    };
    if (!use.is_binding || !variable->type)
        return use;

    /* glslc gives binding 0 to each resource of HLSL's that has no register, unless it is told to
     * number them, as jitc tells it. */
    bool may_be_default = s->is_hlsl && s->origin == SPIRV_FROM_CLIENT && use.binding == 0;
    use.may_alias = decoration_get(s, id, SpvDecorationBinding) && !may_be_default;
    use.resource_class = resource_class(s, variable);
    return use;
}

bool interface_is_alias(const struct use *a, const struct use *b)
{
    return a->may_alias && b->may_alias && a->set == b->set && a->binding == b->binding &&
           a->resource_class == b->resource_class;
}

static int compare_uses(const void *left, const void *right)
{
    const struct use *a = left, *b = right;

    if (a->is_binding != b->is_binding)
        return a->is_binding ? -1 : 1;
    if (a->set != b->set)
        return a->set < b->set ? -1 : 1;
    if (a->binding != b->binding)
        return a->binding < b->binding ? -1 : 1;
    if (a->resource_class != b->resource_class)
        return a->resource_class < b->resource_class ? -1 : 1;
    return (int)a->variable->index - (int)b->variable->index;
}

struct walk {
    struct entry_point *entry;
    struct reference *variables;
    struct reference *functions;
};

static void visit(struct spirv *s, struct walk *walk, uint32_t id, unsigned depth)
{
    struct variable *variable = definition_get(s, id)->variable;
    struct function *function = definition_get(s, id)->function;

    if (variable && variable->seen_by != walk->entry) {
        if (!variable->type)
            spirv_fail(s, "variable %%%u is declared among the functions", id);
        variable->seen_by = walk->entry;
        reader_add_reference(s, &walk->variables, id);
        walk->entry->n_uses++;
    } else if (function && function->seen_by != walk->entry) {
        if (depth > MAX_CALL_DEPTH)
            spirv_fail(s, "calls are nested more than %d deep", MAX_CALL_DEPTH);
        function->seen_by = walk->entry;
        for (const struct reference *reference = function->references; reference;
             reference = reference->next)
            visit(s, walk, reference->id, depth + 1);
        reader_add_reference(s, &walk->functions, id);
        walk->entry->n_functions++;
    }
}

static void find_group_size(struct spirv *s, struct entry_point *entry)
{
    const struct instruction *literals = interface_mode(s, entry, SpvExecutionModeLocalSize);
    const struct instruction *ids = interface_mode(s, entry, SpvExecutionModeLocalSizeId);
    entry->has_group_size = literals || ids || entry->model == SpvExecutionModelGLCompute;

    for (unsigned i = 0; i < 3; i++) {
        if (entry->has_group_size && s->workgroup_size) {
            LLVMValueRef size = LLVMGetAggregateElement(value_get(s, s->workgroup_size).llvm, i);

            entry->group_size[i] =
                LLVMIsAConstantInt(size) ? (uint32_t)LLVMConstIntGetZExtValue(size) : 0;
        } else if (ids) {
            entry->group_size[i] = (uint32_t)constant_integer(s, instruction_word(s, ids, 2 + i));
        } else {
            entry->group_size[i] = literals ? instruction_word(s, literals, 2 + i) : 0;
        }
    }
}

void interface_collect(struct spirv *s, struct entry_point *entry)
{
    struct walk walk = { .entry = entry };
    const struct reference *reference;

    find_group_size(s, entry);
    visit(s, &walk, entry->function->first->id, 0);
    /* An input or an output is part of the interface even if no instruction mentions it. */
    LL_FOREACH (entry->interface, reference) {
        const struct variable *variable = definition_get(s, reference->id)->variable;

        if (variable && (variable->storage == SpvStorageClassInput ||
                         variable->storage == SpvStorageClassOutput))
            visit(s, &walk, reference->id, 0);
    }

    struct use *use = entry->uses = NEW(s, struct use, entry->n_uses);
    LL_FOREACH (walk.variables, reference)
        *use++ = interface_use(s, definition_get(s, reference->id)->variable);
    qsort(entry->uses, entry->n_uses, sizeof *use, compare_uses);

    size_t n = entry->n_functions;
    entry->functions = NEW(s, struct function *, n);
    LL_FOREACH (walk.functions, reference)
        entry->functions[--n] = definition_get(s, reference->id)->function;
}

const struct instruction *interface_mode(struct spirv *s, const struct entry_point *entry,
                                         SpvExecutionMode wanted)
{
    for (const struct mode *mode = entry->function->modes; mode; mode = mode->next)
        if (instruction_word(s, mode->instruction, 1) == wanted)
            return mode->instruction;
    return NULL;
}

uint32_t interface_locations(const struct type *type)
{
    uint32_t total = 0;

    switch (type->kind) {
    case TYPE_ARRAY:
    case TYPE_MATRIX:
        return type->length * interface_locations(type->element);
    case TYPE_STRUCT:
        for (uint32_t i = 0; i < type->length; i++)
            total += interface_locations(type->members[i].type);
        return total;
    default:
        return type->size > 16 ? 2 : 1;
    }
}

static void apply_decorations(struct varying *varying, const struct decoration *list)
{
    for (; list; list = list->next) {
        if (list->kind == SpvDecorationBuiltIn)
            varying->builtin = list;
        else if (list->kind == SpvDecorationLocation)
            varying->location = list->value;
        else if (list->kind == SpvDecorationComponent)
            varying->component = list->value;
        varying->flat |= list->kind == SpvDecorationFlat;
        varying->no_perspective |= list->kind == SpvDecorationNoPerspective;
    }
}

struct varying *interface_varyings(struct spirv *s, const struct variable *variable)
{
    struct varying whole = { .name = interface_name(s, variable), .type = variable->type };
    bool split = variable->type->kind == TYPE_STRUCT && variable->type->length > 0;
    struct varying *list = NEW(s, struct varying, split ? variable->type->length : 1);

    apply_decorations(&whole, definition_get(s, variable->instruction->id)->decorations);
    list[0] = whole;

    for (uint32_t i = 0; split && i < variable->type->length; i++) {
        const struct member *member = &variable->type->members[i];
        const char *instance = definition_name(s, variable->instruction->id);

        list[i] = whole;
        list[i].name =
            spirv_format(s, "%s%s%s", instance, *instance ? "." : "", member->name ?: "");
        list[i].type = member->type;
        list[i].offset = member->offset;
        list[i].next = i + 1 < variable->type->length ? &list[i + 1] : NULL;
        apply_decorations(&list[i], member->decorations);
        whole.location = list[i].location + interface_locations(member->type);
    }
    return list;
}
