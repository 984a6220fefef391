/* Integer instructions for bit fields, carries, wide products and dot products. */
#include "daemon/compiler/languages/spirv/translate/translate.h"

#define PACKED_COMPONENTS 4

/* Returns operand @n, an offset or a count, in the type of @base. */
static LLVMValueRef amount(struct spirv *s, unsigned n, LLVMValueRef base)
{
    return build_splat(s, build_resize(s, operand(s, n), LLVMTypeOf(base), false),
                       LLVMTypeOf(base));
}

static LLVMValueRef extract_field(struct spirv *s, LLVMOpcode shift_right)
{
    LLVMValueRef base = operand(s, 0), offset = amount(s, 1, base), count = amount(s, 2, base);
    LLVMValueRef unused = int_sub(s, int_like(base, bits_of(LLVMTypeOf(base))), count);
    LLVMValueRef at_top = arithmetic_shift(s, LLVMShl, base, int_sub(s, unused, offset));

    return build_select(s, build_nonzero(s, count),
                        arithmetic_shift(s, shift_right, at_top, unused), int_like(base, 0));
}

static LLVMValueRef insert_field(struct spirv *s)
{
    LLVMValueRef base = operand(s, 0), offset = amount(s, 2, base), count = amount(s, 3, base);
    LLVMValueRef unused = int_sub(s, int_like(base, bits_of(LLVMTypeOf(base))), count);
    LLVMValueRef mask = arithmetic_shift(
        s, LLVMShl, arithmetic_shift(s, LLVMLShr, int_like(base, -1), unused), offset);
    LLVMValueRef changes =
        int_and(s, int_xor(s, base, arithmetic_shift(s, LLVMShl, operand(s, 1), offset)), mask);

    return build_select(s, build_nonzero(s, count), int_xor(s, base, changes), base);
}

static LLVMValueRef with_carry(struct spirv *s, LLVMOpcode opcode)
{
    LLVMValueRef a = operand(s, 0), b = operand(s, 1), result = build_binary(s, opcode, a, b);
    LLVMValueRef carry =
        opcode == LLVMAdd ? build_icmp(s, LLVMIntULT, result, a) : build_icmp(s, LLVMIntULT, a, b);

    return build_whole(s, result_type(s)->llvm,
                       VALUES(result, build_resize(s, carry, LLVMTypeOf(a), false)));
}

static LLVMValueRef wide_product(struct spirv *s, bool is_signed)
{
    LLVMTypeRef type = LLVMTypeOf(operand(s, 0)),
                wide = LLVMIntTypeInContext(s->context, 2 * bits_of(type));
    LLVMValueRef a = build_resize(s, operand(s, 0), wide, is_signed);
    LLVMValueRef product = int_mul(s, a, build_resize(s, operand(s, 1), wide, is_signed));
    LLVMValueRef high = build_binary(s, LLVMLShr, product, int_like(product, bits_of(type)));

    return build_whole(
        s, result_type(s)->llvm,
        VALUES(build_resize(s, product, type, false), build_resize(s, high, type, false)));
}

static LLVMValueRef dot_operand(struct spirv *s, unsigned n, bool is_signed)
{
    LLVMValueRef value = operand(s, n);

    if (LLVMTypeOf(value) == s->i32)
        value = build_bitcast(s, value, LLVMVectorType(s->i8, PACKED_COMPONENTS));
    return build_resize(s, value, result_type(s)->llvm, is_signed);
}

static LLVMValueRef integer_dot(struct spirv *s, bool first_signed, bool second_signed,
                                bool accumulate)
{
    LLVMValueRef first = dot_operand(s, 0, first_signed);
    LLVMValueRef sum =
        build_reduce(s, LLVMAdd, int_mul(s, first, dot_operand(s, 1, second_signed)));

    if (!accumulate)
        return sum;
    return build_intrinsic(s, first_signed ? "sadd.sat" : "uadd.sat",
                           VALUES(sum, operand_as(s, 2, result_type(s))));
}

LLVMValueRef bits_translate(struct spirv *s)
{
    SpvOp opcode = s->at->opcode;

    switch (opcode) {
    case SpvOpBitFieldSExtract:
        return extract_field(s, LLVMAShr);
    case SpvOpBitFieldUExtract:
        return extract_field(s, LLVMLShr);
    case SpvOpBitFieldInsert:
        return insert_field(s);
    case SpvOpBitReverse:
        return build_intrinsic(s, "bitreverse", VALUES(operand(s, 0)));
    case SpvOpBitCount:
        return build_resize(s, build_intrinsic(s, "ctpop", VALUES(operand(s, 0))),
                            result_type(s)->llvm, false);
    case SpvOpIAddCarry:
        return with_carry(s, LLVMAdd);
    case SpvOpISubBorrow:
        return with_carry(s, LLVMSub);
    case SpvOpUMulExtended:
    case SpvOpSMulExtended:
        return wide_product(s, opcode == SpvOpSMulExtended);
    case SpvOpSDot:
    case SpvOpSDotAccSat:
        return integer_dot(s, true, true, opcode == SpvOpSDotAccSat);
    case SpvOpUDot:
    case SpvOpUDotAccSat:
        return integer_dot(s, false, false, opcode == SpvOpUDotAccSat);
    case SpvOpSUDot:
    case SpvOpSUDotAccSat:
        return integer_dot(s, true, false, opcode == SpvOpSUDotAccSat);
    default:
        return NULL;
    }
}
