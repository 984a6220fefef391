/* Types and their layouts. Where decorations give none, a type is laid out as OpenCL C would. */
#include "daemon/compiler/languages/spirv/translate/translate.h"
#include "proto/abi/jitc-shader.h"

#include <inttypes.h>
#include <utlist.h>

#define MAX_DEPTH 256
#define MAX_SIZE ((uint64_t)1 << 40)

static void declare_leaf(struct spirv *s, struct type *type, enum type_kind kind, LLVMTypeRef llvm,
                         unsigned size)
{
    type->kind = kind;
    type->llvm = llvm;
    type->size = type->align = type->scalar_align = size;
    type->n_scalars = 1;
    type->direct = kind != TYPE_BOOL && LLVMABISizeOfType(s->data_layout, llvm) == size;
}

static void declare_number(struct spirv *s, struct type *type, enum type_kind kind)
{
    unsigned bits = word(s, 0);

    if (bits != 16 && bits != 32 && bits != 64 && (bits != 8 || kind != TYPE_INT))
        spirv_fail(s, "numbers of %u bits are not supported", bits);
    type->bits = bits;
    type->is_signed = kind == TYPE_INT && word(s, 1);
    declare_leaf(s, type, kind,
                 kind == TYPE_INT ? LLVMIntTypeInContext(s->context, bits) : float_type(s, bits),
                 bits / 8);
}

static void declare_encoded_float(struct spirv *s, struct type *type)
{
    type->bits = word(s, 0);
    if (type->bits == 0 || type->bits > 64)
        spirv_fail(s, "numbers of %u bits are not supported", type->bits);
    declare_leaf(s, type, TYPE_ENCODED_FLOAT, LLVMIntTypeInContext(s->context, type->bits),
                 howmany(type->bits, 8));
}

/* An image or a sampler is a descriptor in memory, and its value is that descriptor's address. */
static void declare_descriptor(struct spirv *s, struct type *type, enum type_kind kind)
{
    LLVMTypeRef address = LLVMPointerTypeInContext(s->context, SPACE_GLOBAL);
    LLVMTypeRef pair = LLVMArrayType2(address, 2);

    declare_leaf(s, type, kind, kind == TYPE_SAMPLED_IMAGE ? pair : address,
                 _Alignof(jitc_descriptor));
    type->size = sizeof(jitc_descriptor);
    type->direct = false;
    if (kind != TYPE_SAMPLER)
        type->element = type_get(s, word(s, 0));
}

static void declare_pointer(struct spirv *s, struct type *type, SpvStorageClass storage)
{
    type->storage = storage;
    declare_leaf(s, type, TYPE_POINTER,
                 LLVMPointerTypeInContext(s->context, dialect_space(s, storage)), sizeof(uint64_t));
}

static const struct type *element_type(struct spirv *s, struct type *outer, uint32_t id)
{
    const struct type *element = type_get(s, id);

    if (!element->size && !type_is_composite(element))
        spirv_fail(s, "%s cannot be part of another type", type_name(s, element));
    outer->depth = MAX(outer->depth, element->depth + 1);
    if (outer->depth > MAX_DEPTH)
        spirv_fail(s, "types are nested more than %d deep", MAX_DEPTH);
    return element;
}

/* Lays out a vector, a matrix or an array. */
static void lay_out_elements(struct spirv *s, struct type *type, const struct type *element,
                             uint64_t stride)
{
    if (type->length && stride > MAX_SIZE / type->length)
        spirv_fail(s, "an array of %u elements is too large", type->length);

    type->element = element;
    type->stride = stride;
    type->size = type->length ? (type->length - 1) * stride + element->size : 0;
    type->scalar_align = element->scalar_align;
    type->n_scalars = MIN(type->length * MIN(element->n_scalars, UINT32_MAX), UINT32_MAX);
    type->direct = element->direct && stride == LLVMABISizeOfType(s->data_layout, element->llvm);
}

static void declare_vector(struct spirv *s, struct type *type)
{
    const struct type *element = element_type(s, type, word(s, 0));

    type->kind = TYPE_VECTOR;
    type->length = word(s, 1);
    if (type->length < 2 || type->length > MAX_COMPONENTS || !element->bits)
        spirv_fail(s, "a vector of %u %s is not supported", type->length, type_name(s, element));
    type->llvm = LLVMVectorType(element->llvm, type->length);
    type->align = element->align * (type->length == 3 ? 4 : type->length);
    lay_out_elements(s, type, element, element->size);
}

