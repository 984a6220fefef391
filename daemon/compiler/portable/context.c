#include "daemon/compiler/portable/context.h"

#include "daemon/compiler/portable/ir.h"
#include "daemon/compiler/portable/portable.h"

#define HAS_CONTEXT "jitc-context"

LLVMValueRef context_build_call(LLVMBuilderRef builder)
{
    LLVMTypeRef pointer = LLVMPointerTypeInContext(LLVMGetBuilderContext(builder), SPACE_GENERIC);
    return ir_build_call(builder, CONTEXT_FUNCTION, pointer, NULL, 0);
}

void context_supply(LLVMValueRef function, LLVMValueRef context)
{
    FOR_EACH_INSTRUCTION_OF(instruction, function)
    if (string_equal(ir_callee_name(instruction), CONTEXT_FUNCTION))
        ir_replace(instruction, context);
}

/* get_global_id() is declared to touch no memory, and now reads the context. And a barrier lets
 * other work-items write through their copies of a `restrict` pointer. */
static void forget_memory_effects(LLVMValueRef function_or_call, unsigned parameter_count)
{
    ir_remove_attribute(function_or_call, LLVMAttributeFunctionIndex, "memory");
    ir_remove_attribute(function_or_call, LLVMAttributeFunctionIndex, "speculatable");
    for (unsigned i = 1; i <= parameter_count; i++)
        ir_remove_attribute(function_or_call, i, "noalias");
}

static void extend_call(struct job *job, LLVMBuilderRef builder, LLVMValueRef call)
{
    LLVMValueRef callee = LLVMGetCalledValue(call);
    unsigned count = LLVMGetNumArgOperands(call);
    LLVMValueRef *arguments = ARENA_NEW(&job->arena, LLVMValueRef, count + 1);
    for (unsigned i = 0; i < count; i++)
        arguments[i] = LLVMGetOperand(call, i);

    LLVMPositionBuilderBefore(builder, call);
    arguments[count] = context_build_call(builder);
    LLVMValueRef extended =
        LLVMBuildCall2(builder, LLVMGlobalGetValueType(callee), callee, arguments, count + 1, "");
    LLVMSetInstructionCallConv(extended, LLVMGetInstructionCallConv(call));
    ir_copy_attributes(extended, call, LLVMAttributeFunctionIndex);
    for (unsigned i = LLVMAttributeReturnIndex; i <= count; i++)
        ir_copy_attributes(extended, call, i);
    forget_memory_effects(extended, count);
    ir_replace(call, extended);
}

static void extend_function(struct job *job, LLVMBuilderRef builder, LLVMValueRef function)
{
    LLVMTypeRef type = LLVMGlobalGetValueType(function);
    unsigned count = LLVMCountParams(function);
    LLVMTypeRef *types = ARENA_NEW(&job->arena, LLVMTypeRef, count + 1);
    LLVMGetParamTypes(type, types);
    types[count] = LLVMPointerTypeInContext(job->llvm, SPACE_GENERIC);

    LLVMValueRef extended = ir_retype_function(
        function, LLVMFunctionType(LLVMGetReturnType(type), types, count + 1, false));
    for (unsigned i = 0; i < count; i++) {
        ir_copy_attributes(extended, function, i + 1);
        LLVMReplaceAllUsesWith(LLVMGetParam(function, i), LLVMGetParam(extended, i));
    }
    LLVMDeleteFunction(function);
    forget_memory_effects(extended, count);
    function_set_attribute(extended, HAS_CONTEXT, span_of_string(""));

    /* New uses go to the front of the list, so this meets only the old. */
    FOR_EACH_USE (use, extended)
        extend_call(job, builder, LLVMGetUser(use));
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

int context_pass_down(struct job *job, LLVMModuleRef module)
{
    LLVMValueRef asked = LLVMGetNamedFunction(module, CONTEXT_FUNCTION);
    if (!asked)
        return 0;
    if (!is_only_called(asked))
        return job_reject(job, "the name " CONTEXT_FUNCTION " is reserved");

    /* Kernels' calls wait here, off the list that is being worked through. */
    LLVMValueRef parked = LLVMAddFunction(module, "", LLVMGlobalGetValueType(asked));
    CLEANUP(LLVMDisposeBuilderp) LLVMBuilderRef builder = LLVMCreateBuilderInContext(job->llvm);
    for (LLVMUseRef use; (use = LLVMGetFirstUse(asked));) {
        LLVMValueRef call = LLVMGetUser(use);
        LLVMValueRef function = ir_function_of(call);
        if (portable_is_kernel(function)) {
            forget_memory_effects(function, LLVMCountParams(function));
            LLVMSetOperand(call, LLVMGetNumOperands(call) - 1, parked);
        } else if (function_attribute(function, HAS_CONTEXT).data) {
            ir_replace(call, LLVMGetLastParam(function));
        } else if (global_is_local(function) && is_only_called(function)) {
            extend_function(job, builder, function);
        } else {
            return job_reject(job,
                              "%s needs to know its work-item, so on this target it can only be "
                              "called directly from kernels",
                              value_name(function));
        }
    }
    LLVMReplaceAllUsesWith(parked, asked);
    LLVMDeleteFunction(parked);
    return 0;
}
