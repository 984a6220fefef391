/* GLSL.std.450. Transcendental functions come from OpenCL's library, which is more precise than
 * Vulkan asks. */
#include "daemon/compiler/languages/spirv/translate/translate.h"

#include <math.h>
#include <spirv/unified1/GLSL.std.450.h>

static const char *const intrinsics[GLSLstd450Count] = {
    [GLSLstd450Round] = "rint",  [GLSLstd450RoundEven] = "rint", [GLSLstd450Trunc] = "trunc",
    [GLSLstd450Floor] = "floor", [GLSLstd450Ceil] = "ceil",      [GLSLstd450FAbs] = "fabs",
    [GLSLstd450Sqrt] = "sqrt",   [GLSLstd450Fma] = "fmuladd",    [GLSLstd450FMin] = "minnum",
    [GLSLstd450FMax] = "maxnum", [GLSLstd450NMin] = "minnum",    [GLSLstd450NMax] = "maxnum",
    [GLSLstd450UMin] = "umin",   [GLSLstd450UMax] = "umax",      [GLSLstd450SMin] = "smin",
    [GLSLstd450SMax] = "smax",
};

static const char *const builtins[GLSLstd450Count] = {
    [GLSLstd450Sin] = "sin",           [GLSLstd450Cos] = "cos",     [GLSLstd450Tan] = "tan",
    [GLSLstd450Asin] = "asin",         [GLSLstd450Acos] = "acos",   [GLSLstd450Atan] = "atan",
    [GLSLstd450Sinh] = "sinh",         [GLSLstd450Cosh] = "cosh",   [GLSLstd450Tanh] = "tanh",
    [GLSLstd450Asinh] = "asinh",       [GLSLstd450Acosh] = "acosh", [GLSLstd450Atanh] = "atanh",
    [GLSLstd450Atan2] = "atan2",       [GLSLstd450Pow] = "pow",     [GLSLstd450Exp] = "exp",
    [GLSLstd450Log] = "log",           [GLSLstd450Exp2] = "exp2",   [GLSLstd450Log2] = "log2",
    [GLSLstd450InverseSqrt] = "rsqrt",
};

#define MAX_OPERANDS 3

static LLVMValueRef clamp(struct spirv *s, const char *max, const char *min, LLVMValueRef x,
                          LLVMValueRef low, LLVMValueRef high)
{
    return build_intrinsic(s, min, VALUES(build_intrinsic(s, max, VALUES(x, low)), high));
}

static LLVMValueRef clamp_real(struct spirv *s, LLVMValueRef x, double low, double high)
{
    return clamp(s, "maxnum", "minnum", x, real_like(x, low), real_like(x, high));
}

static LLVMValueRef real_sign(struct spirv *s, LLVMValueRef x)
{
    LLVMValueRef one = build_intrinsic(s, "copysign", VALUES(real_like(x, 1), x));

    return build_select(s, build_fcmp(s, LLVMRealONE, x, real_like(x, 0)), one, x);
}

static LLVMValueRef mix(struct spirv *s, LLVMValueRef x, LLVMValueRef y, LLVMValueRef a)
{
    LLVMValueRef of_x = real_mul(s, x, real_sub(s, real_like(a, 1), a));

    return real_add(s, of_x, real_mul(s, y, a));
}

static LLVMValueRef smooth_step(struct spirv *s, LLVMValueRef low, LLVMValueRef high,
                                LLVMValueRef x)
{
    LLVMValueRef above = real_sub(s, x, low);
    LLVMValueRef t = clamp_real(s, real_div(s, above, real_sub(s, high, low)), 0, 1),
                 square = real_mul(s, t, t);

    return real_mul(s, square, real_sub(s, real_like(t, 3), real_mul(s, real_like(t, 2), t)));
}

static LLVMValueRef most_significant_bit(struct spirv *s, LLVMValueRef x)
{
    LLVMValueRef zeros = build_intrinsic(s, "ctlz", VALUES(x, int_constant(s->i1, 0)));

    return int_sub(s, int_like(x, bits_of(LLVMTypeOf(x)) - 1), zeros);
}

static LLVMValueRef least_significant_bit(struct spirv *s, LLVMValueRef x)
{
    LLVMValueRef zeros = build_intrinsic(s, "cttz", VALUES(x, int_constant(s->i1, 0)));

    return build_select(s, build_nonzero(s, x), zeros, int_like(x, -1));
}

