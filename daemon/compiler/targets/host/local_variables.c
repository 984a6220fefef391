/* A variable in local memory gets one offset, at which it overlaps no other variable of any kernel
 * that reaches it. */
#include <llvm-c/Target.h>
#include <sys/param.h>
#include <uthash.h>

#include "daemon/compiler/bridge/bridge.h"
#include "daemon/compiler/ir/edit.h"
#include "daemon/compiler/targets/host/host.h"
#include "daemon/compiler/targets/nvptx/context.h"
#include "daemon/compiler/targets/nvptx/nvptx.h"
#include "proto/abi/host_abi.h"

#define LOCAL_MEMORY_MAX GIB

struct reacher {
    LLVMValueRef function;
    UT_hash_handle hh;
};

static void add_users(struct compilation *comp, struct reacher **reachers, LLVMValueRef value)
{
    FOR_EACH_USE (use, value) {
        LLVMValueRef user = LLVMGetUser(use);
        if (!LLVMIsAInstruction(user))
            continue;

        LLVMValueRef function = ir_function_of(user);
        struct reacher *reacher;
        HASH_FIND_PTR(*reachers, &function, reacher);
        if (!reacher) {
            reacher = ARENA_NEW(&comp->arena, struct reacher, 1);
            reacher->function = function;
            HASH_ADD_PTR(*reachers, function, reacher);
        }
    }
}

static jitc_kernel *kernel_of(const struct kernel_index *kernels, const struct reacher *reacher)
{
    return kernel_index_find(kernels, span_of_string(value_name(reacher->function)));
}

static uint64_t allocate(struct compilation *comp, const struct kernel_index *kernels,
                         LLVMValueRef variable)
{
    LLVMTargetDataRef layout = LLVMGetModuleDataLayout(LLVMGetGlobalParent(variable));
    LLVMTypeRef type = LLVMGlobalGetValueType(variable);
    uint64_t alignment = MAX(LLVMGetAlignment(variable), LLVMABIAlignmentOfType(layout, type));

    struct reacher *reachers = NULL;
    add_users(comp, &reachers, variable);
    uint64_t offset = 0;
    for (struct reacher *reacher = reachers; reacher; reacher = reacher->hh.next) {
        add_users(comp, &reachers, reacher->function);
        const jitc_kernel *kernel = kernel_of(kernels, reacher);
        offset = MAX(offset, kernel ? kernel->local_memory : 0);
    }

    offset = ALIGN_UP(offset, alignment);
    uint64_t end = offset + MIN(LLVMABISizeOfType(layout, type), LOCAL_MEMORY_MAX + 1);
    for (struct reacher *reacher = reachers; reacher; reacher = reacher->hh.next) {
        jitc_kernel *kernel = kernel_of(kernels, reacher);
        if (kernel)
            kernel->local_memory = (uint32_t)MIN(end, LOCAL_MEMORY_MAX + 1);
    }
    HASH_CLEAR(hh, reachers);
    return offset;
}

/* The address is built at the function's entry, so that it also comes before any phi that uses
 * it. */
static LLVMValueRef build_address(LLVMBuilderRef builder, LLVMValueRef function, LLVMTypeRef type,
                                  size_t field, uint64_t offset)
{
    LLVMPositionBuilderBefore(builder, ir_first_instruction(function));
    LLVMValueRef place = ir_build_offset(builder, context_build_call(builder), field);
    return ir_build_offset(builder, LLVMBuildLoad2(builder, type, place, ""), offset);
}

static void replace_uses(LLVMBuilderRef builder, LLVMValueRef variable, size_t field,
                         uint64_t offset)
{
    LLVMValueRef user;
    while (LLVMGetFirstUse(variable) &&
           (user = LLVMIsAInstruction(LLVMGetUser(LLVMGetFirstUse(variable))))) {
        LLVMValueRef address =
            build_address(builder, ir_function_of(user), LLVMTypeOf(variable), field, offset);
        for (int i = 0; i < LLVMGetNumOperands(user); i++)
            if (LLVMGetOperand(user, i) == variable)
                LLVMSetOperand(user, i, address);
    }
}

int host_place_local_variables(struct compilation *comp, LLVMModuleRef module)
{
    const struct kernel_index *kernels = kernel_index_new(comp);
    CLEANUP(LLVMDisposeBuilderp) LLVMBuilderRef builder = LLVMCreateBuilderInContext(comp->llvm);
    FOR_EACH_VARIABLE (variable, module) {
        if (!ir_points_to(variable, SPACE_LOCAL))
            continue;

        bridge_expand_constant_users(variable);
        if (LLVMIsDeclaration(variable))
            replace_uses(builder, variable, offsetof(struct host_context, dynamic_local), 0);
        else
            replace_uses(builder, variable, offsetof(struct host_context, static_local),
                         allocate(comp, kernels, variable));
        if (LLVMGetFirstUse(variable))
            return compilation_reject(comp,
                                      "the address of the local variable %s is not a constant",
                                      value_name(variable));
        LLVMDeleteGlobal(variable);
    }

    for (size_t i = 0; i < comp->program.kernel_count; i++)
        if (comp->program.kernels[i]->local_memory > LOCAL_MEMORY_MAX)
            return compilation_reject(comp, "%s uses more than 1 GiB of local memory",
                                      comp->program.kernels[i]->name);
    return 0;
}
