/* Conversions between numbers and between pointers. */
#include "daemon/compiler/languages/spirv/translate/translate.h"

#define HALF_MIN_NORMAL 0x1p-14

const char *conversion_rounding_suffix(struct spirv *s, uint32_t mode)
{
    static const char *const suffixes[] = {
        [SpvFPRoundingModeRTE] = "_rte",
        [SpvFPRoundingModeRTZ] = "_rtz",
        [SpvFPRoundingModeRTP] = "_rtp",
        [SpvFPRoundingModeRTN] = "_rtn",
    };

    if (mode >= COUNT_OF(suffixes))
        spirv_unsupported(s, "FPRoundingMode", mode);
    return suffixes[mode];
}

static const char *opencl_scalar_name(LLVMTypeRef type)
{
    switch (bits_of(type)) {
    case 8:
        return "char";
    case 16:
        return is_real(type) ? "half" : "short";
    case 32:
        return is_real(type) ? "float" : "int";
    default:
        return is_real(type) ? "double" : "long";
    }
}

/* Saturation and directed rounding are left to convert_T(). */
static LLVMValueRef convert_in_library(struct spirv *s, bool from_signed, bool to_signed,
                                       bool saturate, const struct decoration *rounding)
{
    LLVMTypeRef type = result_type(s)->llvm;
    const char *name = spirv_format(
        s, "convert_%s%s%s%s%s", to_signed ? "" : "u", opencl_scalar_name(type),
        width_of(type) > 1 ? spirv_format(s, "%u", width_of(type)) : "", saturate ? "_sat" : "",
        rounding ? conversion_rounding_suffix(s, rounding->value) : "");

    if (!s->body.llvm)
        spirv_fail(s, "saturation and rounding modes are not supported in a constant");
    return builtin_call(s, name, (struct signature){ .unsigned_mask = !from_signed }, type,
                        VALUES(operand(s, 0)));
}

static LLVMValueRef convert(struct spirv *s, bool from_signed, bool to_signed, bool saturate)
{
    const struct decoration *rounding = decoration_get(s, s->at->id, SpvDecorationFPRoundingMode);
    LLVMTypeRef type = result_type(s)->llvm;
    LLVMValueRef value = operand(s, 0);
    bool from_real = is_real(LLVMTypeOf(value));

    if (rounding &&
        rounding->value == (is_real(type) ? SpvFPRoundingModeRTE : SpvFPRoundingModeRTZ))
        rounding = NULL;
    saturate |= decoration_get(s, s->at->id, SpvDecorationSaturatedConversion) && !is_real(type);
    if (rounding || saturate)
        return convert_in_library(s, from_signed, to_signed, saturate, rounding);

    if (from_real == is_real(type))
        return build_resize(s, value, type, from_signed);
    if (!from_real)
        return LLVMBuildCast(s->builder, from_signed ? LLVMSIToFP : LLVMUIToFP, value, type, "");

    /* A value out of range must give some number, since LLVM's poison would spread. */
    value = LLVMBuildCast(s->builder, to_signed ? LLVMFPToSI : LLVMFPToUI, value, type, "");
    return s->body.llvm && !s->constant_depth ? LLVMBuildFreeze(s->builder, value, "") : value;
}

static LLVMValueRef quantize_to_half(struct spirv *s)
{
    LLVMValueRef value = operand(s, 0);
    LLVMValueRef rounded =
        build_resize(s, build_resize(s, value, s->f16, true), LLVMTypeOf(value), true);
    LLVMValueRef below = build_fcmp(s, LLVMRealOLT, rounded, real_like(value, HALF_MIN_NORMAL));
    LLVMValueRef tiny =
        int_and(s, below, build_fcmp(s, LLVMRealOGT, rounded, real_like(value, -HALF_MIN_NORMAL)));

    return build_select(s, tiny, real_mul(s, rounded, real_like(value, 0)), rounded);
}

static LLVMValueRef reinterpret(struct spirv *s)
{
    struct value value = operand_value(s, 0);
    const struct type *type = result_type(s);

    if (value.pointee && type->kind == TYPE_POINTER)
        return LLVMBuildPointerCast(s->builder, value.llvm, type->llvm, "");
    if (value.pointee)
        value.llvm = LLVMBuildPtrToInt(s->builder, value.llvm, s->i64, "");

    LLVMTypeRef from = LLVMTypeOf(value.llvm),
                to = type->kind == TYPE_POINTER ? s->i64 : type->llvm;
    if (width_of(from) * bits_of(from) != width_of(to) * bits_of(to))
        spirv_fail(s, "a bit cast changes the number of bits");
    value.llvm = build_bitcast(s, value.llvm, to);
    return type->kind == TYPE_POINTER ? LLVMBuildIntToPtr(s->builder, value.llvm, type->llvm, "")
                                      : value.llvm;
}

LLVMValueRef conversion_translate(struct spirv *s)
{
    switch (s->at->opcode) {
    case SpvOpConvertFToS:
    case SpvOpConvertSToF:
    case SpvOpSConvert:
    case SpvOpFConvert:
        return convert(s, true, true, false);
    case SpvOpConvertFToU:
        return convert(s, true, false, false);
    case SpvOpConvertUToF:
        return convert(s, false, true, false);
    case SpvOpUConvert:
        return convert(s, false, false, false);
    case SpvOpSatConvertSToU:
        return convert(s, true, false, true);
    case SpvOpSatConvertUToS:
        return convert(s, false, true, true);
    case SpvOpQuantizeToF16:
        return quantize_to_half(s);
    case SpvOpConvertPtrToU:
        return LLVMBuildPtrToInt(s->builder, operand_pointer(s, 0).llvm, result_type(s)->llvm, "");
    case SpvOpConvertUToPtr:
        return LLVMBuildIntToPtr(s->builder, operand(s, 0), result_type(s)->llvm, "");
    case SpvOpBitcast:
    case SpvOpPtrCastToGeneric:
    case SpvOpGenericCastToPtr:
        return reinterpret(s);
    default:
        return NULL;
    }
}
