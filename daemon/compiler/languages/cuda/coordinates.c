#include "daemon/compiler/languages/cuda/coordinates.h"

#include "daemon/compiler/bridge/bridge.h"
#include "daemon/compiler/ir/edit.h"

#define AXES "xyz"
#define AXIS_COUNT 3

static const struct {
    const char *variable;
    const char *registers;
} coordinates[] = {
    { "threadIdx", "tid" },
    { "blockIdx", "ctaid" },
    { "blockDim", "ntid" },
    { "gridDim", "nctaid" },
};

/* Returns a copy of the registers, on the stack of the function that has @user. */
static LLVMValueRef build_copy(struct compilation *comp, const char *registers, LLVMValueRef user)
{
    CLEANUP(LLVMDisposeBuilderp) LLVMBuilderRef builder = LLVMCreateBuilderInContext(comp->llvm);
    LLVMTypeRef word = LLVMInt32TypeInContext(comp->llvm);
    ir_position_at_entry(builder, ir_function_of(user));
    LLVMValueRef copy = LLVMBuildAlloca(builder, LLVMArrayType2(word, AXIS_COUNT), "");
    for (unsigned i = 0; i < AXIS_COUNT; i++) {
        const char *name =
            arena_printf(&comp->arena, "llvm.nvvm.read.ptx.sreg.%s.%c", registers, AXES[i]);
        LLVMBuildStore(builder, ir_build_call(builder, name, word, NULL, 0),
                       ir_build_offset(builder, copy, i * sizeof(uint32_t)));
    }
    return copy;
}

/* A copy would not outlive its function. */
static bool may_be_returned(LLVMValueRef address)
{
    LLVMTypeRef result = LLVMGetReturnType(LLVMGlobalGetValueType(ir_function_of(address)));
    if (LLVMGetTypeKind(result) != LLVMPointerTypeKind)
        return false;
    for (LLVMUseRef use = LLVMGetFirstUse(address); use; use = LLVMGetNextUse(use)) {
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMIsAReturnInst(user) || LLVMIsAStoreInst(user) || LLVMIsAPHINode(user) ||
            (LLVMIsAGetElementPtrInst(user) && may_be_returned(user)))
            return true;
    }
    return false;
}

void coordinates_lower(struct compilation *comp, LLVMModuleRef module)
{
    for (size_t i = 0; i < COUNT_OF(coordinates); i++) {
        LLVMValueRef variable = LLVMGetNamedGlobal(module, coordinates[i].variable);
        if (!variable || !LLVMIsDeclaration(variable))
            continue;
        /* clang refers to it through a cast to the generic space. A use that is left in the end is
         * reported as one of an undefined variable. */
        bridge_expand_constant_users(variable);
        for (LLVMUseRef use = LLVMGetFirstUse(variable), next = NULL; use; use = next) {
            next = LLVMGetNextUse(use);
            LLVMValueRef cast = LLVMIsAAddrSpaceCastInst(LLVMGetUser(use));
            if (cast && !may_be_returned(cast))
                ir_replace(cast, build_copy(comp, coordinates[i].registers, cast));
        }
        if (!LLVMGetFirstUse(variable))
            LLVMDeleteGlobal(variable);
    }
}
