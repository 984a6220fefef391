/* The values of ids, as the translator of each instruction asks for them. */
#include "daemon/compiler/languages/spirv/translate/translate.h"

#define MAX_DEPTH 1000

struct value value_of(const struct type *type, LLVMValueRef llvm)
{
    return (struct value){ .type = type,
                           .llvm = llvm,
                           .pointee = type->kind == TYPE_POINTER ? type->element : NULL };
}

struct value value_get(struct spirv *s, uint32_t id)
{
    struct definition *definition = definition_get(s, id);

    if (definition->variable ||
        (!definition->value.llvm && definition->instruction < s->first_function))
        definition->value = s->evaluate_global(s, definition);
    if (!definition->value.llvm)
        spirv_fail(s, "%%%u has no value here", id);
    return definition->value;
}

const struct type *result_type(struct spirv *s)
{
    return type_get(s, s->at->type);
}

struct value operand_value(struct spirv *s, unsigned n)
{
    return value_get(s, word(s, n));
}

struct value operand_pointer(struct spirv *s, unsigned n)
{
    struct value value = operand_value(s, n);

    if (!value.pointee)
        spirv_fail(s, "%%%u is not a pointer", word(s, n));
    return value;
}

LLVMValueRef operand(struct spirv *s, unsigned n)
{
    struct value value = operand_value(s, n);

    /* Such a pointer would lose the matrix's layout, which is not part of its type. */
    if (value.pointee && value.pointee != value.type->element)
        spirv_fail(s, "passing on a pointer to a matrix in a block is not supported");
    return value.llvm;
}

LLVMValueRef operand_as(struct spirv *s, unsigned n, const struct type *type)
{
    LLVMValueRef value = operand(s, n);

    if (LLVMTypeOf(value) != type->llvm)
        spirv_fail(s, "%%%u is not of type %s", word(s, n), type_name(s, type));
    return value;
}

LLVMValueRef constant_null(struct spirv *s, const struct type *type)
{
    if (type->llvm == s->none)
        spirv_fail(s, "%s has no values", type_name(s, type));
    /* AMD's null is not zero in every address space. */
    if (type->kind == TYPE_POINTER && LLVMGetPointerAddressSpace(type->llvm) != SPACE_GENERIC)
        return LLVMConstAddrSpaceCast(
            LLVMConstNull(LLVMPointerTypeInContext(s->context, SPACE_GENERIC)), type->llvm);
    return LLVMConstNull(type->llvm);
}

void constant_enter(struct spirv *s)
{
    if (++s->constant_depth > MAX_DEPTH)
        spirv_fail(s, "constants are nested more than %d deep", MAX_DEPTH);
}

uint64_t constant_integer(struct spirv *s, uint32_t id)
{
    LLVMValueRef value = value_get(s, id).llvm;

    if (!LLVMIsAConstantInt(value))
        spirv_fail(s, "%%%u is not a constant integer", id);
    return LLVMConstIntGetZExtValue(value);
}

uint64_t constant_bits(struct spirv *s, uint32_t id)
{
    struct value value = value_get(s, id);
    return LLVMConstIntGetZExtValue(
        LLVMConstBitCast(value.llvm, LLVMIntTypeInContext(s->context, value.type->bits)));
}
