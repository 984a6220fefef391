#include "daemon/compiler/targets/nvptx/nvptx.h"

#include "daemon/compiler/ir/edit.h"
#include "daemon/compiler/pipeline/frontend.h"

#define ASSERT_FUNCTION "__jitc_assert_fail"

#define EXTENSIONS                                                                                 \
    "-all,+cl_khr_fp16,+cl_khr_fp64,+cl_khr_byte_addressable_store,"                               \
    "+cl_khr_global_int32_base_atomics,+cl_khr_global_int32_extended_atomics,"                     \
    "+cl_khr_local_int32_base_atomics,+cl_khr_local_int32_extended_atomics,"                       \
    "+cl_khr_int64_base_atomics,+cl_khr_int64_extended_atomics,"                                   \
    "+cl_clang_storage_class_specifiers,+__cl_clang_bitfields,+__opencl_c_fp64,"                   \
    "+__opencl_c_int64,+__opencl_c_generic_address_space,"                                         \
    "+__opencl_c_program_scope_global_variables,+__opencl_c_atomic_order_acq_rel,"                 \
    "+__opencl_c_atomic_order_seq_cst,+__opencl_c_atomic_scope_device"

static const char assert_h[] =
    "#undef assert\n"
    "#ifdef NDEBUG\n"
    "#define assert(condition) ((void)0)\n"
    "#else\n"
    "void " ASSERT_FUNCTION "(const __constant char *, const __constant char *, uint,\n"
    "                        const __constant char *);\n"
    "#define assert(condition) \\\n"
    "    ((condition) ? (void)0 : " ASSERT_FUNCTION "(#condition, __FILE__, __LINE__, __func__))\n"
    "#endif\n";

EMBED_FILE(nvptx_library, BUILD_DIR "/obj/daemon/compiler/targets/nvptx/library.bc")

static const char *libclc_path;
static struct span libclc;

void nvptx_load(struct inventory *inventory)
{
    libclc_path = arena_printf(&inventory->arena, "%s/nvptx64--.bc", inventory->places.libclc);
    libclc = inventory_read(inventory, libclc_path);
    if (!libclc.data)
        inventory->backend->missing = "libclc-" LLVM_VERSION;
    files_add_toolchain_header(NVPTX_HEADERS "/assert.h", span_of_string(assert_h));
}

int nvptx_configure(struct compilation *comp, struct target *target, struct span own)
{
    if (!libclc.data && comp->frontend->calls & LIBRARY_OPENCL)
        return compilation_fail(comp, JITC_ERROR_TOOLCHAIN,
                                "the target %s needs %s: install libclc-" LLVM_VERSION,
                                comp->request->target, libclc_path);

    target->opencl_extensions = EXTENSIONS;
    target->builtins = (struct builtins){ .libraries = { own, nvptx_library(), libclc } };
    target->missing_builtin_advice =
        "images, pipes, subgroups and work-group collectives are only available on AMD targets";
    return 0;
}

static int refuse_handles(struct compilation *comp, const jitc_kernel *kernel)
{
    for (size_t i = 0; i < kernel->arg_count; i++) {
        const jitc_arg *arg = kernel->args[i];
        if (arg->kind != JITC_ARG_VALUE && arg->kind != JITC_ARG_BUFFER &&
            arg->kind != JITC_ARG_LOCAL)
            return compilation_reject(comp, "argument %s of %s: the target %s has no %s", arg->name,
                                      kernel->name, comp->request->target, arg->type);
    }
    return 0;
}

/* OpenCL C has no way to make a generic pointer of a constant one. */
static void lower_assertion(LLVMBuilderRef builder, LLVMValueRef call)
{
    LLVMContextRef llvm = LLVMGetBuilderContext(builder);
    LLVMValueRef arguments[5] = { [4] = LLVMConstInt(LLVMInt64TypeInContext(llvm), 1, false) };

    LLVMPositionBuilderBefore(builder, call);
    for (unsigned i = 0; i < 4; i++) {
        arguments[i] = LLVMGetOperand(call, i);
        if (ir_points_to(arguments[i], SPACE_CONSTANT))
            arguments[i] = LLVMBuildAddrSpaceCast(
                builder, arguments[i], LLVMPointerTypeInContext(llvm, SPACE_GENERIC), "");
    }
    ir_replace(call, ir_build_call(builder, "__assertfail", LLVMTypeOf(call), arguments, 5));
}

int nvptx_prepare(struct compilation *comp, LLVMModuleRef module)
{
    for (size_t i = 0; i < comp->program.kernel_count; i++) {
        int r = refuse_handles(comp, comp->program.kernels[i]);
        if (r < 0)
            return r;
    }

    nvptx_keep_unions_whole(comp, module);

    LLVMValueRef assertion = LLVMGetNamedFunction(module, ASSERT_FUNCTION);
    if (!assertion)
        return 0;

    CLEANUP(LLVMDisposeBuilderp) LLVMBuilderRef builder = LLVMCreateBuilderInContext(comp->llvm);
    FOR_EACH_USE (use, assertion) {
        LLVMValueRef user = LLVMGetUser(use);
        if (string_equal(ir_callee_name(user), ASSERT_FUNCTION) && LLVMGetNumArgOperands(user) == 4)
            lower_assertion(builder, user);
    }
    return 0;
}

LLVMValueRef nvptx_twin_of(struct compilation *comp, LLVMValueRef kernel)
{
    const char *name = arena_printf(&comp->arena, NVPTX_TWIN_PREFIX "%s", value_name(kernel));
    return LLVMGetNamedFunction(LLVMGetGlobalParent(kernel), name);
}
