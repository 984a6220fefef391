#include "daemon/compiler/passes/kernels.h"

#include "daemon/compiler/bridge/bridge.h"
#include "daemon/compiler/ir/edit.h"
#include "daemon/compiler/pipeline/kernel_index.h"

#include <llvm-c/Comdat.h>
#include <llvm-c/Target.h>
#include <sys/param.h>

static const struct {
    unsigned convention;
    enum jitc_stage stage;
} entry_conventions[] = {
    { LLVMAMDGPUKERNELCallConv, JITC_STAGE_KERNEL },
    { LLVMPTXKernelCallConv, JITC_STAGE_KERNEL },
    { LLVMSPIRKERNELCallConv, JITC_STAGE_KERNEL },
    { LLVMAMDGPUCSCallConv, JITC_STAGE_COMPUTE },
    { LLVMAMDGPUVSCallConv, JITC_STAGE_VERTEX },
    { LLVMAMDGPULSCallConv, JITC_STAGE_VERTEX },
    { LLVMAMDGPUESCallConv, JITC_STAGE_VERTEX },
    { LLVMAMDGPUPSCallConv, JITC_STAGE_FRAGMENT },
    { LLVMAMDGPUGSCallConv, JITC_STAGE_GEOMETRY },
    { LLVMAMDGPUHSCallConv, JITC_STAGE_TESS_CONTROL },
};

/* Returns an enum jitc_stage, or -1 for an ordinary function. */
static int stage_of(LLVMValueRef function)
{
    for (size_t i = 0; i < COUNT_OF(entry_conventions); i++)
        if (entry_conventions[i].convention == LLVMGetFunctionCallConv(function))
            return (int)entry_conventions[i].stage;
    return -1;
}

/* The operands of one of a kernel's metadata nodes. LLVM's verifier does not check these, so they
 * may be missing or of any shape. */
struct column {
    LLVMValueRef *values;
    unsigned count;
};

static struct column read_column(struct compilation *comp, LLVMValueRef function, const char *kind)
{
    LLVMMetadataRef metadata = global_metadata(function, kind);
    if (!metadata)
        return (struct column){ 0 };
    LLVMValueRef node = LLVMMetadataAsValue(comp->llvm, metadata);
    struct column column = { .count = LLVMGetMDNodeNumOperands(node) };
    column.values = ARENA_NEW(&comp->arena, LLVMValueRef, column.count);
    LLVMGetMDNodeOperands(node, column.values);
    return column;
}

static const char *column_text(struct compilation *comp, struct column column, unsigned index,
                               const char *otherwise)
{
    unsigned size = 0;
    const char *text = NULL;
    if (index < column.count && column.values[index])
        text = LLVMGetMDString(column.values[index], &size);
    return text ? arena_copy(&comp->arena, text, size) : arena_strdup(&comp->arena, otherwise);
}

static uint32_t column_number(struct column column, unsigned index, uint32_t otherwise)
{
    if (index >= column.count || !LLVMIsAConstantInt(column.values[index]))
        return otherwise;
    return (uint32_t)LLVMConstIntGetZExtValue(column.values[index]);
}

struct signature {
    LLVMValueRef function;
    struct column names, types, base_types, spaces, accesses, qualifiers;
};

/* AMD and NVIDIA number these alike. */
static enum jitc_address_space space_of_pointer(LLVMTypeRef pointer)
{
    switch (LLVMGetPointerAddressSpace(pointer)) {
    case 1:
        return JITC_SPACE_GLOBAL;
    case ADDRESS_SPACE_LOCAL:
        return JITC_SPACE_LOCAL;
    case 4:
        return JITC_SPACE_CONSTANT;
    default:
        return JITC_SPACE_GENERIC;
    }
}

static enum jitc_access parse_access(const char *text)
{
    static const char *const names[] = { "none", "read_only", "write_only", "read_write", NULL };
    return (enum jitc_access)MAX(names_find(names, text), 0);
}

static uint32_t parse_qualifiers(const char *text)
{
    return (strstr(text, "const") ? JITC_QUALIFIER_CONST : 0) |
           (strstr(text, "restrict") ? JITC_QUALIFIER_RESTRICT : 0) |
           (strstr(text, "volatile") ? JITC_QUALIFIER_VOLATILE : 0) |
           (strstr(text, "pipe") ? JITC_QUALIFIER_PIPE : 0);
}

static enum jitc_arg_kind kind_of(const jitc_arg *arg, const char *base_type, bool is_pointer)
{
    if (arg->qualifiers & JITC_QUALIFIER_PIPE)
        return JITC_ARG_PIPE;
    if (arg->access != JITC_ACCESS_NONE)
        return JITC_ARG_IMAGE;
    if (string_equal(base_type, "sampler_t"))
        return JITC_ARG_SAMPLER;
    if (string_equal(base_type, "queue_t"))
        return JITC_ARG_QUEUE;
    if (!is_pointer)
        return JITC_ARG_VALUE;
    return arg->address_space == JITC_SPACE_LOCAL ? JITC_ARG_LOCAL : JITC_ARG_BUFFER;
}

