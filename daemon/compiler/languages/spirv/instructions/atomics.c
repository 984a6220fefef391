/* Atomics and barriers. An atomic is relaxed, and its memory semantics become fences around it. */
#include "daemon/compiler/languages/spirv/translate/translate.h"

#define BOTH_WAYS                                                                                  \
    (SpvMemorySemanticsAcquireReleaseMask | SpvMemorySemanticsSequentiallyConsistentMask)
#define ACQUIRES (SpvMemorySemanticsAcquireMask | BOTH_WAYS)
#define RELEASES (SpvMemorySemanticsReleaseMask | BOTH_WAYS)

enum { ATOMIC_POINTER, ATOMIC_SCOPE, ATOMIC_SEMANTICS, ATOMIC_VALUE };
enum { EXCHANGE_VALUE = 4, EXCHANGE_COMPARATOR };

static const struct {
    SpvOp opcode;
    LLVMAtomicRMWBinOp operation;
} updates[] = {
    { SpvOpAtomicExchange, LLVMAtomicRMWBinOpXchg },
    { SpvOpAtomicIAdd, LLVMAtomicRMWBinOpAdd },
    { SpvOpAtomicIIncrement, LLVMAtomicRMWBinOpAdd },
    { SpvOpAtomicISub, LLVMAtomicRMWBinOpSub },
    { SpvOpAtomicIDecrement, LLVMAtomicRMWBinOpSub },
    { SpvOpAtomicSMin, LLVMAtomicRMWBinOpMin },
    { SpvOpAtomicUMin, LLVMAtomicRMWBinOpUMin },
    { SpvOpAtomicSMax, LLVMAtomicRMWBinOpMax },
    { SpvOpAtomicUMax, LLVMAtomicRMWBinOpUMax },
    { SpvOpAtomicAnd, LLVMAtomicRMWBinOpAnd },
    { SpvOpAtomicOr, LLVMAtomicRMWBinOpOr },
    { SpvOpAtomicXor, LLVMAtomicRMWBinOpXor },
    { SpvOpAtomicFAddEXT, LLVMAtomicRMWBinOpFAdd },
    { SpvOpAtomicFMinEXT, LLVMAtomicRMWBinOpFMin },
    { SpvOpAtomicFMaxEXT, LLVMAtomicRMWBinOpFMax },
};

/* A kernel may compute a scope or semantics at run time; the strongest then stands in for it. */
static uint32_t constant_or(struct spirv *s, unsigned n, uint32_t strongest)
{
    LLVMValueRef value = operand(s, n);

    return LLVMIsAConstantInt(value) ? (uint32_t)LLVMConstIntGetZExtValue(value) : strongest;
}

static uint32_t scope_at(struct spirv *s, unsigned n)
{
    return constant_or(s, n, SpvScopeCrossDevice);
}

static uint32_t semantics_at(struct spirv *s, unsigned n)
{
    return constant_or(s, n, SpvMemorySemanticsSequentiallyConsistentMask);
}

static bool is_within_workgroup(uint32_t scope)
{
    return scope == SpvScopeWorkgroup || scope == SpvScopeSubgroup || scope == SpvScopeInvocation;
}

static unsigned sync_scope(struct spirv *s, uint32_t scope)
{
    const char *name = scope == SpvScopeCrossDevice ? ""
                       : is_within_workgroup(scope) ? s->dialect->workgroup_scope
                                                    : s->dialect->device_scope;

    return LLVMGetSyncScopeID(s->context, name, strlen(name));
}

static void fence(struct spirv *s, uint32_t scope, uint32_t semantics)
{
    bool total = semantics & SpvMemorySemanticsSequentiallyConsistentMask;

    if (semantics & (ACQUIRES | SpvMemorySemanticsReleaseMask))
        LLVMBuildFenceSyncScope(s->builder,
                                total ? LLVMAtomicOrderingSequentiallyConsistent
                                      : LLVMAtomicOrderingAcquireRelease,
                                sync_scope(s, scope), "");
}

static LLVMValueRef made_atomic(LLVMValueRef access, unsigned scope)
{
    LLVMSetOrdering(access, LLVMAtomicOrderingMonotonic);
    LLVMSetAtomicSyncScopeID(access, scope);
    return access;
}

static LLVMValueRef update(struct spirv *s, LLVMAtomicRMWBinOp operation, LLVMValueRef value,
                           unsigned scope)
{
    return LLVMBuildAtomicRMWSyncScope(s->builder, operation, operand(s, ATOMIC_POINTER), value,
                                       LLVMAtomicOrderingMonotonic, scope);
}