static LLVMValueRef translate_scalar(struct spirv *s, uint32_t opcode, LLVMValueRef x,
                                     LLVMValueRef y, LLVMValueRef z)
{
    switch (opcode) {
    case GLSLstd450SAbs:
        return build_intrinsic(s, "abs", VALUES(x, int_constant(s->i1, 0)));
    case GLSLstd450FSign:
        return real_sign(s, x);
    case GLSLstd450SSign:
        return clamp(s, "smax", "smin", x, int_like(x, -1), int_like(x, 1));
    case GLSLstd450Fract:
        return real_sub(s, x, build_intrinsic(s, "floor", VALUES(x)));
    case GLSLstd450Radians:
        return real_mul(s, x, real_like(x, M_PI / 180));
    case GLSLstd450Degrees:
        return real_mul(s, x, real_like(x, 180 / M_PI));
    case GLSLstd450FClamp:
    case GLSLstd450NClamp:
        return clamp(s, "maxnum", "minnum", x, y, z);
    case GLSLstd450UClamp:
        return clamp(s, "umax", "umin", x, y, z);
    case GLSLstd450SClamp:
        return clamp(s, "smax", "smin", x, y, z);
    case GLSLstd450FMix:
        return mix(s, x, y, z);
    case GLSLstd450Step:
        return build_select(s, build_fcmp(s, LLVMRealOLT, y, x), real_like(x, 0), real_like(x, 1));
    case GLSLstd450SmoothStep:
        return smooth_step(s, x, y, z);
    case GLSLstd450Ldexp:
        return builtin_math(s, "ldexp", VALUES(x, build_resize(s, y, s->i32, true)));
    case GLSLstd450FindILsb:
        return least_significant_bit(s, x);
    case GLSLstd450FindUMsb:
        return most_significant_bit(s, x);
    case GLSLstd450FindSMsb:
        return most_significant_bit(
            s, int_xor(s, x, arithmetic_shift(s, LLVMAShr, x, int_like(x, -1))));
    default:
        return NULL;
    }
}

/* Translates modf() and frexp(), whose second result goes through a pointer or into a struct. */
static LLVMValueRef split(struct spirv *s, const char *name, LLVMValueRef x)
{
    bool into_struct = s->at->count == 1;
    const struct type *second_type =
        into_struct ? type_child(s, result_type(s), 1) : operand_pointer(s, 1).pointee;
    LLVMValueRef second, first = builtin_math_pair(s, name, VALUES(x), second_type->llvm, &second);

    if (into_struct)
        return build_whole(s, result_type(s)->llvm, VALUES(first, second));
    memory_store_through(s, operand_pointer(s, 1), second);
    return first;
}

static double largest_normalized(unsigned bits, bool is_signed)
{
    return (1U << (bits - is_signed)) - 1;
}

static LLVMValueRef pack_normalized(struct spirv *s, LLVMValueRef x, unsigned bits, bool is_signed)
{
    LLVMValueRef scaled = real_mul(s, clamp_real(s, x, -is_signed, 1),
                                   real_like(x, largest_normalized(bits, is_signed)));
    LLVMValueRef whole = LLVMBuildFPToSI(s->builder, build_intrinsic(s, "rint", VALUES(scaled)),
                                         ir_shaped_like(LLVMTypeOf(x), s->i32), "");

    return build_bitcast(s, build_resize(s, whole, LLVMIntTypeInContext(s->context, bits), false),
                         s->i32);
}

static LLVMValueRef unpack_normalized(struct spirv *s, LLVMValueRef x, unsigned bits,
                                      bool is_signed)
{
    LLVMValueRef parts =
        build_bitcast(s, x, LLVMVectorType(LLVMIntTypeInContext(s->context, bits), 32 / bits));
    LLVMValueRef reals = LLVMBuildCast(s->builder, is_signed ? LLVMSIToFP : LLVMUIToFP, parts,
                                       result_type(s)->llvm, "");

    /* The division is exact, so that the largest value gives 1. */
    reals =
        LLVMBuildFDiv(s->builder, reals, real_like(reals, largest_normalized(bits, is_signed)), "");
    return is_signed ? clamp_real(s, reals, -1, 1) : reals;
}

static LLVMValueRef translate_packing(struct spirv *s, uint32_t opcode, LLVMValueRef x)
{
    switch (opcode) {
    case GLSLstd450Modf:
    case GLSLstd450ModfStruct:
        return split(s, "modf", x);
    case GLSLstd450Frexp:
    case GLSLstd450FrexpStruct:
        return split(s, "frexp", x);
    case GLSLstd450PackSnorm4x8:
    case GLSLstd450PackUnorm4x8:
        return pack_normalized(s, x, 8, opcode == GLSLstd450PackSnorm4x8);
    case GLSLstd450PackSnorm2x16:
    case GLSLstd450PackUnorm2x16:
        return pack_normalized(s, x, 16, opcode == GLSLstd450PackSnorm2x16);
    case GLSLstd450UnpackSnorm4x8:
    case GLSLstd450UnpackUnorm4x8:
        return unpack_normalized(s, x, 8, opcode == GLSLstd450UnpackSnorm4x8);
    case GLSLstd450UnpackSnorm2x16:
    case GLSLstd450UnpackUnorm2x16:
        return unpack_normalized(s, x, 16, opcode == GLSLstd450UnpackSnorm2x16);
    case GLSLstd450PackHalf2x16:
        return build_bitcast(s, build_resize(s, x, s->f16, true), s->i32);
    case GLSLstd450UnpackHalf2x16:
        return build_resize(s, build_bitcast(s, x, LLVMVectorType(s->f16, 2)), s->f32, true);
    case GLSLstd450PackDouble2x32:
    case GLSLstd450UnpackDouble2x32:
        return build_bitcast(s, x, result_type(s)->llvm);
    default:
        return NULL;
    }
}

