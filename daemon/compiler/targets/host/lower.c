/* Gives kernels the host's calling convention, and the module the host's triple. */
#include "daemon/compiler/ir/edit.h"
#include "daemon/compiler/targets/host/host.h"
#include "daemon/compiler/targets/nvptx/context.h"
#include "daemon/compiler/targets/nvptx/nvptx.h"
#include "proto/abi/host_abi.h"

#define MAX_GROUP_SIZE 1024
/* Ends a kernel's symbol, which so cannot be that of a function of the C library. */
#define ENTRY_SUFFIX ".entry"

/* A kernel may write to a struct that it was passed, so each work-item gets a copy. */
static LLVMValueRef build_copy(LLVMBuilderRef builder, LLVMTypeRef type, LLVMValueRef from,
                               const jitc_arg *arg)
{
    LLVMValueRef copy = LLVMBuildAlloca(builder, type, "");
    LLVMSetAlignment(copy, arg->alignment);
    LLVMBuildMemCpy(builder, copy, arg->alignment, from, arg->alignment,
                    ir_u32(LLVMGetBuilderContext(builder), arg->size));
    return copy;
}

static LLVMValueRef build_argument(LLVMBuilderRef builder, LLVMValueRef block,
                                   LLVMValueRef function, unsigned index, const jitc_arg *arg)
{
    LLVMValueRef parameter = LLVMGetParam(function, index);
    LLVMValueRef place = ir_build_offset(builder, block, arg->offset);
    LLVMAttributeRef by_value = ir_attribute(function, index + 1, "byval");
    if (by_value)
        return build_copy(builder, LLVMGetTypeAttributeValue(by_value), place, arg);

    bool is_local = ir_points_to(parameter, SPACE_LOCAL);
    LLVMTypeRef offset_type = LLVMInt32TypeInContext(LLVMGetBuilderContext(builder));
    LLVMValueRef value =
        LLVMBuildLoad2(builder, is_local ? offset_type : LLVMTypeOf(parameter), place, "");
    LLVMSetAlignment(value, arg->alignment);
    return is_local ? nvptx_build_local_pointer(builder, value) : value;
}

static int make_entry(struct compilation *comp, LLVMBuilderRef builder, jitc_kernel *kernel,
                      LLVMValueRef function)
{
    int r = nvptx_lay_out_arguments(comp, kernel, 0, true);
    if (r < 0)
        return r;

    LLVMTypeRef pointer = LLVMPointerTypeInContext(comp->llvm, SPACE_GENERIC);
    LLVMTypeRef parameters[] = { pointer, pointer };
    LLVMValueRef entry = ir_retype_function(
        function, LLVMFunctionType(LLVMVoidTypeInContext(comp->llvm), parameters, 2, false));
    ir_remove_attribute(entry, LLVMAttributeFunctionIndex, "memory");

    ir_position_at_entry(builder, entry);
    for (unsigned i = 0; i < kernel->arg_count; i++)
        LLVMReplaceAllUsesWith(
            LLVMGetParam(function, i),
            build_argument(builder, LLVMGetParam(entry, 0), function, i, kernel->args[i]));
    LLVMDeleteFunction(function);

    kernel->symbol = arena_printf(&comp->arena, "%s" ENTRY_SUFFIX, kernel->symbol);
    LLVMSetValueName2(entry, kernel->symbol, strlen(kernel->symbol));
    kernel->max_group_size = MAX_GROUP_SIZE;
    return 0;
}

static int make_entries(struct compilation *comp, LLVMModuleRef module)
{
    CLEANUP(LLVMDisposeBuilderp) LLVMBuilderRef builder = LLVMCreateBuilderInContext(comp->llvm);
    int r = 0;
    for (size_t i = 0; r == 0 && i < comp->program.kernel_count; i++) {
        jitc_kernel *kernel = compilation_kernel(comp, i);
        r = make_entry(comp, builder, kernel, LLVMGetNamedFunction(module, kernel->symbol));
    }
    return r;
}

static void retarget_function(struct compilation *comp, LLVMValueRef function)
{
    /* The CPU's mode is the application's, in which denormals are kept. */
    static const char *const dropped[] = { "target-cpu", "target-features", "denormal-fp-math",
                                           "denormal-fp-math-f32" };
    for (size_t i = 0; i < COUNT_OF(dropped); i++)
        function_set_attribute(function, dropped[i], span_of(NULL, 0));
    if (LLVMIsDeclaration(function))
        return;

    /* A large frame must not step over the guard below the stack. */
    function_set_attribute(function, "probe-stack", span_of_string("inline-asm"));
    if (function_is_kernel(function)) {
        context_supply(function, LLVMGetLastParam(function));
        LLVMSetFunctionCallConv(function, LLVMCCallConv);
    } else if (global_is_local(function)) {
        /* Otherwise a program's own memcpy or sinf would be taken for the C library's. */
        const char *name = arena_printf(&comp->arena, "%s.local", value_name(function));
        LLVMSetValueName2(function, name, strlen(name));
    }
}

static int refuse_gpu_intrinsics(struct compilation *comp, LLVMModuleRef module)
{
    FOR_EACH_FUNCTION (function, module)
        if (string_after(value_name(function), "llvm.nvvm.") && LLVMGetFirstUse(function))
            return compilation_reject(comp, "the host target has no %s", value_name(function));
    return 0;
}

int host_lower(struct compilation *comp, LLVMModuleRef module, const char *data_layout)
{
    int r = refuse_gpu_intrinsics(comp, module);
    if (r == 0)
        r = make_entries(comp, module);
    if (r == 0)
        r = host_place_local_variables(comp, module);
    if (r == 0)
        r = context_pass_down(comp, module);
    if (r < 0)
        return r;

    FOR_EACH_FUNCTION (function, module)
        retarget_function(comp, function);
    LLVMSetTarget(module, comp->target.machine.triple);
    LLVMSetDataLayout(module, data_layout);
    return 0;
}
