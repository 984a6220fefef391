/* Image instructions, as calls to texels.cl. An image's value is the address of its descriptor; a
 * sampled image's value also has the address of its sampler's descriptor. */
#include "daemon/compiler/languages/spirv/translate/translate.h"

#include <math.h>

#define LAYER 2 /* where the library has an array's layer, whatever the dimensions */
#define LEVEL 3
#define FACES 6

struct image {
    LLVMValueRef texels, sampler;
    unsigned dimensions;
    bool is_array, is_cube;
};

/* The optional operands that follow an instruction's own. Each is NULL if absent. */
struct image_operands {
    LLVMValueRef bias, lod, gradient[2], offset, min_lod;
};

static struct image describe(struct spirv *s, const struct type *type, LLVMValueRef value)
{
    struct image image = { .texels = value };

    if (type->kind == TYPE_SAMPLED_IMAGE) {
        image.texels = build_part(s, value, 0);
        image.sampler = build_part(s, value, 1);
        type = type->element;
    }
    if (type->kind != TYPE_IMAGE)
        spirv_fail(s, "an operand is not an image");

    SpvDim dim = instruction_word(s, type->instruction, IMAGE_DIM);
    image.is_cube = dim == SpvDimCube;
    image.dimensions = dim == SpvDim3D ? 3 : dim == SpvDim2D || image.is_cube ? 2 : 1;
    image.is_array = instruction_word(s, type->instruction, IMAGE_ARRAYED);
    s->uses_images = true;
    return image;
}

static struct image image_operand(struct spirv *s)
{
    struct value value = operand_value(s, 0);
    return describe(s, value.type, value.llvm);
}

static struct image sampled_image_operand(struct spirv *s)
{
    struct image image = image_operand(s);
    if (!image.sampler)
        spirv_fail(s, "an operand is not a sampled image");
    return image;
}

static struct image_operands read_operands(struct spirv *s, unsigned n)
{
    struct image_operands operands = { 0 };

    for (uint32_t mask = n < s->at->count ? word(s, n++) : 0; mask; mask &= mask - 1) {
        switch (mask & -mask) {
        case SpvImageOperandsBiasMask:
            operands.bias = build_resize(s, operand(s, n++), s->f32, true);
            break;
        case SpvImageOperandsLodMask:
            operands.lod = operand(s, n++);
            break;
        case SpvImageOperandsGradMask:
            operands.gradient[0] = operand(s, n++);
            operands.gradient[1] = operand(s, n++);
            break;
        case SpvImageOperandsConstOffsetMask:
        case SpvImageOperandsOffsetMask:
            operands.offset = operand(s, n++);
            break;
        case SpvImageOperandsMinLodMask:
            operands.min_lod = build_resize(s, operand(s, n++), s->f32, true);
            break;
        /* The descriptor says how a texel is extended, and barriers order images as any memory. */
        case SpvImageOperandsSignExtendMask:
        case SpvImageOperandsZeroExtendMask:
        case SpvImageOperandsNonPrivateTexelMask:
        case SpvImageOperandsNontemporalMask:
            break;
        default:
            spirv_unsupported(s, "ImageOperands", mask & -mask);
        }
    }
    return operands;
}

/* Returns the first @n components of @value, which may be NULL, as four of @scalar. */
static LLVMValueRef padded(struct spirv *s, LLVMValueRef value, unsigned n, LLVMTypeRef scalar)
{
    LLVMValueRef result = LLVMConstNull(LLVMVectorType(scalar, 4));

    for (unsigned i = 0; value && i < n; i++)
        result =
            build_with_part(s, result, i, build_resize(s, build_part(s, value, i), scalar, true));
    return result;
}

static LLVMValueRef coordinates(struct spirv *s, const struct image *image, LLVMValueRef given,
                                LLVMTypeRef scalar)
{
    LLVMValueRef result = padded(s, given, image->dimensions, scalar);

    if (!image->is_array && !image->is_cube)
        return result;
    return build_with_part(s, result, LAYER,
                           build_resize(s, build_part(s, given, image->dimensions), scalar, true));
}

/* A cube is sampled by direction, and is otherwise an array of faces. */
static LLVMValueRef sample_position(struct spirv *s, const struct image *image, LLVMValueRef given)
{
    if (!image->is_cube)
        return coordinates(s, image, given, s->f32);
    return build_call(s, "__jitc_cube_position", LLVMVectorType(s->f32, 4),
                      VALUES(image->texels, padded(s, given, 3 + image->is_array, s->f32)));
}

