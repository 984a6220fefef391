#include "daemon/compiler/targets/nvptx/context.h"

#include "daemon/compiler/ir/edit.h"
#include "daemon/compiler/targets/nvptx/nvptx.h"

#define HAS_CONTEXT "jitc-context"

LLVMValueRef context_build_call(LLVMBuilderRef builder)
{
    LLVMTypeRef pointer = LLVMPointerTypeInContext(LLVMGetBuilderContext(builder), SPACE_GENERIC);
    return ir_build_call(builder, CONTEXT_FUNCTION, pointer, NULL, 0);
}

void context_supply(LLVMValueRef function, LLVMValueRef context)
{
    FOR_EACH_INSTRUCTION_OF (instruction, function)
        if (string_equal(ir_callee_name(instruction), CONTEXT_FUNCTION))
            ir_replace(instruction, context);
}

static void extend_function(LLVMBuilderRef builder, LLVMValueRef function)
{
    LLVMTypeRef result = LLVMGetReturnType(LLVMGlobalGetValueType(function));
    function = ir_add_parameter(function, result);
    function_set_attribute(function, HAS_CONTEXT, span_of_string(""));

    /* LLVM adds new uses to the front of the list, so this loop meets only the old ones. */
    FOR_EACH_USE (use, function) {
        LLVMValueRef call = LLVMGetUser(use);
        LLVMPositionBuilderBefore(builder, call);
        ir_replace(call, ir_build_call_with(builder, call, context_build_call(builder), result));
    }
}

static bool is_only_called(LLVMValueRef function)
{
    LLVMTypeRef type = LLVMGlobalGetValueType(function);
    FOR_EACH_USE (use, function) {
        LLVMValueRef user = LLVMGetUser(use);
        if (!LLVMIsACallInst(user) || LLVMGetCalledFunctionType(user) != type ||
            use != LLVMGetOperandUse(user, LLVMGetNumOperands(user) - 1))
            return false;
    }
    return !LLVMIsFunctionVarArg(type);
}

int context_pass_down(struct compilation *comp, LLVMModuleRef module)
{
    LLVMValueRef asked = LLVMGetNamedFunction(module, CONTEXT_FUNCTION);
    if (!asked)
        return 0;
    if (!is_only_called(asked))
        return compilation_reject(comp, "the name " CONTEXT_FUNCTION " is reserved");

    /* The kernels' own calls are parked on this function, so that the loop below does not meet
     * them. */
    LLVMValueRef parked = LLVMAddFunction(module, "", LLVMGlobalGetValueType(asked));
    CLEANUP(LLVMDisposeBuilderp) LLVMBuilderRef builder = LLVMCreateBuilderInContext(comp->llvm);
    for (LLVMUseRef use; (use = LLVMGetFirstUse(asked));) {
        LLVMValueRef call = LLVMGetUser(use);
        LLVMValueRef function = ir_function_of(call);
        if (function_is_kernel(function)) {
            LLVMSetOperand(call, LLVMGetNumOperands(call) - 1, parked);
        } else if (function_attribute(function, HAS_CONTEXT).data) {
            ir_replace(call, LLVMGetLastParam(function));
        } else if (is_only_called(function)) {
            extend_function(builder, function);
        } else {
            return compilation_reject(
                comp,
                "%s needs to know its work-item, so on this target it can only be "
                "called directly from kernels",
                value_name(function));
        }
    }
    LLVMReplaceAllUsesWith(parked, asked);
    LLVMDeleteFunction(parked);
    return 0;
}