static LLVMValueRef length(struct spirv *s, LLVMValueRef x)
{
    if (width_of(LLVMTypeOf(x)) == 1)
        return build_intrinsic(s, "fabs", VALUES(x));
    return build_intrinsic(s, "sqrt", VALUES(build_dot(s, x, x)));
}

static LLVMValueRef cross(struct spirv *s, LLVMValueRef x, LLVMValueRef y)
{
    LLVMValueRef parts[3];

    for (unsigned i = 0; i < 3; i++) {
        unsigned j = (i + 1) % 3, k = (i + 2) % 3;
        LLVMValueRef forward = real_mul(s, build_part(s, x, j), build_part(s, y, k));

        parts[i] = real_sub(s, forward, real_mul(s, build_part(s, x, k), build_part(s, y, j)));
    }
    return build_whole(s, LLVMTypeOf(x), parts, 3);
}

static LLVMValueRef face_forward(struct spirv *s, LLVMValueRef normal, LLVMValueRef incident,
                                 LLVMValueRef reference)
{
    LLVMValueRef along = build_dot(s, reference, incident),
                 flipped = LLVMBuildFNeg(s->builder, normal, "");

    return build_select(s, build_fcmp(s, LLVMRealOLT, along, real_like(along, 0)), normal, flipped);
}

static LLVMValueRef reflect(struct spirv *s, LLVMValueRef incident, LLVMValueRef normal)
{
    LLVMValueRef along = build_dot(s, normal, incident);

    return real_sub(s, incident, real_mul(s, real_add(s, along, along), normal));
}

static LLVMValueRef refract(struct spirv *s, LLVMValueRef incident, LLVMValueRef normal,
                            LLVMValueRef ratio)
{
    LLVMValueRef along = build_dot(s, normal, incident), one = real_like(along, 1);
    LLVMValueRef eta = build_resize(s, ratio, LLVMTypeOf(along), true),
                 eta_squared = real_mul(s, eta, eta);
    LLVMValueRef k =
        real_sub(s, one, real_mul(s, eta_squared, real_sub(s, one, real_mul(s, along, along))));
    LLVMValueRef root = build_intrinsic(s, "sqrt", VALUES(k));
    LLVMValueRef bend = real_mul(s, real_add(s, real_mul(s, eta, along), root), normal);
    LLVMValueRef ray = real_sub(s, real_mul(s, eta, incident), bend);

    return build_select(s, build_fcmp(s, LLVMRealOLT, k, real_like(k, 0)), real_like(ray, 0), ray);
}

static LLVMValueRef translate_geometric(struct spirv *s, uint32_t opcode, LLVMValueRef x,
                                        LLVMValueRef y, LLVMValueRef z)
{
    switch (opcode) {
    case GLSLstd450Length:
        return length(s, x);
    case GLSLstd450Distance:
        return length(s, real_sub(s, x, y));
    case GLSLstd450Normalize:
        return real_div(s, x, length(s, x));
    case GLSLstd450Cross:
        return cross(s, x, y);
    case GLSLstd450FaceForward:
        return face_forward(s, x, y, z);
    case GLSLstd450Reflect:
        return reflect(s, x, y);
    case GLSLstd450Refract:
        return refract(s, x, y, z);
    case GLSLstd450InterpolateAtCentroid: /* A pixel has one sample, at its centre. */
    case GLSLstd450InterpolateAtSample:
        return graphics_interpolate(s, NULL);
    case GLSLstd450InterpolateAtOffset:
        return graphics_interpolate(s, y);
    case GLSLstd450Determinant:
        return matrix_determinant(s, operand_value(s, 0));
    case GLSLstd450MatrixInverse:
        return matrix_inverse(s, operand_value(s, 0));
    default:
        return NULL;
    }
}

LLVMValueRef glsl_std_translate(struct spirv *s, uint32_t opcode)
{
    LLVMValueRef operands[MAX_OPERANDS];
    unsigned n = s->at->count;

    /* The parser has checked that each instruction has the operands that it needs. */
    if (opcode >= GLSLstd450Count || n == 0 || n > MAX_OPERANDS)
        return NULL;
    for (unsigned i = 0; i < MAX_OPERANDS; i++)
        operands[i] = i < n ? operand(s, i) : NULL;

    if (intrinsics[opcode])
        return build_intrinsic(s, intrinsics[opcode], operands, n);
    if (builtins[opcode])
        return builtin_math(s, builtins[opcode], operands, n);
    return translate_scalar(s, opcode, operands[0], operands[1], operands[2])
               ?: translate_geometric(s, opcode, operands[0], operands[1], operands[2])
                      ?: translate_packing(s, opcode, operands[0]);
}
