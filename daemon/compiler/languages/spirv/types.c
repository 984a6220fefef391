/* Types as their users spell them: in GLSL, or in OpenCL C for a module of kernels. */
#include "daemon/compiler/languages/spirv/module.h"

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

static const struct spelling *spelling_of(const struct type *type)
{
    static const struct spelling none = { .glsl = "void", .prefix = "", .opencl = "void" };

    type = type_scalar(type);
    for (const struct spelling *row = spellings; row < spellings + COUNT_OF(spellings); row++)
        if (row->kind == type->kind && row->bits == type->bits && row->is_signed == type->is_signed)
            return row;
    return &none;
}

static const char *image_name(struct spirv *s, const struct type *image, const char *noun)
{
    const struct instruction *declaration = image->instruction;
    const char *prefix = image->element ? spelling_of(image->element)->prefix : "";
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
    const struct spelling *spelling = spelling_of(type);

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
