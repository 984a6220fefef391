/* LLVM writes every read-modify-write as PTX's plain `atom`, which is relaxed and holds within one
 * GPU, whatever order and scope it was given. */
#include "daemon/compiler/ir/edit.h"
#include "daemon/compiler/targets/nvidia/nvidia.h"

#include <stdio.h>

/* This scope tells the program's atomics for the whole system from those of the builtins, which
 * clang gives the system's scope although they are for one GPU. */
#define PROGRAMS_SYSTEM "jitc-system"

/* The operations that PTX has for the whole system, each with the letter of its type. */
static const char *const operations[] = {
    [LLVMAtomicRMWBinOpXchg] = "exch.b",    [LLVMAtomicRMWBinOpAdd] = "add.u",
    [LLVMAtomicRMWBinOpAnd] = "and.b",      [LLVMAtomicRMWBinOpOr] = "or.b",
    [LLVMAtomicRMWBinOpXor] = "xor.b",      [LLVMAtomicRMWBinOpMax] = "max.s",
    [LLVMAtomicRMWBinOpMin] = "min.s",      [LLVMAtomicRMWBinOpUMax] = "max.u",
    [LLVMAtomicRMWBinOpUMin] = "min.u",     [LLVMAtomicRMWBinOpFAdd] = "add.f",
    [LLVMAtomicRMWBinOpUIncWrap] = "inc.u", [LLVMAtomicRMWBinOpUDecWrap] = "dec.u",
};

static unsigned scope_id(LLVMValueRef atomic, const char *name)
{
    return LLVMGetSyncScopeID(LLVMGetTypeContext(LLVMTypeOf(atomic)), name, strlen(name));
}

static void fence_around(LLVMBuilderRef builder, LLVMValueRef atomic)
{
    LLVMAtomicOrdering order = LLVMGetOrdering(atomic);
    unsigned scope = LLVMGetAtomicSyncScopeID(atomic);
    if (order == LLVMAtomicOrderingMonotonic)
        return;
    LLVMSetOrdering(atomic, LLVMAtomicOrderingMonotonic);
    LLVMPositionBuilderBefore(builder, atomic);
    if (order != LLVMAtomicOrderingAcquire)
        LLVMBuildFenceSyncScope(builder, order, scope, "");
    LLVMPositionBuilderBefore(builder, LLVMGetNextInstruction(atomic));
    if (order != LLVMAtomicOrderingRelease)
        LLVMBuildFenceSyncScope(builder, LLVMAtomicOrderingAcquire, scope, "");
}

/* Returns the size of a type that `atom` takes, or 0. LLVM makes a loop of `atom.cas` for the other
 * types and operations, and gives that the right scope. */
static unsigned operand_bits(LLVMTypeRef type)
{
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    unsigned bits = kind == LLVMIntegerTypeKind ? LLVMGetIntTypeWidth(type) : 0;
    if (kind == LLVMFloatTypeKind || bits == 32)
        return 32;
    return kind == LLVMDoubleTypeKind || kind == LLVMPointerTypeKind || bits == 64 ? 64 : 0;
}

/* PTX has no atomics on private memory. LLVM makes a load and a store of one. */
static bool is_private(LLVMValueRef pointer)
{
    while (LLVMIsAGetElementPtrInst(pointer) || LLVMIsAAddrSpaceCastInst(pointer))
        pointer = LLVMGetOperand(pointer, 0);
    return LLVMIsAAllocaInst(pointer);
}

static void widen_to_system(LLVMBuilderRef builder, LLVMValueRef atomic)
{
    LLVMValueRef operands[] = { LLVMGetOperand(atomic, 0), LLVMGetOperand(atomic, 1) };
    LLVMTypeRef types[] = { LLVMTypeOf(operands[0]), LLVMTypeOf(atomic) };
    LLVMAtomicRMWBinOp operation = LLVMGetAtomicRMWBinOp(atomic);
    bool is_global = ir_points_to(operands[0], SPACE_GLOBAL);
    unsigned bits = operand_bits(types[1]);

    LLVMSetAtomicSyncScopeID(atomic, scope_id(atomic, ""));
    LLVMPositionBuilderBefore(builder, atomic);
    if (operation == LLVMAtomicRMWBinOpSub) {
        operation = LLVMAtomicRMWBinOpAdd;
        operands[1] = LLVMBuildNeg(builder, operands[1], "");
    }
    if (operation >= COUNT_OF(operations) || !operations[operation] || bits == 0 ||
        is_private(operands[0]) || (bits == 64 && operation >= LLVMAtomicRMWBinOpUIncWrap) ||
        (!is_global && !ir_points_to(operands[0], SPACE_GENERIC)))
        return;

    char text[64];
    snprintf(text, sizeof(text), "atom.sys%s.%s%u $0, [$1], $2;", is_global ? ".global" : "",
             operations[operation], bits);
    const char *constraints = bits == 32 ? "=r,l,r,~{memory}" : "=l,l,l,~{memory}";
    LLVMTypeRef type = LLVMFunctionType(types[1], types, 2, false);
    LLVMValueRef code = LLVMGetInlineAsm(type, text, strlen(text), constraints, strlen(constraints),
                                         true, false, LLVMInlineAsmDialectATT, false);
    ir_replace(atomic, LLVMBuildCall2(builder, type, code, operands, 2, ""));
}

void nvidia_order_atomics(LLVMModuleRef module)
{
    CLEANUP(LLVMDisposeBuilderp)
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
    FOR_EACH_FUNCTION (function, module) {
        FOR_EACH_INSTRUCTION_OF (atomic, function) {
            if (!LLVMIsAAtomicRMWInst(atomic) || LLVMIsAtomicSingleThread(atomic))
                continue;
            fence_around(builder, atomic);
            if (LLVMGetAtomicSyncScopeID(atomic) == scope_id(atomic, ""))
                LLVMSetAtomicSyncScopeID(atomic, scope_id(atomic, PROGRAMS_SYSTEM));
        }
    }
}

static void relax(LLVMValueRef exchange)
{
    LLVMSetCmpXchgFailureOrdering(exchange, LLVMAtomicOrderingMonotonic);
    LLVMSetCmpXchgSuccessOrdering(exchange, LLVMAtomicOrderingMonotonic);
    LLVMSetAtomicSyncScopeID(exchange, scope_id(exchange, "device"));
}

void nvidia_scope_atomics(LLVMModuleRef module)
{
    CLEANUP(LLVMDisposeBuilderp)
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
    FOR_EACH_FUNCTION (function, module) {
        FOR_EACH_INSTRUCTION_OF (atomic, function) {
            if (LLVMIsAAtomicCmpXchgInst(atomic) && LLVMIsAtomicSingleThread(atomic))
                relax(atomic);
            else if (LLVMIsAAtomicRMWInst(atomic) &&
                     LLVMGetAtomicSyncScopeID(atomic) == scope_id(atomic, PROGRAMS_SYSTEM))
                widen_to_system(builder, atomic);
        }
    }
}
