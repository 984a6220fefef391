/* Making vectors, arrays and structs, and taking them apart. */
#include "daemon/compiler/languages/spirv/translate/translate.h"

#define UNDEFINED_COMPONENT UINT32_MAX

static LLVMValueRef construct(struct spirv *s)
{
    const struct type *type = result_type(s);
    LLVMValueRef whole = constant_null(s, type);
    uint32_t n = 0;

    for (unsigned i = 0; i < s->at->count; i++) {
        if (type->kind != TYPE_VECTOR) {
            whole = build_with_part(s, whole, i, operand_as(s, i, type_child(s, type, i)));
            continue;
        }

        LLVMValueRef part = operand(s, i);
        for (unsigned j = 0; j < width_of(LLVMTypeOf(part)); j++)
            whole = build_with_part(s, whole, n++, build_part(s, part, j));
    }
    return whole;
}

static LLVMValueRef extract(struct spirv *s)
{
    LLVMValueRef value = operand(s, 0);

    for (unsigned n = 1; n < s->at->count; n++)
        value = build_part(s, value, word(s, n));
    return value;
}

/* Returns @whole with the object inserted at the indices that start at operand @n. */
static LLVMValueRef insert(struct spirv *s, const struct type *type, LLVMValueRef whole, unsigned n)
{
    if (n >= s->at->count)
        return operand_as(s, 0, type);

    const struct type *child = type_child(s, type, word(s, n));
    LLVMValueRef old = n + 1 < s->at->count ? build_part(s, whole, word(s, n)) : NULL;
    return build_with_part(s, whole, word(s, n), insert(s, child, old, n + 1));
}

static LLVMValueRef shuffle(struct spirv *s)
{
    LLVMValueRef a = operand(s, 0), b = operand(s, 1), result = constant_null(s, result_type(s));
    unsigned width = width_of(LLVMTypeOf(a));

    /* LLVM's shuffle needs vectors of one length, so lanes move singly for the optimizer to join.
     */
    for (unsigned n = 2; n < s->at->count; n++) {
        uint32_t index = word(s, n);

        if (index != UNDEFINED_COMPONENT)
            result = build_with_part(s, result, n - 2,
                                     index < width ? build_part(s, a, index)
                                                   : build_part(s, b, index - width));
    }
    return result;
}

static LLVMValueRef vector_operand(struct spirv *s)
{
    struct value vector = operand_value(s, 0);

    if (vector.type->kind != TYPE_VECTOR)
        spirv_fail(s, "an operand is not a vector");
    return vector.llvm;
}

/* An index out of range gives zero, as get_global_id(3) must, where LLVM would give poison. */
static LLVMValueRef if_in_range(struct spirv *s, LLVMValueRef index, LLVMValueRef value)
{
    LLVMValueRef inside =
        build_icmp(s, LLVMIntULT, index, int_like(index, width_of(LLVMTypeOf(operand(s, 0)))));

    return build_select(s, inside, value, LLVMConstNull(LLVMTypeOf(value)));
}

LLVMValueRef composite_translate(struct spirv *s)
{
    switch (s->at->opcode) {
    case SpvOpUndef:
        return constant_null(s, result_type(s));
    case SpvOpCompositeConstruct:
        return construct(s);
    case SpvOpCompositeExtract:
        return extract(s);
    case SpvOpCompositeInsert:
        return insert(s, result_type(s), operand_as(s, 1, result_type(s)), 2);
    case SpvOpVectorShuffle:
        return shuffle(s);
    case SpvOpVectorExtractDynamic:
        return if_in_range(
            s, operand(s, 1),
            LLVMBuildExtractElement(s->builder, vector_operand(s), operand(s, 1), ""));
    case SpvOpVectorInsertDynamic:
        return if_in_range(s, operand(s, 2),
                           LLVMBuildInsertElement(s->builder, vector_operand(s), operand(s, 1),
                                                  operand(s, 2), ""));
    case SpvOpCopyLogical: /* Only memory has a layout, so the value is the same. */
        return operand(s, 0);
    default:
        return NULL;
    }
}
