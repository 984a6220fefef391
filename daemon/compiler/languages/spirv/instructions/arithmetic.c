/* Arithmetic, logic and comparisons. In SPIR-V, a division by zero or too long a shift gives an
 * undefined value. In LLVM it can make the whole program undefined, and a CPU would trap, so each
 * such case is given some value. */
#include "daemon/compiler/languages/spirv/translate/translate.h"

#include <math.h>

/* These tables give LLVM's number for each of SPIR-V's opcodes, or 0 if it has none. */
static const uint8_t binary_opcodes[] = {
    [SpvOpIAdd] = LLVMAdd,       [SpvOpISub] = LLVMSub,
    [SpvOpIMul] = LLVMMul,       [SpvOpFAdd] = LLVMFAdd,
    [SpvOpFSub] = LLVMFSub,      [SpvOpFMul] = LLVMFMul,
    [SpvOpFDiv] = LLVMFDiv,      [SpvOpVectorTimesScalar] = LLVMFMul,
    [SpvOpBitwiseAnd] = LLVMAnd, [SpvOpBitwiseOr] = LLVMOr,
    [SpvOpBitwiseXor] = LLVMXor, [SpvOpLogicalAnd] = LLVMAnd,
    [SpvOpLogicalOr] = LLVMOr,
};

static const uint8_t int_predicates[] = {
    [SpvOpIEqual] = LLVMIntEQ,        [SpvOpINotEqual] = LLVMIntNE,
    [SpvOpLogicalEqual] = LLVMIntEQ,  [SpvOpLogicalNotEqual] = LLVMIntNE,
    [SpvOpPtrEqual] = LLVMIntEQ,      [SpvOpPtrNotEqual] = LLVMIntNE,
    [SpvOpULessThan] = LLVMIntULT,    [SpvOpULessThanEqual] = LLVMIntULE,
    [SpvOpUGreaterThan] = LLVMIntUGT, [SpvOpUGreaterThanEqual] = LLVMIntUGE,
    [SpvOpSLessThan] = LLVMIntSLT,    [SpvOpSLessThanEqual] = LLVMIntSLE,
    [SpvOpSGreaterThan] = LLVMIntSGT, [SpvOpSGreaterThanEqual] = LLVMIntSGE,
};

static const uint8_t real_predicates[] = {
    [SpvOpFOrdEqual] = LLVMRealOEQ,
    [SpvOpFUnordEqual] = LLVMRealUEQ,
    [SpvOpFOrdNotEqual] = LLVMRealONE,
    [SpvOpFUnordNotEqual] = LLVMRealUNE,
    [SpvOpFOrdLessThan] = LLVMRealOLT,
    [SpvOpFUnordLessThan] = LLVMRealULT,
    [SpvOpFOrdGreaterThan] = LLVMRealOGT,
    [SpvOpFUnordGreaterThan] = LLVMRealUGT,
    [SpvOpFOrdLessThanEqual] = LLVMRealOLE,
    [SpvOpFUnordLessThanEqual] = LLVMRealULE,
    [SpvOpFOrdGreaterThanEqual] = LLVMRealOGE,
    [SpvOpFUnordGreaterThanEqual] = LLVMRealUGE,
    [SpvOpOrdered] = LLVMRealORD,
    [SpvOpUnordered] = LLVMRealUNO,
    [SpvOpLessOrGreater] = LLVMRealONE,
};

#define ROW(table, opcode) ((size_t)(opcode) < COUNT_OF(table) ? (table)[opcode] : 0)

static LLVMValueRef divide(struct spirv *s, LLVMOpcode opcode)
{
    LLVMValueRef a = operand(s, 0), b = operand(s, 1);
    LLVMValueRef traps = build_icmp(s, LLVMIntEQ, b, int_like(b, 0));

    if (opcode == LLVMSDiv || opcode == LLVMSRem) {
        LLVMValueRef lowest = int_constant(LLVMTypeOf(a), 1ULL << (bits_of(LLVMTypeOf(a)) - 1));
        LLVMValueRef is_lowest = build_icmp(s, LLVMIntEQ, a, lowest);

        traps =
            int_or(s, traps, int_and(s, is_lowest, build_icmp(s, LLVMIntEQ, b, int_like(b, -1))));
    }
    return build_binary(s, opcode, a, build_select(s, traps, int_like(b, 1), b));
}

/* Returns the remainder with the sign of the divisor. */
static LLVMValueRef signed_modulo(struct spirv *s)
{
    LLVMValueRef b = operand(s, 1), remainder = divide(s, LLVMSRem);
    LLVMValueRef signs_differ = build_icmp(s, LLVMIntSLT, int_xor(s, remainder, b), int_like(b, 0));

    return build_select(s, int_and(s, signs_differ, build_nonzero(s, remainder)),
                        int_add(s, remainder, b), remainder);
}

static LLVMValueRef real_modulo(struct spirv *s)
{
    LLVMValueRef a = operand(s, 0), b = operand(s, 1);

    /* Vulkan asks only for the precision of this formula. */
    if (!s->is_opencl)
        return real_sub(s, a,
                        real_mul(s, b, build_intrinsic(s, "floor", VALUES(real_div(s, a, b)))));

    LLVMValueRef remainder = builtin_math(s, "fmod", VALUES(a, b));
    LLVMValueRef signed_as_b = build_intrinsic(s, "copysign", VALUES(remainder, b));
    return build_select(s, build_fcmp(s, LLVMRealONE, remainder, signed_as_b),
                        real_add(s, remainder, b), signed_as_b);
}