static void declare_array(struct spirv *s, struct type *type, enum type_kind kind, uint64_t length)
{
    const struct type *element = element_type(s, type, word(s, 0));

    if (length > INT32_MAX)
        spirv_fail(s, "an array of %" PRIu64 " elements is too large", length);
    type->kind = kind;
    type->length = (uint32_t)length;
    type->llvm = LLVMArrayType2(element->llvm, length);
    type->align = element->align;
    lay_out_elements(s, type, element,
                     decoration_value(s, s->at->id, SpvDecorationArrayStride, 0)
                         ?: type_padded_size(element));
}

/* Copies the type of a matrix, or of arrays of them, with columns or rows @stride bytes apart. */
static const struct type *with_matrix_layout(struct spirv *s, const struct type *type,
                                             uint32_t stride, bool row_major)
{
    struct type *copy = NEW(s, struct type, 1);

    *copy = *type;
    if (type->kind == TYPE_ARRAY) {
        lay_out_elements(s, copy, with_matrix_layout(s, type->element, stride, row_major),
                         type->stride);
    } else if (type->kind == TYPE_MATRIX && row_major) {
        struct type *column = NEW(s, struct type, 1);

        *column = *type->element;
        lay_out_elements(s, column, column->element, stride);
        lay_out_elements(s, copy, column, column->element->size);
        copy->is_row_major = true;
    } else if (type->kind == TYPE_MATRIX) {
        lay_out_elements(s, copy, type->element, stride);
    }
    return copy;
}

static struct member *member_at(struct spirv *s, struct type *type, uint32_t index)
{
    if (index >= type->length)
        spirv_fail(s, "a struct has no member %u to decorate", index);
    return &type->members[index];
}

static void distribute_decorations(struct spirv *s, struct type *type)
{
    struct definition *definition = definition_get(s, s->at->id);
    struct decoration *decoration, *following;
    const struct member_name *name;

    LL_FOREACH_SAFE (definition->member_decorations, decoration, following)
        LL_PREPEND(member_at(s, type, decoration->member)->decorations, decoration);
    LL_FOREACH (definition->member_names, name)
        member_at(s, type, instruction_word(s, name->instruction, 1))->name =
            instruction_string(s, name->instruction, 2, NULL);
}

static void place_member(struct spirv *s, struct type *type, struct member *member, uint64_t end,
                         bool packed)
{
    const struct decoration *offset = decoration_find(member->decorations, SpvDecorationOffset);
    const struct decoration *stride =
        decoration_find(member->decorations, SpvDecorationMatrixStride);

    if (stride)
        member->type =
            with_matrix_layout(s, member->type, stride->value,
                               decoration_find(member->decorations, SpvDecorationRowMajor));

    unsigned align = packed ? 1 : member->type->align;
    member->offset = offset ? offset->value : roundup(end, align);
    type->size = MAX(type->size, member->offset + (offset ? member->type->size
                                                          : type_padded_size(member->type)));
    type->align = MAX(type->align, align);
    type->scalar_align = MAX(type->scalar_align, packed ? 1 : member->type->scalar_align);
    type->n_scalars += member->type->n_scalars;
    if (type->size > MAX_SIZE)
        spirv_fail(s, "a struct is too large");
}

static void declare_struct(struct spirv *s, struct type *type)
{
    uint32_t id = s->at->id;
    bool packed = decoration_get(s, id, SpvDecorationCPacked);
    LLVMTypeRef *fields = NEW(s, LLVMTypeRef, s->at->count);

    type->kind = TYPE_STRUCT;
    type->name = *definition_name(s, id) ? definition_name(s, id) : spirv_format(s, "_%u", id);
    type->is_block = decoration_get(s, id, SpvDecorationBlock) ||
                     decoration_get(s, id, SpvDecorationBufferBlock);
    type->length = s->at->count;
    type->members = NEW(s, struct member, type->length);
    distribute_decorations(s, type);

    for (uint32_t i = 0; i < type->length; i++) {
        type->members[i].type = element_type(s, type, word(s, i));
        place_member(s, type, &type->members[i], type->size, packed);
        fields[i] = type->members[i].type->llvm;
    }

    type->llvm = LLVMStructTypeInContext(s->context, fields, type->length, packed);
    type->direct = true;
    for (uint32_t i = 0; i < type->length; i++)
        type->direct &=
            type->members[i].type->direct &&
            type->members[i].offset == LLVMOffsetOfElement(s->data_layout, type->llvm, i);
}

