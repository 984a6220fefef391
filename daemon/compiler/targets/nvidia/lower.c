/* Kernels' parameters, under NVIDIA's two launch conventions. */
#include <llvm-c/Target.h>
#include <sys/param.h>

#include "daemon/compiler/ir/edit.h"
#include "daemon/compiler/passes/casts.h"
#include "daemon/compiler/targets/nvidia/launch_range.h"
#include "daemon/compiler/targets/nvidia/nvidia.h"
#include "daemon/compiler/targets/nvptx/context.h"
#include "daemon/compiler/targets/nvptx/nvptx.h"

#define CONSTANT_MEMORY_SIZE (64 * KIB)
#define EXACT_ROOTS "__CUDA_PREC_SQRT"

/* The hidden arguments have the names that they have in AMD's code objects. */
static const struct {
    const char *name;
    size_t offset;
    uint32_t size;
} hidden_args[] = {
    { "hidden_global_offset_x", offsetof(struct launch_range, global_offset[0]), sizeof(uint64_t) },
    { "hidden_global_offset_y", offsetof(struct launch_range, global_offset[1]), sizeof(uint64_t) },
    { "hidden_global_offset_z", offsetof(struct launch_range, global_offset[2]), sizeof(uint64_t) },
    { "hidden_grid_dims", offsetof(struct launch_range, dimensions), sizeof(uint32_t) },
};

struct lowering {
    struct compilation *comp;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    bool for_cuda; /* cuModuleLoad() refuses a module in which any kernel takes a local pointer */
    unsigned hidden_count;
};

static LLVMTypeRef passed_type(const struct lowering *lowering, LLVMValueRef parameter)
{
    if (lowering->for_cuda && ir_points_to(parameter, SPACE_LOCAL))
        return LLVMInt32TypeInContext(lowering->comp->llvm);
    if (ir_points_to(parameter, SPACE_CONSTANT))
        return LLVMPointerTypeInContext(lowering->comp->llvm, SPACE_GLOBAL);
    return LLVMTypeOf(parameter);
}

static void receive_parameter(const struct lowering *lowering, LLVMValueRef entry,
                              LLVMValueRef function, unsigned index)
{
    LLVMValueRef old = LLVMGetParam(function, index);
    LLVMValueRef value = LLVMGetParam(entry, index);
    if (ir_points_to(old, SPACE_CONSTANT)) {
        nvidia_mark_constants_global(lowering->module);
        value = nvidia_build_reinterpret(lowering->builder, value, SPACE_CONSTANT);
    } else if (LLVMTypeOf(value) != LLVMTypeOf(old)) {
        value = nvptx_build_local_pointer(lowering->builder, value);
    } else {
        ir_copy_attributes(entry, function, index + 1);
    }
    LLVMReplaceAllUsesWith(old, value);
}

/* Gathers the hidden parameters into the kernel's context. */
static void receive_range(const struct lowering *lowering, LLVMValueRef entry, unsigned first)
{
    LLVMTypeRef word = LLVMInt64TypeInContext(lowering->comp->llvm);
    LLVMValueRef range =
        LLVMBuildAlloca(lowering->builder,
                        LLVMArrayType2(word, sizeof(struct launch_range) / sizeof(uint64_t)), "");
    for (unsigned i = 0; i < COUNT_OF(hidden_args); i++)
        LLVMBuildStore(lowering->builder, LLVMGetParam(entry, first + i),
                       ir_build_offset(lowering->builder, range, hidden_args[i].offset));
    context_supply(entry, range);
}

static void convert_parameters(const struct lowering *lowering, LLVMValueRef function)
{
    struct compilation *comp = lowering->comp;
    unsigned count = LLVMCountParams(function);
    LLVMTypeRef *types = ARENA_NEW(&comp->arena, LLVMTypeRef, count + lowering->hidden_count + 1);
    for (unsigned i = 0; i < count; i++)
        types[i] = passed_type(lowering, LLVMGetParam(function, i));
    for (unsigned i = 0; i < lowering->hidden_count; i++)
        types[count + i] = LLVMIntTypeInContext(comp->llvm, 8 * hidden_args[i].size);

    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(comp->llvm), types,
                                        count + lowering->hidden_count, false);
    if (type == LLVMGlobalGetValueType(function))
        return;

    LLVMValueRef entry = ir_retype_function(function, type);
    ir_remove_attribute(entry, LLVMAttributeFunctionIndex, "memory");
    ir_position_at_entry(lowering->builder, entry);
    for (unsigned i = 0; i < count; i++)
        receive_parameter(lowering, entry, function, i);
    if (lowering->hidden_count > 0)
        receive_range(lowering, entry, count);
    LLVMDeleteFunction(function);
}

/* The product of an attribute such as "256,2", or else the hardware's limit. */
static uint32_t thread_limit(LLVMValueRef function, const char *attribute)
{
    struct span value = function_attribute(function, attribute);
    CLEANUP(freep) char *text = value.data ? strndup(value.data, value.size) : NULL;
    uint64_t product = text ? 1 : NVIDIA_MAX_GROUP_SIZE;
    for (char *rest = text; rest;)
        product *= strtoul(strsep(&rest, ","), NULL, 10);
    return (uint32_t)MIN(product, NVIDIA_MAX_GROUP_SIZE);
}