static LLVMValueRef compare_and_exchange(struct spirv *s, const struct type *type, unsigned scope)
{
    LLVMValueRef expected = operand_as(s, EXCHANGE_COMPARATOR, type),
                 value = operand_as(s, EXCHANGE_VALUE, type);

    return build_part(s,
                      LLVMBuildAtomicCmpXchgSyncScope(s->builder, operand(s, ATOMIC_POINTER),
                                                      expected, value, LLVMAtomicOrderingMonotonic,
                                                      LLVMAtomicOrderingMonotonic, scope),
                      0);
}

static LLVMValueRef relaxed_operation(struct spirv *s, struct value pointer, unsigned scope)
{
    const struct type *type = pointer.pointee;
    SpvOp opcode = s->at->opcode;

    for (size_t i = 0; i < COUNT_OF(updates); i++) {
        bool by_one = opcode == SpvOpAtomicIIncrement || opcode == SpvOpAtomicIDecrement;

        if (updates[i].opcode == opcode)
            return update(s, updates[i].operation,
                          by_one ? int_constant(type->llvm, 1) : operand_as(s, ATOMIC_VALUE, type),
                          scope);
    }

    switch (opcode) {
    case SpvOpAtomicLoad:
        return made_atomic(build_load(s, type->llvm, pointer.llvm, 0), scope);
    case SpvOpAtomicStore:
        return made_atomic(build_store(s, operand_as(s, ATOMIC_VALUE, type), pointer.llvm, 0),
                           scope);
    case SpvOpAtomicFlagClear:
        return made_atomic(build_store(s, int32(s, 0), pointer.llvm, 0), scope);
    case SpvOpAtomicFlagTestAndSet:
        return build_nonzero(s, update(s, LLVMAtomicRMWBinOpXchg, int32(s, 1), scope));
    default:
        return compare_and_exchange(s, type, scope);
    }
}

static LLVMValueRef translate_atomic(struct spirv *s)
{
    struct value pointer = operand_pointer(s, ATOMIC_POINTER);
    uint32_t scope = scope_at(s, ATOMIC_SCOPE), semantics = semantics_at(s, ATOMIC_SEMANTICS);

    if (pointer.pointee->kind != TYPE_INT && pointer.pointee->kind != TYPE_FLOAT)
        spirv_fail(s, "an atomic %s is not supported", type_name(s, pointer.pointee));

    /* OpenCL 1.2's atomics are labelled with the work-group's scope, yet must work across the
     * device. */
    bool is_shared = pointer.type->storage == SpvStorageClassWorkgroup;
    uint32_t reach = is_shared                    ? SpvScopeWorkgroup
                     : is_within_workgroup(scope) ? SpvScopeDevice
                                                  : scope;

    struct conditional allowed = build_if(s, memory_may_write(s, pointer));
    if (semantics & RELEASES)
        fence(s, scope, semantics);
    LLVMValueRef result = relaxed_operation(s, pointer, sync_scope(s, reach));
    if (semantics & ACQUIRES)
        fence(s, scope, semantics);
    return build_end_if(s, allowed, result);
}

static LLVMValueRef control_barrier(struct spirv *s)
{
    uint32_t execution = scope_at(s, 0), scope = scope_at(s, 1), semantics = semantics_at(s, 2);
    bool of_subgroup = execution == SpvScopeSubgroup && !s->is_opencl;

    if (execution != SpvScopeWorkgroup && !of_subgroup)
        spirv_fail(s, "a barrier of Scope %s is not supported", spirv_name(s, "Scope", execution));

    /* barrier() has fences of its own, which cover the work-group. */
    if (!of_subgroup && is_within_workgroup(scope))
        semantics = SpvMemorySemanticsMaskNone;
    fence(s, scope, semantics);
    LLVMValueRef barrier = of_subgroup ? subgroup_gather(s) : builtin_barrier(s);
    fence(s, scope, semantics);
    return barrier;
}

LLVMValueRef atomic_translate(struct spirv *s)
{
    switch (s->at->opcode) {
    case SpvOpAtomicLoad ... SpvOpAtomicXor:
    case SpvOpAtomicFlagTestAndSet:
    case SpvOpAtomicFlagClear:
    case SpvOpAtomicFAddEXT:
    case SpvOpAtomicFMinEXT:
    case SpvOpAtomicFMaxEXT:
        return translate_atomic(s);
    case SpvOpControlBarrier:
        return control_barrier(s);
    case SpvOpMemoryBarrier:
        fence(s, scope_at(s, 0), semantics_at(s, 1));
        return build_nothing(s);
    default:
        return NULL;
    }
}
