/* Constants and their specialization. An operation on constants goes through the same code as one
 * in a function: LLVM's builder folds it. */
#include "daemon/compiler/languages/spirv/translate/translate.h"

#include <inttypes.h>

/* This is as many elements as one instruction could list. */
#define MAX_REPLICAS 0xffff

static LLVMValueRef scalar_constant(struct spirv *s, const struct type *type)
{
    uint64_t bits = word(s, 0);

    if (type->kind != TYPE_INT && type->kind != TYPE_FLOAT && type->kind != TYPE_ENCODED_FLOAT)
        spirv_fail(s, "a constant is not a number");
    if (type->bits == 64)
        bits |= (uint64_t)word(s, 1) << 32;
    return LLVMConstBitCast(int_constant(LLVMIntTypeInContext(s->context, type->bits), bits),
                            type->llvm);
}

static LLVMValueRef composite_constant(struct spirv *s, const struct type *type, bool is_replicated)
{
    /* A specialized length need not match, and the validator cannot know. */
    if (!type_is_composite(type) ||
        (is_replicated ? type->length > MAX_REPLICAS : s->at->count != type->length))
        spirv_fail(s, "a constant %s is given %u elements", type_name(s, type), s->at->count);

    LLVMValueRef *parts = NEW(s, LLVMValueRef, type->length);
    for (uint32_t i = 0; i < type->length; i++)
        parts[i] = operand_as(s, is_replicated ? 0 : i, type_child(s, type, i));

    if (type->kind == TYPE_VECTOR)
        return LLVMConstVector(parts, type->length);
    if (type->kind == TYPE_STRUCT)
        return LLVMConstStructInContext(s->context, parts, type->length,
                                        LLVMIsPackedStruct(type->llvm));
    return LLVMConstArray2(type->element->llvm, parts, type->length);
}

/* An operation that does not fold becomes an instruction, so it needs a function to own it. */
static struct value translate_anywhere(struct spirv *s)
{
    if (LLVMGetInsertBlock(s->builder))
        return dispatch_expression(s);

    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(s->context), NULL, 0, false);
    LLVMValueRef scratch = LLVMAddFunction(s->module, "", type);
    LLVMPositionBuilderAtEnd(s->builder, LLVMAppendBasicBlockInContext(s->context, scratch, ""));
    struct value value = dispatch_expression(s);
    if (value.llvm && !LLVMIsConstant(value.llvm))
        value.llvm = NULL;
    LLVMClearInsertionPosition(s->builder);
    LLVMDeleteFunction(scratch);
    return value;
}

static struct value folded_operation(struct spirv *s)
{
    const struct instruction *outer = s->at;
    struct instruction inner = *outer;

    inner.opcode = word(s, 0);
    inner.operands++;
    inner.count--;

    s->at = &inner;
    struct value value = translate_anywhere(s);
    s->at = outer;
    if (!value.llvm || !LLVMIsConstant(value.llvm))
        spirv_fail(s, "%s is not supported in a constant",
                   spirv_name(s, "instruction", inner.opcode));
    return value;
}

static struct value evaluate(struct spirv *s)
{
    const struct type *type = result_type(s);

    switch ((uint32_t)s->at->opcode) {
    case SpvOpConstantTrue:
    case SpvOpSpecConstantTrue:
        return value_of(type, int_constant(s->i1, 1));
    case SpvOpConstantFalse:
    case SpvOpSpecConstantFalse:
        return value_of(type, int_constant(s->i1, 0));
    case SpvOpConstant:
    case SpvOpSpecConstant:
        return value_of(type, scalar_constant(s, type));
    case SpvOpConstantComposite:
    case SpvOpSpecConstantComposite:
        return value_of(type, composite_constant(s, type, false));
    case OP_CONSTANT_COMPOSITE_REPLICATE:
    case OP_SPEC_CONSTANT_COMPOSITE_REPLICATE:
        return value_of(type, composite_constant(s, type, true));
    case SpvOpConstantNull:
    case SpvOpUndef: /* Any value will do, and LLVM's undef would spread. */
        return value_of(type, constant_null(s, type));
    case SpvOpSpecConstantOp:
        return folded_operation(s);
    default:
        spirv_fail(s, "%%%u, an %s, has no value here", s->at->id,
                   spirv_name(s, "instruction", s->at->opcode));
    }
}