static LLVMValueRef texel_position(struct spirv *s, const struct image *image, unsigned operands_at)
{
    struct image_operands operands = read_operands(s, operands_at);
    LLVMValueRef position = coordinates(s, image, operand(s, 1), s->i32);

    position = int_add(s, position, padded(s, operands.offset, image->dimensions, s->i32));
    return operands.lod
               ? build_with_part(s, position, LEVEL, build_resize(s, operands.lod, s->i32, true))
               : position;
}

/* Calls the library for four components of 32 bits, and keeps as many as the result has. */
static LLVMValueRef call_for_texel(struct spirv *s, const char *name, LLVMValueRef *arguments,
                                   size_t n)
{
    LLVMTypeRef type = result_type(s)->llvm;
    LLVMValueRef texel = build_call(s, name, LLVMVectorType(s->i32, 4), arguments, n);
    LLVMValueRef result = constant_null(s, result_type(s));

    if (is_real(type))
        texel = build_bitcast(s, texel, LLVMVectorType(s->f32, 4));
    for (unsigned i = 0; i < width_of(type); i++)
        result =
            build_with_part(s, result, i, build_resize(s, build_part(s, texel, i), type, true));
    return result;
}

static LLVMValueRef read_texel(struct spirv *s)
{
    struct image image = image_operand(s);

    return call_for_texel(
        s, "__jitc_image_read",
        VALUES(image.texels, int32(s, image.dimensions), texel_position(s, &image, 2)));
}

static LLVMValueRef write_texel(struct spirv *s)
{
    struct image image = image_operand(s);
    LLVMTypeRef type = LLVMTypeOf(operand(s, 2));
    LLVMValueRef texel = padded(s, operand(s, 2), width_of(type), is_real(type) ? s->f32 : s->i32);
    LLVMValueRef position = texel_position(s, &image, 3);

    texel = build_bitcast(s, texel, LLVMVectorType(s->i32, 4));
    struct conditional allowed =
        build_if(s, memory_may_write(s, (struct value){ .llvm = image.texels }));
    return build_end_if(
        s, allowed,
        build_call(s, "__jitc_image_write", s->none,
                   VALUES(image.texels, int32(s, image.dimensions), position, texel)));
}

struct value image_texel_pointer(struct spirv *s)
{
    struct value variable = operand_pointer(s, 0);
    struct image image = describe(s, variable.pointee, variable.llvm);
    LLVMValueRef position = coordinates(s, &image, operand(s, 1), s->i32);
    struct value pointer = value_of(
        result_type(s),
        build_call(s, "__jitc_image_address", LLVMPointerTypeInContext(s->context, SPACE_GLOBAL),
                   VALUES(image.texels, int32(s, image.dimensions), position)));

    pointer.may_be_null = true;
    return pointer;
}

/* Returns the level of detail before any bias is added. */
static LLVMValueRef level_of_detail(struct spirv *s, const struct image *image,
                                    const struct image_operands *operands, LLVMValueRef position)
{
    LLVMValueRef gradients[2];

    if (operands->lod)
        return build_resize(s, operands->lod, s->f32, true);
    for (unsigned axis = 0; axis < 2; axis++) {
        LLVMValueRef change =
            operands->gradient[axis] ?: subgroup_derivative(s, position, axis, false);

        gradients[axis] = padded(s, change, image->dimensions + image->is_cube, s->f32);
        if (image->is_cube)
            gradients[axis] = build_call(s, "__jitc_cube_gradient", LLVMVectorType(s->f32, 4),
                                         VALUES(padded(s, position, 3, s->f32), gradients[axis]));
    }
    return build_call(s, "__jitc_image_lod", s->f32,
                      VALUES(image->texels, gradients[0], gradients[1]));
}

static LLVMValueRef sample(struct spirv *s, bool compares, bool projects)
{
    struct image image = sampled_image_operand(s);
    struct image_operands operands = read_operands(s, 2 + compares);
    LLVMValueRef position = build_resize(s, operand(s, 1), s->f32, true);
    LLVMValueRef reference =
        compares ? build_resize(s, operand(s, 2), s->f32, true) : real_constant(s->f32, 0);

    if (projects) {
        LLVMValueRef divisor = build_part(s, position, image.dimensions);
        position = real_div(s, position, divisor);
        reference = real_div(s, reference, divisor);
    }

    LLVMValueRef lod = level_of_detail(s, &image, &operands, position);
    return call_for_texel(s, "__jitc_image_sample",
                          VALUES(image.texels, image.sampler, int32(s, image.dimensions),
                                 int32(s, image.is_cube), sample_position(s, &image, position),
                                 padded(s, operands.offset, image.dimensions, s->i32),
                                 operands.bias ? real_add(s, lod, operands.bias) : lod,
                                 operands.min_lod ?: real_constant(s->f32, -INFINITY),
                                 int32(s, compares), reference));
}

