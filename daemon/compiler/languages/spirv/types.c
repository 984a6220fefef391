/* Answers questions about types, and spells them as their users do: in GLSL, or in OpenCL C for a
 * module of kernels. */
#include "daemon/compiler/languages/spirv/module.h"

const struct type *type_get(struct spirv *s, uint32_t id)
{
    const struct type *type = definition_get(s, id)->type;

    if (!type)
        spirv_fail(s, "%%%u is not a type", id);
    return type;
}

const struct type *type_scalar(const struct type *type)
{
    while (type->kind == TYPE_VECTOR || type->kind == TYPE_MATRIX)
        type = type->element;
    return type;
}

const struct type *type_strip_arrays(const struct type *type)
{
    while (type->kind == TYPE_ARRAY)
        type = type->element;
    return type;
}

bool type_is_composite(const struct type *type)
{
    return type->kind == TYPE_VECTOR || type->kind == TYPE_MATRIX || type->kind == TYPE_ARRAY ||
           type->kind == TYPE_STRUCT;
}

const struct type *type_child(struct spirv *s, const struct type *type, uint32_t index)
{
    if (!type_is_composite(type) || index >= type->length)
        spirv_fail(s, "%s has no element %u", type_name(s, type), index);
    return type->kind == TYPE_STRUCT ? type->members[index].type : type->element;
}

uint64_t type_child_offset(const struct type *type, uint32_t index)
{
    return type->kind == TYPE_STRUCT ? type->members[index].offset : index * type->stride;
}

uint64_t type_padded_size(const struct type *type)
{
    return roundup(type->size, type->align);
}

/* An array of buffers is not one piece of memory. It is passed as an array of descriptors. */
bool type_is_descriptor_table(const struct type *pointee, SpvStorageClass storage)
{
    return pointee->kind == TYPE_ARRAY && pointee->element->is_block &&
           (storage == SpvStorageClassUniform || storage == SpvStorageClassStorageBuffer);
}

struct spelling {
    enum type_kind kind;
    unsigned bits;
    bool is_signed;
    const char *glsl;
    const char *prefix; /* of "vec", "mat" and "image" */
    const char *opencl; /* its SPIR-V does not say which integers are signed */
};

static const struct spelling spellings[] = {
    { TYPE_BOOL, 1, false, "bool", "b", "bool" },
    { TYPE_INT, 8, true, "int8_t", "i8", "char" },
    { TYPE_INT, 8, false, "uint8_t", "u8", "char" },
    { TYPE_INT, 16, true, "int16_t", "i16", "short" },
    { TYPE_INT, 16, false, "uint16_t", "u16", "short" },
    { TYPE_INT, 32, true, "int", "i", "int" },
    { TYPE_INT, 32, false, "uint", "u", "int" },
    { TYPE_INT, 64, true, "int64_t", "i64", "long" },
    { TYPE_INT, 64, false, "uint64_t", "u64", "long" },
    { TYPE_FLOAT, 16, false, "float16_t", "f16", "half" },
    { TYPE_FLOAT, 32, false, "float", "", "float" },
    { TYPE_FLOAT, 64, false, "double", "d", "double" },
};

static const struct {
    uint32_t encoding;
    struct spelling spelling;
} encoded_spellings[] = {
    { ENCODING_BFLOAT16, { .glsl = "bfloat16_t", "bf16", "bfloat16" } },
    { ENCODING_E4M3, { .glsl = "floate4m3_t", "fe4m3", "floate4m3" } },
    { ENCODING_E5M2, { .glsl = "floate5m2_t", "fe5m2", "floate5m2" } },
};

static const struct spelling *encoded_spelling(struct spirv *s, const struct type *type)
{
    uint32_t encoding = instruction_word(s, type->instruction, 1);

    for (size_t i = 0; i < COUNT_OF(encoded_spellings); i++)
        if (encoded_spellings[i].encoding == encoding)
            return &encoded_spellings[i].spelling;

    struct spelling *spelling = NEW(s, struct spelling, 1);
    spelling->glsl = spelling->prefix = spelling->opencl = spirv_name(s, "FPEncoding", encoding);
    return spelling;
}

static const struct spelling *spelling_of(struct spirv *s, const struct type *type)
{
    static const struct spelling none = { .glsl = "void", .prefix = "", .opencl = "void" };

    type = type_scalar(type);
    if (type->kind == TYPE_ENCODED_FLOAT)
        return encoded_spelling(s, type);
    for (const struct spelling *row = spellings; row < spellings + COUNT_OF(spellings); row++)
        if (row->kind == type->kind && row->bits == type->bits && row->is_signed == type->is_signed)
            return row;
    return &none;
}

static const char *image_name(struct spirv *s, const struct type *image, const char *noun)
{
    const struct instruction *declaration = image->instruction;
    const char *prefix = image->element ? spelling_of(s, image->element)->prefix : "";
    const char *multisampled = instruction_word(s, declaration, IMAGE_MULTISAMPLED) ? "MS" : "";
    SpvDim dim = instruction_word(s, declaration, IMAGE_DIM);

    if (dim == SpvDimSubpassData)
        return spirv_format(s, "%ssubpassInput%s", prefix, multisampled);
    return spirv_format(s, "%s%s%s%s%s%s", prefix, noun,
                        dim == SpvDimRect ? "2DRect" : spirv_name(s, "Dim", dim), multisampled,
                        instruction_word(s, declaration, IMAGE_ARRAYED) ? "Array" : "",
                        instruction_word(s, declaration, IMAGE_DEPTH) == 1 ? "Shadow" : "");
}

static const char *array_name(struct spirv *s, const struct type *type)
{
    const char *name = type_name(s, type_strip_arrays(type));

    for (; type->kind == TYPE_ARRAY; type = type->element)
        name = type->is_runtime_array ? spirv_format(s, "%s[]", name)
                                      : spirv_format(s, "%s[%u]", name, type->length);
    return name;
}

static const char *pointer_name(struct spirv *s, const struct type *type)
{
    /* Pointers can form a cycle that has no struct in it. */
    if (!type->element || type_strip_arrays(type->element)->kind == TYPE_POINTER)
        return "void**";
    return spirv_format(s, "%s*", type_name(s, type->element));
}

const char *type_name(struct spirv *s, const struct type *type)
{
    const struct spelling *spelling = spelling_of(s, type);

    switch (type->kind) {
    case TYPE_VECTOR:
        return s->is_opencl ? spirv_format(s, "%s%u", spelling->opencl, type->length)
                            : spirv_format(s, "%svec%u", spelling->prefix, type->length);
    case TYPE_MATRIX:
        return type->length == type->element->length
                   ? spirv_format(s, "%smat%u", spelling->prefix, type->length)
                   : spirv_format(s, "%smat%ux%u", spelling->prefix, type->length,
                                  type->element->length);
    case TYPE_ARRAY:
        return array_name(s, type);
    case TYPE_STRUCT:
        return type->name;
    case TYPE_POINTER:
        return pointer_name(s, type);
    case TYPE_IMAGE:
        return image_name(s, type,
                          instruction_word(s, type->instruction, IMAGE_SAMPLED) == 1 ? "texture"
                                                                                     : "image");
    case TYPE_SAMPLED_IMAGE:
        return image_name(s, type->element, "sampler");
    case TYPE_SAMPLER:
        return "sampler";
    case TYPE_OPAQUE:
    case TYPE_FUNCTION:
        return spirv_name(s, "instruction", type->instruction->opcode);
    default:
        return s->is_opencl ? spelling->opencl : spelling->glsl;
    }
}
