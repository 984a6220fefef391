#include "daemon/compiler/passes/overflow.h"

#include "daemon/compiler/ir/edit.h"
#include "daemon/compiler/ir/value_set.h"

/* The values that indexes are computed from. A variable stands for all that is stored in it, and a
 * function for all that it returns. */
struct indexes {
    struct arena *arena;
    struct value_set *set;
};

static void add(struct indexes *indexes, LLVMValueRef value)
{
    if (!LLVMIsAConstant(value) || LLVMIsAFunction(value))
        value_set_add(&indexes->set, indexes->arena, value);
}

static void add_operands(struct indexes *indexes, LLVMValueRef instruction, int first)
{
    for (int i = first; i < LLVMGetNumOperands(instruction); i++)
        add(indexes, LLVMGetOperand(instruction, (unsigned)i));
}

/* For AMD, clang reaches a variable through a cast to a generic pointer. */
static bool is_variable(LLVMValueRef pointer)
{
    return LLVMIsAAllocaInst(LLVMIsAAddrSpaceCastInst(pointer) ? LLVMGetOperand(pointer, 0)
                                                               : pointer);
}

static void add_stored(struct indexes *indexes, LLVMValueRef variable)
{
    FOR_EACH_USE (use, variable) {
        LLVMValueRef store = LLVMIsAStoreInst(LLVMGetUser(use));
        if (store && LLVMGetOperand(store, 1) == variable)
            add(indexes, LLVMGetOperand(store, 0));
    }
}

static void add_passed(struct indexes *indexes, LLVMValueRef parameter)
{
    LLVMValueRef function = LLVMGetParamParent(parameter);
    unsigned position = 0;
    while (LLVMGetParam(function, position) != parameter)
        position++;
    FOR_EACH_USE (use, function) {
        LLVMValueRef call = LLVMIsACallInst(LLVMGetUser(use));
        if (call && LLVMGetCalledValue(call) == function && position < LLVMGetNumArgOperands(call))
            add(indexes, LLVMGetOperand(call, position));
    }
}

static void add_returned(struct indexes *indexes, LLVMValueRef function)
{
    FOR_EACH_BLOCK (block, function)
        if (LLVMIsAReturnInst(LLVMGetBasicBlockTerminator(block)))
            add_operands(indexes, LLVMGetBasicBlockTerminator(block), 0);
}

static bool can_overflow(LLVMValueRef value)
{
    LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
    return opcode == LLVMAdd || opcode == LLVMSub || opcode == LLVMMul || opcode == LLVMShl;
}

/* A hash becomes an index through a mask or a remainder, at which this stops. */
static void add_sources(struct indexes *indexes, LLVMValueRef value)
{
    if (can_overflow(value) || LLVMIsASExtInst(value) || LLVMIsAPHINode(value))
        add_operands(indexes, value, 0);
    else if (LLVMIsALoadInst(value) && is_variable(LLVMGetOperand(value, 0)))
        add(indexes, LLVMGetOperand(value, 0));
    else if (is_variable(value))
        add_stored(indexes, value);
    else if (LLVMIsAArgument(value))
        add_passed(indexes, value);
    else if (LLVMIsACallInst(value))
        add(indexes, LLVMGetCalledValue(value));
    else if (LLVMIsAFunction(value))
        add_returned(indexes, value);
}

/* A loop such as `for (i = -r; i <= r; i++)` is unrolled only if its counter cannot wrap. */
static bool counts_by_one(LLVMValueRef instruction)
{
    LLVMValueRef step = LLVMIsAConstantInt(LLVMGetOperand(instruction, 1));
    return LLVMGetInstructionOpcode(instruction) == LLVMAdd && step &&
           (step == ir_splat(LLVMTypeOf(step), 1) || step == LLVMConstAllOnes(LLVMTypeOf(step)));
}

static void wrap(LLVMValueRef instruction)
{
    if (can_overflow(instruction) && !counts_by_one(instruction))
        LLVMSetNSW(instruction, false);
    /* The second operand says whether the least integer gives poison. */
    else if (string_after(ir_callee_name(instruction), "llvm.abs."))
        LLVMSetOperand(instruction, 1, LLVMConstNull(LLVMTypeOf(LLVMGetOperand(instruction, 1))));
}

void overflow_wrap(struct compilation *comp, LLVMModuleRef module)
{
    struct indexes indexes = { .arena = &comp->arena };
    FOR_EACH_FUNCTION (function, module)
        FOR_EACH_INSTRUCTION_OF (instruction, function)
            if (LLVMIsAGetElementPtrInst(instruction))
                add_operands(&indexes, instruction, 1);
    FOR_EACH_MEMBER (member, indexes.set)
        add_sources(&indexes, member->value);

    FOR_EACH_FUNCTION (function, module)
        FOR_EACH_INSTRUCTION_OF (instruction, function)
            if (!value_set_has(indexes.set, instruction))
                wrap(instruction);
    value_set_clear(&indexes.set);
}