static void read_arg(struct compilation *comp, const struct signature *signature, unsigned index,
                     jitc_arg *arg)
{
    LLVMValueRef function = signature->function;
    LLVMValueRef parameter = LLVMGetParam(function, index);
    LLVMAttributeRef copied =
        ir_attribute(function, index + 1, "byref") ?: ir_attribute(function, index + 1, "byval");
    LLVMTypeRef type = copied ? LLVMGetTypeAttributeValue(copied) : LLVMTypeOf(parameter);
    bool is_pointer = !copied && LLVMGetTypeKind(type) == LLVMPointerTypeKind;
    CLEANUP(LLVMDisposeMessagep) char *llvm_type = LLVMPrintTypeToString(type);

    arg->name = column_text(comp, signature->names, index, value_name(parameter));
    arg->type = column_text(comp, signature->types, index, llvm_type);
    arg->access = parse_access(column_text(comp, signature->accesses, index, ""));
    arg->qualifiers = parse_qualifiers(column_text(comp, signature->qualifiers, index, ""));
    /* clang's numbers are those of enum jitc_address_space. */
    uint32_t space = is_pointer ? space_of_pointer(type) : JITC_SPACE_PRIVATE;
    arg->address_space = MIN(column_number(signature->spaces, index, space), JITC_SPACE_GENERIC);
    arg->kind = kind_of(arg, column_text(comp, signature->base_types, index, ""), is_pointer);

    LLVMTargetDataRef layout = LLVMGetModuleDataLayout(LLVMGetGlobalParent(function));
    LLVMAttributeRef align = ir_attribute(function, index + 1, "align");
    uint32_t stated_alignment = align ? (uint32_t)LLVMGetEnumAttributeValue(align) : 0;
    bool is_sized = LLVMTypeIsSized(type);
    arg->size = is_sized ? (uint32_t)LLVMABISizeOfType(layout, type) : 0;
    arg->alignment = is_sized ? LLVMABIAlignmentOfType(layout, type) : 1;
    if (copied && stated_alignment > 0)
        arg->alignment = stated_alignment;
    if (arg->kind == JITC_ARG_LOCAL)
        arg->pointee_alignment = MAX(stated_alignment, 1);
}

static void read_args(struct compilation *comp, LLVMValueRef function, jitc_kernel *kernel)
{
    struct signature signature = {
        .function = function,
        .names = read_column(comp, function, "kernel_arg_name"),
        .types = read_column(comp, function, "kernel_arg_type"),
        .base_types = read_column(comp, function, "kernel_arg_base_type"),
        .spaces = read_column(comp, function, "kernel_arg_addr_space"),
        .accesses = read_column(comp, function, "kernel_arg_access_qual"),
        .qualifiers = read_column(comp, function, "kernel_arg_type_qual"),
    };
    kernel->args_alignment = 1;
    for (unsigned i = 0; i < LLVMCountParams(function); i++) {
        jitc_arg *arg = COMPILATION_APPEND(comp, jitc_arg, kernel->args, kernel->arg_count);
        read_arg(comp, &signature, i, arg);
        arg->offset = ALIGN_UP(kernel->args_size, arg->alignment);
        kernel->args_size = arg->offset + arg->size;
        kernel->args_alignment = MAX(kernel->args_alignment, arg->alignment);
    }
}

static void add_kernel(struct compilation *comp, LLVMValueRef function, enum jitc_stage stage)
{
    jitc_program *program = &comp->program;
    jitc_kernel *kernel =
        COMPILATION_APPEND(comp, jitc_kernel, program->kernels, program->kernel_count);
    kernel->name = kernel->symbol = arena_strdup(&comp->arena, value_name(function));
    kernel->stage = stage;
    kernel->wave_size = comp->target.wave_size;

    struct column group_size = read_column(comp, function, "reqd_work_group_size");
    for (unsigned i = 0; i < COUNT_OF(kernel->required_group_size); i++)
        kernel->required_group_size[i] = column_number(group_size, i, 0);
    read_args(comp, function, kernel);
}

static bool is_listed(const struct kernel_index *kernels, LLVMValueRef global)
{
    return kernel_index_find(kernels, span_of_string(value_name(global)));
}

void kernels_list(struct compilation *comp, LLVMModuleRef module)
{
    const struct kernel_index *listed = kernel_index_new(comp);
    FOR_EACH_FUNCTION (function, module) {
        int stage = stage_of(function);
        if (stage >= 0 && !LLVMIsDeclaration(function) && !is_listed(listed, function))
            add_kernel(comp, function, (enum jitc_stage)stage);
    }
}

static bool is_exported_variable(LLVMValueRef global)
{
    return LLVMIsAGlobalVariable(global) &&
           LLVMGetPointerAddressSpace(LLVMTypeOf(global)) != ADDRESS_SPACE_LOCAL &&
           (!LLVMIsGlobalConstant(global) || LLVMIsExternallyInitialized(global));
}

/* LLVM may drop what is only "linkonce", as a template's instances are. */
static void export(LLVMValueRef global)
{
    if (LLVMGetLinkage(global) == LLVMAppendingLinkage)
        return;
    LLVMSetLinkage(global, LLVMExternalLinkage);
    if (!LLVMIsAGlobalAlias(global))
        LLVMSetComdat(global, NULL);
}

void kernels_internalize_rest(struct compilation *comp, LLVMModuleRef module)
{
    const struct kernel_index *kernels = kernel_index_new(comp);
    FOR_EACH_GLOBAL (global, module) {
        if (LLVMIsDeclaration(global))
            continue;
        bool is_kept = !global_is_local(global) &&
                       (is_exported_variable(global) || global_is_marked_used(global) ||
                        LLVMGetLinkage(global) == LLVMAppendingLinkage);
        if (is_kept || is_listed(kernels, global))
            export(global);
        else
            global_internalize(global);
    }
    bridge_remove_dead_globals(module);
}