LLVMValueRef arithmetic_shift(struct spirv *s, LLVMOpcode opcode, LLVMValueRef value,
                              LLVMValueRef count)
{
    LLVMTypeRef type = LLVMTypeOf(value);

    count = build_resize(s, count, type, false);
    return build_binary(s, opcode, value, int_and(s, count, int_like(count, bits_of(type) - 1)));
}

static LLVMValueRef classify(struct spirv *s, LLVMRealPredicate predicate, double bound)
{
    LLVMValueRef size = build_intrinsic(s, "fabs", VALUES(operand(s, 0)));

    return build_fcmp(s, predicate, size, real_like(size, bound));
}

static LLVMValueRef is_normal(struct spirv *s)
{
    unsigned bits = bits_of(LLVMTypeOf(operand(s, 0)));
    LLVMValueRef large_enough = classify(s, LLVMRealOGE,
                                         bits == 16   ? 0x1p-14
                                         : bits == 32 ? 0x1p-126
                                                      : 0x1p-1022);

    return int_and(s, large_enough, classify(s, LLVMRealOLT, INFINITY));
}

static LLVMValueRef sign_bit(struct spirv *s)
{
    LLVMTypeRef type = LLVMTypeOf(operand(s, 0));
    LLVMValueRef bits = build_bitcast(
        s, operand(s, 0), ir_shaped_like(type, LLVMIntTypeInContext(s->context, bits_of(type))));

    return build_icmp(s, LLVMIntSLT, bits, int_like(bits, 0));
}

static LLVMValueRef pointer_difference(struct spirv *s)
{
    struct value a = operand_pointer(s, 0);
    LLVMTypeRef element = LLVMArrayType2(s->i8, a.type->stride ?: 1);

    return build_resize(
        s, LLVMBuildPtrDiff2(s->builder, element, a.llvm, operand_as(s, 1, a.type), ""),
        result_type(s)->llvm, true);
}

static LLVMValueRef translate_irregular(struct spirv *s)
{
    switch (s->at->opcode) {
    case SpvOpSNegate:
        return LLVMBuildNeg(s->builder, operand(s, 0), "");
    case SpvOpFNegate:
        return LLVMBuildFNeg(s->builder, operand(s, 0), "");
    case SpvOpNot:
    case SpvOpLogicalNot:
        return LLVMBuildNot(s->builder, operand(s, 0), "");
    case SpvOpUDiv:
        return divide(s, LLVMUDiv);
    case SpvOpSDiv:
        return divide(s, LLVMSDiv);
    case SpvOpUMod:
        return divide(s, LLVMURem);
    case SpvOpSRem:
        return divide(s, LLVMSRem);
    case SpvOpSMod:
        return signed_modulo(s);
    case SpvOpShiftLeftLogical:
        return arithmetic_shift(s, LLVMShl, operand(s, 0), operand(s, 1));
    case SpvOpShiftRightLogical:
        return arithmetic_shift(s, LLVMLShr, operand(s, 0), operand(s, 1));
    case SpvOpShiftRightArithmetic:
        return arithmetic_shift(s, LLVMAShr, operand(s, 0), operand(s, 1));
    case SpvOpSelect:
        return build_select(s, operand(s, 0), operand(s, 1), operand(s, 2));
    default:
        return NULL;
    }
}

LLVMValueRef arithmetic_translate(struct spirv *s)
{
    SpvOp opcode = s->at->opcode;

    if (ROW(binary_opcodes, opcode))
        return build_binary(s, binary_opcodes[opcode], operand(s, 0), operand(s, 1));
    if (ROW(int_predicates, opcode))
        return build_icmp(s, int_predicates[opcode], operand(s, 0), operand(s, 1));
    if (ROW(real_predicates, opcode))
        return build_fcmp(s, real_predicates[opcode], operand(s, 0), operand(s, 1));
    return translate_irregular(s);
}

LLVMValueRef arithmetic_translate_in_function(struct spirv *s)
{
    switch (s->at->opcode) {
    case SpvOpFRem:
        return builtin_math(s, "fmod", VALUES(operand(s, 0), operand(s, 1)));
    case SpvOpFMod:
        return real_modulo(s);
    case SpvOpDot:
        return build_dot(s, operand(s, 0), operand(s, 1));
    case SpvOpAny:
        return build_reduce(s, LLVMOr, operand(s, 0));
    case SpvOpAll:
        return build_reduce(s, LLVMAnd, operand(s, 0));
    case SpvOpIsNan:
        return build_fcmp(s, LLVMRealUNO, operand(s, 0), operand(s, 0));
    case SpvOpIsInf:
        return classify(s, LLVMRealOEQ, INFINITY);
    case SpvOpIsFinite:
        return classify(s, LLVMRealOLT, INFINITY);
    case SpvOpIsNormal:
        return is_normal(s);
    case SpvOpSignBitSet:
        return sign_bit(s);
    case SpvOpPtrDiff:
        return pointer_difference(s);
    default:
        return NULL;
    }
}
