#include "daemon/compiler/passes/assumptions.h"

#include "daemon/compiler/ir/edit.h"
#include "daemon/compiler/passes/overflow.h"

/* Removes an attribute from the result and the parameters of a function or a call. */
static void remove_from_signature(LLVMValueRef value, unsigned kind)
{
    if (LLVMIsACallInst(value))
        for (unsigned i = 0; i <= LLVMGetNumArgOperands(value); i++)
            LLVMRemoveCallSiteEnumAttribute(value, i, kind);
    else
        for (unsigned i = 0; i <= LLVMCountParams(value); i++)
            LLVMRemoveEnumAttributeAtIndex(value, i, kind);
}

static void remove_everywhere(LLVMModuleRef module, const char *attribute)
{
    unsigned kind = attribute_kind(attribute);
    FOR_EACH_FUNCTION (function, module) {
        if (!LLVMGetIntrinsicID(function) && !function_is_kernel(function))
            remove_from_signature(function, kind);
        FOR_EACH_INSTRUCTION_OF (instruction, function)
            if (LLVMIsACallInst(instruction) && !LLVMIsAIntrinsicInst(instruction))
                remove_from_signature(instruction, kind);
    }
}

void assumptions_allow_undefined(LLVMModuleRef module)
{
    remove_everywhere(module, "noundef");
}

/* A GPU does not trap on a division by zero, so lanes that will not use the result may divide. */
static void guard_divisor(LLVMBuilderRef builder, LLVMValueRef division)
{
    LLVMValueRef divisor = LLVMGetOperand(division, 1);
    if (LLVMIsAConstantInt(divisor) && !LLVMIsNull(divisor))
        return;
    LLVMPositionBuilderBefore(builder, division);
    divisor = LLVMBuildFreeze(builder, divisor, "");
    LLVMSetOperand(division, 1,
                   LLVMBuildSelect(builder, LLVMBuildIsNull(builder, divisor, ""),
                                   ir_splat(LLVMTypeOf(divisor), 1), divisor, ""));
}

static bool is_constant_below(LLVMValueRef value, unsigned limit)
{
    if (LLVMIsAConstantInt(value))
        return LLVMGetIntTypeWidth(ir_lane_type(LLVMTypeOf(value))) <= 64 &&
               LLVMConstIntGetZExtValue(value) < limit;
    bool is_below = LLVMIsAConstantDataVector(value) || LLVMIsAConstantAggregateZero(value);
    for (unsigned i = 0; is_below && i < LLVMGetVectorSize(LLVMTypeOf(value)); i++)
        is_below = is_constant_below(LLVMGetAggregateElement(value, i), limit);
    return is_below;
}

/* A shift by the width or more gives some number, rather than spoiling all that depends on it. */
static void freeze_shift(LLVMBuilderRef builder, LLVMValueRef shift)
{
    LLVMValueRef most = LLVMGetOperand(shift, 1);
    /* In OpenCL C, clang has masked the count. */
    if (LLVMGetInstructionOpcode(most) == LLVMAnd)
        most = LLVMGetOperand(most, 1);
    if (is_constant_below(most, LLVMGetIntTypeWidth(ir_lane_type(LLVMTypeOf(shift)))))
        return;
    LLVMPositionBuilderBefore(builder, LLVMGetNextInstruction(shift));
    LLVMValueRef frozen = LLVMBuildFreeze(builder, shift, "");
    LLVMReplaceAllUsesWith(shift, frozen);
    LLVMSetOperand(frozen, 0, shift);
}

/* clang reads a bool as a byte that must be 0 or 1, and keeps its lowest bit. The byte may be
 * uninitialized, or come from a mask of 0 and 255. */
static void test_whole_bool(LLVMBuilderRef builder, LLVMValueRef truncation)
{
    LLVMContextRef llvm = LLVMGetBuilderContext(builder);
    LLVMValueRef byte = LLVMIsALoadInst(LLVMGetOperand(truncation, 0));
    if (!byte || LLVMTypeOf(truncation) != LLVMInt1TypeInContext(llvm))
        return;
    LLVMSetMetadata(byte, metadata_kind(llvm, "range"), NULL);
    LLVMSetMetadata(byte, metadata_kind(llvm, "noundef"), NULL);
    LLVMPositionBuilderBefore(builder, truncation);
    ir_replace(truncation, LLVMBuildIsNotNull(builder, byte, ""));
}

/* In p[-stride] with a size_t stride, the index is huge and the address wraps. */
static void allow_negative_index(LLVMValueRef address)
{
    LLVMValueRef index = LLVMGetOperand(address, (unsigned)LLVMGetNumOperands(address) - 1);
    if (!LLVMIsAConstantInt(index) || LLVMConstIntGetSExtValue(index) < 0)
        LLVMGEPSetNoWrapFlags(address, LLVMGEPGetNoWrapFlags(address) & ~LLVMGEPFlagNUW);
}

/* -fno-strict-return leaves out the functions that return a reference, and those that return an
 * object with a destructor, which they do through memory. */
static void return_at_end(LLVMBuilderRef builder, LLVMValueRef unreachable)
{
    LLVMValueRef function = ir_function_of(unreachable);
    LLVMTypeRef result = LLVMGetReturnType(LLVMGlobalGetValueType(function));
    LLVMPositionBuilderBefore(builder, unreachable);
    if (LLVMGetTypeKind(result) == LLVMPointerTypeKind)
        LLVMBuildRet(builder, LLVMGetUndef(result));
    else if (ir_attribute(function, 1, "sret"))
        LLVMBuildRetVoid(builder);
    else
        return;
    LLVMInstructionEraseFromParent(unreachable);
}

static void tolerate(LLVMBuilderRef builder, LLVMValueRef instruction)
{
    switch (LLVMGetInstructionOpcode(instruction)) {
    case LLVMSDiv:
    case LLVMUDiv:
    case LLVMSRem:
    case LLVMURem:
        return guard_divisor(builder, instruction);
    case LLVMShl:
    case LLVMLShr:
    case LLVMAShr:
        return freeze_shift(builder, instruction);
    case LLVMTrunc:
        return test_whole_bool(builder, instruction);
    case LLVMGetElementPtr:
        return allow_negative_index(instruction);
    case LLVMUnreachable:
        return return_at_end(builder, instruction);
    default:
        return;
    }
}

void assumptions_drop(struct compilation *comp, LLVMModuleRef module)
{
    overflow_wrap(comp, module);
    /* A reference may be bound to an element past the end, by a thread that will not read it. */
    remove_everywhere(module, "dereferenceable");

    CLEANUP(LLVMDisposeBuilderp) LLVMBuilderRef builder = LLVMCreateBuilderInContext(comp->llvm);
    FOR_EACH_FUNCTION (function, module)
        FOR_EACH_INSTRUCTION_OF (instruction, function)
            tolerate(builder, instruction);
}
