#include "daemon/compiler/passes/restrict.h"

#include "daemon/compiler/ir/edit.h"
#include "daemon/compiler/ir/value_set.h"
#include "daemon/compiler/pipeline/kernel_index.h"

/* Barriers are told by their names, since many intrinsics that order nothing lack `nosync` too. */
static bool is_barrier_intrinsic(LLVMValueRef function)
{
    const char *name = value_name(function);
    return LLVMGetIntrinsicID(function) != 0 && (strstr(name, "bar") || strstr(name, "fence"));
}

static bool call_synchronizes(LLVMValueRef call)
{
    LLVMValueRef callee = LLVMGetCalledValue(call);
    if (LLVMIsAInlineAsm(callee))
        return LLVMGetInlineAsmHasSideEffects(callee);
    /* The host's barrier is a call through a pointer. */
    return !LLVMIsAFunction(callee) || is_barrier_intrinsic(callee);
}

static bool synchronizes(LLVMValueRef instruction)
{
    switch (LLVMGetInstructionOpcode(instruction)) {
    case LLVMCall:
        return call_synchronizes(instruction);
    case LLVMFence:
    case LLVMAtomicCmpXchg:
        return true;
    case LLVMLoad:
    case LLVMStore:
    case LLVMAtomicRMW:
        return LLVMGetOrdering(instruction) > LLVMAtomicOrderingMonotonic;
    default:
        return false;
    }
}

static struct value_set *find_synchronizing_functions(struct compilation *comp,
                                                      LLVMModuleRef module)
{
    struct value_set *set = NULL;
    FOR_EACH_FUNCTION (function, module)
        FOR_EACH_INSTRUCTION_OF (instruction, function)
            if (synchronizes(instruction))
                value_set_add(&set, &comp->arena, function);

    /* New members go to the end, so this meets the callers' callers too. */
    FOR_EACH_MEMBER (member, set)
        FOR_EACH_USE (use, member->value)
            if (LLVMIsACallInst(LLVMGetUser(use)))
                value_set_add(&set, &comp->arena, ir_function_of(LLVMGetUser(use)));
    return set;
}

/* Every work-item runs the kernel, so what that may not write is not written. NVIDIA reads it
 * through the read-only cache, and AMD with scalar loads. */
static bool is_never_written(const jitc_kernel *kernel, LLVMValueRef function, unsigned index)
{
    if (ir_points_to(LLVMGetParam(function, index), SPACE_CONSTANT))
        return true;
    return kernel && (ir_attribute(function, index + 1, "readonly") ||
                      (index < kernel->arg_count &&
                       (kernel->args[index]->qualifiers & JITC_QUALIFIER_CONST)));
}

void restrict_limit(struct compilation *comp, LLVMModuleRef module)
{
    const struct kernel_index *kernels = kernel_index_new(comp);
    struct value_set *set = find_synchronizing_functions(comp, module);
    FOR_EACH_MEMBER (member, set) {
        LLVMValueRef function = member->value;
        const jitc_kernel *kernel =
            kernel_index_find(kernels, span_of_string(value_name(function)));
        for (unsigned i = 0; i < LLVMCountParams(function); i++)
            if (!is_never_written(kernel, function, i))
                ir_remove_attribute(function, i + 1, "noalias");
    }
    value_set_clear(&set);
}