/* Given the group's size, ptxas uses no more registers than such a group can have. */
static void set_group_size(struct compilation *comp, jitc_kernel *kernel, LLVMValueRef function)
{
    const uint32_t *size = kernel->required_group_size;
    if (size[0] && !function_attribute(function, "nvvm.maxntid").data)
        function_set_attribute(
            function, "nvvm.reqntid",
            span_of_string(arena_printf(&comp->arena, "%u,%u,%u", size[0], size[1], size[2])));

    uint32_t at_most = thread_limit(function, "nvvm.maxntid");
    uint32_t exactly = thread_limit(function, "nvvm.reqntid");
    kernel->max_group_size = MIN(at_most, exactly);
}

static int lay_out_arguments(const struct lowering *lowering, jitc_kernel *kernel)
{
    struct compilation *comp = lowering->comp;
    for (unsigned i = 0; i < lowering->hidden_count; i++)
        *COMPILATION_APPEND(comp, jitc_arg, kernel->hidden_args, kernel->hidden_arg_count) =
            (jitc_arg){ .name = hidden_args[i].name,
                        .kind = JITC_ARG_HIDDEN,
                        .size = hidden_args[i].size,
                        .alignment = hidden_args[i].size };

    /* The block's size depends on its address, and a large block has another address. */
    uint32_t address = nvidia_arguments_address(comp, 0);
    int r = nvptx_lay_out_arguments(comp, kernel, address, lowering->for_cuda);
    address = nvidia_arguments_address(comp, kernel->args_size);
    return r < 0 ? r : nvptx_lay_out_arguments(comp, kernel, address, lowering->for_cuda);
}

static int lower_kernel(const struct lowering *lowering, jitc_kernel *kernel)
{
    LLVMValueRef function = LLVMGetNamedFunction(lowering->module, kernel->symbol);
    set_group_size(lowering->comp, kernel, function);
    convert_parameters(lowering, function);
    return lay_out_arguments(lowering, kernel);
}

static void replace_calls(LLVMModuleRef module, const char *name, LLVMValueRef value)
{
    LLVMValueRef function = LLVMGetNamedFunction(module, name);
    if (!function)
        return;
    FOR_EACH_USE (use, function)
        if (LLVMTypeOf(LLVMGetUser(use)) == LLVMTypeOf(value) && LLVMIsACallInst(LLVMGetUser(use)))
            ir_replace(LLVMGetUser(use), value);
}

static uint64_t constant_data_size(LLVMModuleRef module)
{
    uint64_t size = 0;
    FOR_EACH_VARIABLE (variable, module)
        if (ir_points_to(variable, SPACE_CONSTANT) && !LLVMIsDeclaration(variable))
            size = ALIGN_UP(size, MAX(LLVMGetAlignment(variable), 1)) +
                   LLVMABISizeOfType(LLVMGetModuleDataLayout(module),
                                     LLVMGlobalGetValueType(variable));
    return size;
}

/* libdevice asks whether the roots within hypotf() and its kin are to be exact. LLVM says no. */
static void ask_for_exact_roots(struct compilation *comp, LLVMModuleRef module)
{
    LLVMValueRef reflect = LLVMGetNamedFunction(module, "__nvvm_reflect");
    if (!reflect || options_has(&comp->options, "--use_fast_math"))
        return;
    for (LLVMUseRef use = LLVMGetFirstUse(reflect), next = NULL; use; use = next) {
        next = LLVMGetNextUse(use);
        LLVMValueRef call = LLVMIsACallInst(LLVMGetUser(use));
        LLVMValueRef question = call ? LLVMIsAGlobalVariable(LLVMGetOperand(call, 0)) : NULL;
        LLVMValueRef text =
            question ? LLVMIsAConstantDataArray(LLVMGetInitializer(question)) : NULL;
        size_t size = 0;
        const char *bytes = text ? LLVMGetRawDataValues(text, &size) : NULL;
        if (span_equal(span_of(bytes, size), span_of(EXACT_ROOTS, sizeof(EXACT_ROOTS))))
            ir_replace(call, LLVMConstInt(LLVMTypeOf(call), 1, false));
    }
}

int nvidia_lower(struct compilation *comp, LLVMModuleRef module)
{
    CLEANUP(LLVMDisposeBuilderp) LLVMBuilderRef builder = LLVMCreateBuilderInContext(comp->llvm);
    struct lowering lowering = {
        .comp = comp,
        .module = module,
        .builder = builder,
        .for_cuda = !(comp->request->flags & JITC_NVIDIA_OPENCL),
        .hidden_count = options_has(&comp->options, "--global-offset") ? COUNT_OF(hidden_args) : 0,
    };

    replace_calls(module, "__jitc_opencl_driver", ir_u32(comp->llvm, !lowering.for_cuda));
    if (lowering.hidden_count == 0)
        replace_calls(module, CONTEXT_FUNCTION,
                      LLVMConstNull(LLVMPointerTypeInContext(comp->llvm, SPACE_GENERIC)));
    ask_for_exact_roots(comp, module);
    casts_saturate(module);
    nvidia_spell_variables(module);
    if (constant_data_size(module) > CONSTANT_MEMORY_SIZE)
        nvidia_mark_constants_global(module);

    int r = context_pass_down(comp, module);
    for (size_t i = 0; r == 0 && i < comp->program.kernel_count; i++)
        r = lower_kernel(&lowering, compilation_kernel(comp, i));
    return r;
}