static LLVMValueRef gather(struct spirv *s, bool compares)
{
    struct image image = sampled_image_operand(s);
    struct image_operands operands = read_operands(s, 3);
    LLVMValueRef third = build_resize(s, operand(s, 2), compares ? s->f32 : s->i32, true);

    return call_for_texel(s, "__jitc_image_gather",
                          VALUES(image.texels, image.sampler, int32(s, image.is_cube),
                                 sample_position(s, &image, operand(s, 1)),
                                 padded(s, operands.offset, image.dimensions, s->i32),
                                 compares ? int32(s, 0) : third, int32(s, compares),
                                 compares ? third : real_constant(s->f32, 0)));
}

static LLVMValueRef query_lod(struct spirv *s)
{
    struct image image = sampled_image_operand(s);
    LLVMValueRef lod = level_of_detail(s, &image, &(struct image_operands){ 0 }, operand(s, 1));

    return call_for_texel(s, "__jitc_image_query_lod", VALUES(image.texels, image.sampler, lod));
}

/* Returns the width, the height, the depth or the number of layers, and the number of levels. */
static LLVMValueRef measure(struct spirv *s, const struct image *image, LLVMValueRef level)
{
    return build_call(
        s, "__jitc_image_size", LLVMVectorType(s->i32, 4),
        VALUES(image->texels, int32(s, image->dimensions), build_resize(s, level, s->i32, true)));
}

static LLVMValueRef query_size(struct spirv *s, LLVMValueRef level)
{
    struct image image = image_operand(s);
    LLVMValueRef size = build_resize(s, measure(s, &image, level), result_type(s)->llvm, false);
    LLVMValueRef result = constant_null(s, result_type(s));

    if (image.is_cube) {
        LLVMValueRef faces = build_part(s, size, LAYER);
        size = build_with_part(s, size, LAYER,
                               build_binary(s, LLVMUDiv, faces, int_like(faces, FACES)));
    }
    for (unsigned i = 0; i < image.dimensions + image.is_array; i++)
        result =
            build_with_part(s, result, i, build_part(s, size, i < image.dimensions ? i : LAYER));
    return result;
}

static LLVMValueRef query_levels(struct spirv *s)
{
    struct image image = image_operand(s);

    return build_resize(s, build_part(s, measure(s, &image, int32(s, 0)), LEVEL),
                        result_type(s)->llvm, false);
}

LLVMValueRef image_translate(struct spirv *s)
{
    switch (s->at->opcode) {
    case SpvOpSampledImage:
        return build_whole(s, result_type(s)->llvm, VALUES(operand(s, 0), operand(s, 1)));
    case SpvOpImage:
        return image_operand(s).texels;
    case SpvOpImageRead:
    case SpvOpImageFetch:
        return read_texel(s);
    case SpvOpImageWrite:
        return write_texel(s);
    case SpvOpImageSampleImplicitLod:
    case SpvOpImageSampleExplicitLod:
        return sample(s, false, false);
    case SpvOpImageSampleDrefImplicitLod:
    case SpvOpImageSampleDrefExplicitLod:
        return sample(s, true, false);
    case SpvOpImageSampleProjImplicitLod:
    case SpvOpImageSampleProjExplicitLod:
        return sample(s, false, true);
    case SpvOpImageSampleProjDrefImplicitLod:
    case SpvOpImageSampleProjDrefExplicitLod:
        return sample(s, true, true);
    case SpvOpImageGather:
    case SpvOpImageDrefGather:
        return gather(s, s->at->opcode == SpvOpImageDrefGather);
    case SpvOpImageQuerySize:
        return query_size(s, int32(s, 0));
    case SpvOpImageQuerySizeLod:
        return query_size(s, operand(s, 1));
    case SpvOpImageQueryLevels:
        return query_levels(s);
    case SpvOpImageQueryLod:
        return query_lod(s);
    default:
        return NULL;
    }
}