static void declare_function(struct spirv *s, struct type *type)
{
    type->kind = TYPE_FUNCTION;
    type->llvm = s->none;
    type->element = type_get(s, word(s, 0));
    type->length = s->at->count - 1;
    type->members = NEW(s, struct member, type->length);
    for (uint32_t i = 0; i < type->length; i++)
        type->members[i].type = element_type(s, type, word(s, i + 1));
}

static void declare(struct spirv *s, struct type *type)
{
    switch (s->at->opcode) {
    case SpvOpTypeVoid:
        type->kind = TYPE_VOID;
        type->llvm = s->none;
        break;
    case SpvOpTypeBool:
        type->bits = 1;
        declare_leaf(s, type, TYPE_BOOL, s->i1, 1);
        break;
    case SpvOpTypeInt:
        declare_number(s, type, TYPE_INT);
        break;
    case SpvOpTypeFloat:
        if (s->at->count > 1)
            declare_encoded_float(s, type);
        else
            declare_number(s, type, TYPE_FLOAT);
        break;
    case SpvOpTypeVector:
        declare_vector(s, type);
        break;
    case SpvOpTypeMatrix:
        declare_array(s, type, TYPE_MATRIX, word(s, 1));
        if (type->length > MAX_COLUMNS || type->element->kind != TYPE_VECTOR ||
            type->element->length > MAX_COLUMNS)
            spirv_fail(s, "matrices larger than %dx%d are not supported", MAX_COLUMNS, MAX_COLUMNS);
        break;
    case SpvOpTypeArray:
        declare_array(s, type, TYPE_ARRAY, constant_integer(s, word(s, 1)));
        break;
    case SpvOpTypeRuntimeArray:
        type->is_runtime_array = true;
        declare_array(s, type, TYPE_ARRAY, 0);
        break;
    case SpvOpTypeStruct:
        declare_struct(s, type);
        break;
    case SpvOpTypePointer:
        declare_pointer(s, type, word(s, 0));
        type->element = type_get(s, word(s, 1));
        type->stride = decoration_value(s, s->at->id, SpvDecorationArrayStride, 0)
                           ?: type_padded_size(type->element);
        break;
    case SpvOpTypeFunction:
        declare_function(s, type);
        break;
    case SpvOpTypeImage:
        declare_descriptor(s, type, TYPE_IMAGE);
        break;
    case SpvOpTypeSampler:
        declare_descriptor(s, type, TYPE_SAMPLER);
        break;
    case SpvOpTypeSampledImage:
        declare_descriptor(s, type, TYPE_SAMPLED_IMAGE);
        break;
    default:
        declare_leaf(s, type, TYPE_OPAQUE, s->i64, sizeof(uint64_t));
    }
}

static struct type *new_type(struct spirv *s, const struct instruction *instruction)
{
    struct type *type = NEW(s, struct type, 1);

    type->instruction = instruction;
    type->align = type->scalar_align = 1;
    return type;
}

static bool declares_type(const struct instruction *instruction)
{
    /* Apart from the exceptions here, only a type's declaration has a result and no type. */
    return instruction->id && !instruction->type && instruction->opcode != SpvOpString &&
           instruction->opcode != SpvOpExtInstImport && instruction->opcode != SpvOpDecorationGroup;
}

static void declare_ahead(struct spirv *s)
{
    struct definition *pointer = definition_get(s, word(s, 0));

    if (pointer->instruction->opcode != SpvOpTypePointer || pointer->type)
        return;
    pointer->type = new_type(s, pointer->instruction);
    declare_pointer(s, pointer->type, instruction_word(s, pointer->instruction, 0));
}

static void declare_variable(struct spirv *s, struct variable *variable)
{
    const struct type *pointer = type_get(s, s->at->type);

    if ((uint32_t)s->at->opcode == OP_UNTYPED_VARIABLE) {
        variable->storage = word(s, 0);
        variable->type = type_get(s, word(s, 1));
        return;
    }
    if (pointer->kind != TYPE_POINTER || !pointer->element)
        spirv_fail(s, "a variable is not a pointer");
    variable->type = pointer->element;
    variable->storage = pointer->storage;
}

void layout_declare_types(struct spirv *s)
{
    for (s->at = s->instructions; s->at < s->first_function; s->at++) {
        struct definition *definition = &s->definitions[s->at->id];

        if (s->at->opcode == SpvOpTypeForwardPointer) {
            declare_ahead(s);
        } else if (definition->variable) {
            declare_variable(s, definition->variable);
        } else if (declares_type(s->at)) {
            struct type *type = definition->type ?: new_type(s, s->at);

            declare(s, type);
            definition->type = type;
        }
    }
    s->at = NULL;
}