struct value constant_evaluate(struct spirv *s, const struct instruction *instruction)
{
    const struct instruction *user = s->at;

    constant_enter(s);
    s->at = instruction;
    struct value value = evaluate(s);
    s->at = user;
    s->constant_depth--;
    return value;
}

const struct decoration *constant_spec_id(struct spirv *s, const struct instruction *instruction)
{
    bool scalar = instruction->opcode == SpvOpSpecConstant ||
                  instruction->opcode == SpvOpSpecConstantTrue ||
                  instruction->opcode == SpvOpSpecConstantFalse;

    return scalar ? decoration_get(s, instruction->id, SpvDecorationSpecId) : NULL;
}

/* Returns the width of a constant's type. A boolean is given as Vulkan gives it, in 32 bits. */
static unsigned given_bits(struct spirv *s, const struct instruction *constant)
{
    if (constant->opcode != SpvOpSpecConstant)
        return 32;
    unsigned bits = instruction_word(s, definition_get(s, constant->type)->instruction, 0);
    return MIN(MAX(bits, 1), 64);
}

static void specialize(struct spirv *s, struct instruction *constant, const jitc_constant *given)
{
    const struct instruction *type = definition_get(s, constant->type)->instruction;
    unsigned spare = 64 - given_bits(s, constant);
    uint64_t zero_extended = given->bits << spare >> spare;
    uint64_t sign_extended = (uint64_t)((int64_t)(given->bits << spare) >> spare);

    /* A negative number may come extended to 32 bits or to 64. */
    if (given->bits != zero_extended && given->bits != sign_extended &&
        given->bits != (uint32_t)sign_extended)
        spirv_leave(s, compilation_fail(s->comp, JITC_ERROR_OPTION,
                                        "%#" PRIx64 " does not fit the %u bits of constant %u",
                                        given->bits, 64 - spare, given->id));

    if (constant->opcode == SpvOpSpecConstant) {
        bool is_signed = type->opcode == SpvOpTypeInt && instruction_word(s, type, 1);
        memcpy(constant->operands, is_signed ? &sign_extended : &zero_extended,
               MIN(sizeof(uint64_t), constant->count * sizeof(uint32_t)));
    } else {
        uint32_t *first = &s->words[constant->position];
        constant->opcode = given->bits ? SpvOpSpecConstantTrue : SpvOpSpecConstantFalse;
        *first = (*first & ~SpvOpCodeMask) | constant->opcode;
    }
}

/* As in Vulkan, a value for a missing constant is no error, since optimizers remove constants. */
static void warn_of_unused(struct spirv *s, const bool *is_used)
{
    const jitc_request *request = s->comp->request;

    for (size_t i = 0; i < request->constant_count && !s->comp->diagnostics.hide_warnings; i++) {
        if (is_used[i])
            continue;
        if (s->comp->diagnostics.warnings_are_errors)
            spirv_fail(s, "there is no specialization constant %u", request->constants[i].id);
        buffer_printf(&s->comp->log, "warning: there is no specialization constant %u\n",
                      request->constants[i].id);
    }
}

void constants_specialize(struct spirv *s)
{
    const jitc_request *request = s->comp->request;
    bool *is_used = NEW(s, bool, request->constant_count);

    for (struct instruction *at = s->instructions; at < s->first_function; at++) {
        const struct decoration *spec_id = constant_spec_id(s, at);

        for (size_t i = 0; spec_id && i < request->constant_count; i++) {
            if (request->constants[i].id == spec_id->value) {
                specialize(s, at, &request->constants[i]);
                is_used[i] = true;
            }
        }
    }
    warn_of_unused(s, is_used);
}
