#include "daemon/compiler/codegen/split.h"

#include "daemon/compiler/bridge/bridge.h"

#include <llvm-c/Target.h>

/* A constant above this size is shared, rather than copied into each kernel's unit. */
#define SMALL_CONSTANT_BYTES (16 * KIB)

#define KERNEL_UNIT_MARK "jitc.kernel"

static bool is_exported(LLVMValueRef global)
{
    return !LLVMIsDeclaration(global) && !global_is_local(global);
}

/* A function's address must be one for all kernels, and the registers that an indirect call may
 * need are counted over the whole module. Assembly, debug information and NVIDIA's list of textures
 * belong to no kernel. */
static bool can_cut(LLVMModuleRef module)
{
    size_t assembly_size = 0;
    LLVMGetModuleInlineAsm(module, &assembly_size);
    if (assembly_size > 0 || LLVMGetFirstGlobalAlias(module) ||
        LLVMGetNamedMetadataNumOperands(module, "llvm.dbg.cu") > 0 ||
        LLVMGetNamedMetadataNumOperands(module, "nvvm.annotations") > 0)
        return false;

    FOR_EACH_FUNCTION (function, module)
        if (is_exported(function)
                ? LLVMGetFirstUse(function) != NULL
                : !LLVMIsDeclaration(function) && bridge_address_is_taken(function))
            return false;
    return true;
}

static bool is_small_constant(LLVMValueRef variable)
{
    LLVMTargetDataRef layout = LLVMGetModuleDataLayout(LLVMGetGlobalParent(variable));
    return LLVMIsGlobalConstant(variable) && !LLVMIsExternallyInitialized(variable) &&
           LLVMABISizeOfType(layout, LLVMGlobalGetValueType(variable)) <= SMALL_CONSTANT_BYTES;
}

/* Each kernel may have its own copy of work-group memory, and of a constant that has no identity.
 */
static bool must_be_shared(const struct split *split, LLVMValueRef global)
{
    unsigned space = LLVMGetPointerAddressSpace(LLVMTypeOf(global));
    if (!LLVMIsAGlobalVariable(global) || LLVMIsDeclaration(global) || space == ADDRESS_SPACE_LOCAL)
        return false;
    if (space == ADDRESS_SPACE_CONSTANT && split->target->constants_are_scarce)
        return true;
    return !is_small_constant(global) || !global_is_local(global) ||
           LLVMGetUnnamedAddress(global) != LLVMGlobalUnnamedAddr;
}

static void share_variables(struct compilation *comp, const struct split *split)
{
    size_t nameless = 0;
    FOR_EACH_VARIABLE (variable, split->module) {
        if (!must_be_shared(split, variable) || !global_is_local(variable))
            continue;
        if (!*value_name(variable)) {
            const char *name = arena_printf(&comp->arena, "__jitc_shared_%zu", nameless++);
            LLVMSetValueName2(variable, name, strlen(name));
        }
        LLVMSetLinkage(variable, LLVMExternalLinkage);
        LLVMSetVisibility(variable, LLVMHiddenVisibility);
    }
}

struct split split_plan(struct compilation *comp, LLVMModuleRef module)
{
    struct split split = { .module = module, .target = &comp->target, .unit_count = 1 };
    bridge_remove_dead_globals(module);
    /* clang numbers types across the whole source, so their names would tie one kernel to the
     * others. */
    bridge_unname_types(module);
    FOR_EACH_FUNCTION (function, module)
        if (is_exported(function))
            split.functions =
                compilation_extend_list(comp, split.functions, split.function_count++, function);

    split.is_cut = !comp->target.stays_whole && split.function_count > 1 && can_cut(module);
    if (split.is_cut)
        share_variables(comp, &split);
    FOR_EACH_GLOBAL (global, module)
        if (!LLVMIsAFunction(global) && is_exported(global))
            split.variables =
                compilation_extend_list(comp, split.variables, split.variable_count++, global);

    if (split.is_cut)
        split.unit_count = split.function_count + (split.variable_count > 0);
    return split;
}

static LLVMValueRef copy_all(UNUSED void *context, LLVMValueRef global, UNUSED bool *ret_define)
{
    return global;
}

/* A kernel's unit keeps the values of small shared constants, for the optimizer to fold. */
static LLVMValueRef copy_for_kernel(void *split, LLVMValueRef global, bool *ret_define)
{
    *ret_define = !must_be_shared(split, global) || is_small_constant(global);
    return global;
}

static LLVMModuleRef extract_kernel(const struct split *split, size_t index)
{
    LLVMModuleRef unit = bridge_extract(split->module, true, &split->functions[index], 1,
                                        copy_for_kernel, (void *)split);
    LLVMContextRef context = LLVMGetModuleContext(unit);
    unsigned mark = metadata_kind(context, SPLIT_SHARED_MARK);

    LLVMGetOrInsertNamedMetadata(unit, KERNEL_UNIT_MARK, strlen(KERNEL_UNIT_MARK));
    FOR_EACH_VARIABLE (variable, unit) {
        if (global_is_local(variable) ||
            !must_be_shared(split, LLVMGetNamedGlobal(split->module, value_name(variable))))
            continue;
        if (!LLVMIsDeclaration(variable))
            LLVMSetLinkage(variable, LLVMAvailableExternallyLinkage);
        LLVMGlobalSetMetadata(variable, mark, LLVMMDNodeInContext2(context, NULL, 0));
    }
    return unit;
}

LLVMValueRef split_kernel_of(LLVMModuleRef unit)
{
    if (LLVMGetNamedMetadata(unit, KERNEL_UNIT_MARK, strlen(KERNEL_UNIT_MARK)))
        FOR_EACH_FUNCTION (function, unit)
            if (is_exported(function))
                return function;
    return NULL;
}

static LLVMModuleRef extract_rest(const struct split *split)
{
    size_t functions = split->is_cut ? 0 : split->function_count;
    size_t count = functions + split->variable_count;
    CLEANUP(freep) LLVMValueRef *roots = calloc(count + 1, sizeof(*roots));
    for (size_t i = 0; i < count; i++)
        roots[i] = i < functions ? split->functions[i] : split->variables[i - functions];
    return bridge_extract(split->module, true, roots, count, copy_all, NULL);
}

/* clang numbers literals across the whole source, so their names would tie one kernel to the
 * others. */
static void unname_literals(LLVMModuleRef unit)
{
    FOR_EACH_VARIABLE (variable, unit)
        if (LLVMGetLinkage(variable) == LLVMPrivateLinkage)
            LLVMSetValueName2(variable, "", 0);
}

LLVMMemoryBufferRef split_unit(const struct split *split, size_t index)
{
    bool is_kernel = split->is_cut && index < split->function_count;
    CLEANUP(LLVMDisposeModulep)
    LLVMModuleRef unit = is_kernel ? extract_kernel(split, index) : extract_rest(split);
    unname_literals(unit);
    return bridge_write_bitcode(unit);
}
