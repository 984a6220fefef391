/* OpenCL C. */
#include "daemon/compiler/languages/clang/clang.h"
#include "daemon/compiler/languages/opencl/large_source.h"
#include "daemon/compiler/passes/assumptions.h"
#include "daemon/compiler/pipeline/files.h"
#include "daemon/compiler/pipeline/frontend.h"
#include "daemon/compiler/pipeline/inventory.h"

#define BASE_NAME "opencl-c-base.h"
#define BASE_HEADER "/include/" BASE_NAME
/* -finclude-default-header would look in the user's directories first. */
#define PRELUDE (TOOLCHAIN_HEADERS "/opencl.h")

#define WHITE_SPACE " \t\r\n"

/* The options of clBuildProgram() that are not in clang_options. */
static const struct option_spec options[] = {
    { "-cl-std=", OPTION_JOINED, .for_clang = true, .values = "CL1.0|CL1.1|CL1.2|CL2.0|CL3.0" },
    { "-cl-single-precision-constant", OPTION_FLAG, .for_clang = true },
    { "-cl-fp32-correctly-rounded-divide-sqrt", OPTION_FLAG, .for_clang = true },
    { "-cl-strict-aliasing", OPTION_FLAG, .for_clang = true },
    { "-cl-uniform-work-group-size", OPTION_FLAG, .for_clang = true },
    { "-cl-mad-enable", OPTION_FLAG, .for_clang = true },
    { "-cl-no-signed-zeros", OPTION_FLAG, .for_clang = true },
    { "-cl-unsafe-math-optimizations", OPTION_FLAG, .for_clang = true },
    { "-cl-finite-math-only", OPTION_FLAG, .for_clang = true },
    { "-cl-fast-relaxed-math", OPTION_FLAG, .for_clang = true },
    { "-cl-denorms-are-zero", OPTION_FLAG, .for_clang = false },
    { "-cl-opt-disable", OPTION_FLAG, .for_clang = false },
    /* Argument information is always produced, and -cl-no-subgroup-ifp only waives a guarantee. */
    { "-cl-kernel-arg-info", OPTION_FLAG, .for_clang = false },
    { "-cl-no-subgroup-ifp", OPTION_FLAG, .for_clang = false },
    { 0 },
};

/* OpenCL C 3.0 has these under two names, and clang insists that they agree. */
static const struct {
    const char *extension;
    const char *features;
} implied_features[] = {
    { "cl_khr_fp64", ",+__opencl_c_fp64" },
    { "cl_khr_3d_image_writes", ",+__opencl_c_3d_image_writes,+__opencl_c_images" },
};

/* No device lists the extensions of the compiler itself. */
#define CLANG_EXTENSIONS                                                                           \
    "+cl_clang_storage_class_specifiers,+__cl_clang_function_pointers,+__cl_clang_bitfields,"      \
    "+__cl_clang_variadic_functions,+__cl_clang_non_portable_kernel_param_types"

/* OpenCL C 2.0 always has these, so its devices do not list them. */
#define OPENCL_2_FEATURES                                                                          \
    ",+__opencl_c_generic_address_space,+__opencl_c_program_scope_global_variables,"               \
    "+__opencl_c_atomic_order_acq_rel,+__opencl_c_atomic_order_seq_cst,+__opencl_c_pipes,"         \
    "+__opencl_c_atomic_scope_device,+__opencl_c_atomic_scope_all_devices,+__opencl_c_images,"     \
    "+__opencl_c_work_group_collective_functions,+__opencl_c_read_write_images,"                   \
    "+__opencl_c_device_enqueue"

static const char *base_header_path;
static bool has_base_header;

static void load(struct inventory *inventory)
{
    base_header_path =
        arena_printf(&inventory->arena, "%s/" BASE_NAME, inventory->places.clang_headers);
    struct span header = inventory_read(inventory, base_header_path);
    has_base_header = header.data != NULL;
    if (!has_base_header)
        return;
    files_add_toolchain_header(TOOLCHAIN_HEADERS BASE_HEADER, header);
    /* clang's NAN is not a constant expression, so it could not initialize a table. */
    files_add_toolchain_header(PRELUDE,
                               span_of_string("#pragma clang system_header\n"
                                              "#include \"." BASE_HEADER "\"\n"
                                              "#undef NAN\n"
                                              "#define NAN __builtin_nanf(\"0x3fffff\")\n"));
}

static void add_extension(struct compilation *comp, struct clang_args *args, struct buffer *list,
                          const char *name)
{
    buffer_printf(list, ",+%s", name);
    for (size_t i = 0; i < COUNT_OF(implied_features); i++)
        if (string_equal(name, implied_features[i].extension))
            buffer_add_string(list, implied_features[i].features);
    /* clang defines the macros only of the extensions that it has heard of. */
    if (!string_after(name, "__opencl_c_"))
        CLANG_ARGS_ADD(comp, args, "-D", name);
}

static int add_device_extensions(struct compilation *comp, struct clang_args *args)
{
    CLEANUP(buffer_free) struct buffer list = { 0 };
    char *rest = arena_strdup(&comp->arena, comp->request->extensions);
    for (const char *name = NULL; (name = strsep(&rest, WHITE_SPACE));) {
        if (name[strspn(name, IDENTIFIER_CHARACTERS)] || (*name >= '0' && *name <= '9'))
            return compilation_fail(comp, JITC_ERROR_OPTION,
                                    "'%.200s' is not the name of an extension", name);
        if (*name)
            add_extension(comp, args, &list, name);
    }
    if (list.size > 0 && string_equal(options_value(&comp->options, "-cl-std=") ?: "", "CL2.0"))
        buffer_add_string(&list, OPENCL_2_FEATURES);
    if (list.size > 0)
        CLANG_ARGS_ADD(
            comp, args,
            arena_printf(&comp->arena, "-cl-ext=-all," CLANG_EXTENSIONS "%s", list.data));
    return 0;
}

/* __OPENCL_VERSION__ is the device's, so clang leaves it to the driver. */
static void add_version(struct compilation *comp, struct clang_args *args)
{
    const char *standard = options_value(&comp->options, "-cl-std=");
    if (!standard)
        CLANG_ARGS_ADD(comp, args, "-cl-std=CL1.2");
    if (!standard || string_after(standard, "CL1."))
        standard = "CL1.2";
    CLANG_ARGS_ADD(
        comp, args,
        arena_printf(&comp->arena, "-D__OPENCL_VERSION__=%c%c0", standard[2], standard[4]));
}

static int make_args(struct compilation *comp, struct clang_args *args)
{
    if (!has_base_header)
        return compilation_fail(comp, JITC_ERROR_TOOLCHAIN,
                                "cannot read %s; install libclang-common-" LLVM_VERSION "-dev",
                                base_header_path);

    CLANG_ARGS_ADD(comp, args, "-x", "cl", "-include", PRELUDE, "-fdeclare-opencl-builtins",
                   "-cl-kernel-arg-info", "-ffp-contract=on", "-discard-value-names");
    /* OpenCL C has no other file from which a call that is not inlined could get its function. */
    args->changes = BRIDGE_DEFINE_INLINE_FUNCTIONS;
    if (!options_has(&comp->options, "-cl-strict-aliasing"))
        CLANG_ARGS_ADD(comp, args, "-relaxed-aliasing");
    clang_args_add_target(comp, args);
    clang_args_add(comp, args, comp->target.opencl_args);
    add_version(comp, args);
    if (options_has(&comp->options, "-cl-denorms-are-zero"))
        CLANG_ARGS_ADD(comp, args, "-fdenormal-fp-math-f32=preserve-sign,preserve-sign");
    if (comp->target.opencl_extensions)
        CLANG_ARGS_ADD(comp, args,
                       arena_printf(&comp->arena, "-cl-ext=%s", comp->target.opencl_extensions));

    int r = add_device_extensions(comp, args);
    clang_args_add_options(comp, args);
    return r;
}

/* clang puts a kernel's body in a twin that other kernels can call, and has it inlined only for
 * AMD. */
static void inline_twins(LLVMModuleRef module)
{
    FOR_EACH_FUNCTION (function, module) {
        if (!string_after(value_name(function), "__clang_ocl_kern_imp_") ||
            LLVMIsDeclaration(function))
            continue;
        function_unmark(function, "optnone");
        function_unmark(function, "noinline");
        function_mark(function, "alwaysinline");
    }
}

static int compile(struct compilation *comp, LLVMModuleRef *ret_module)
{
    struct clang_args args = { .run = large_source_run };
    int r = make_args(comp, &args);
    if (r == 0)
        r = clang_compile(comp, &args, ret_module);
    if (r == 0) {
        assumptions_drop(comp, *ret_module);
        inline_twins(*ret_module);
    }

    /* Images are turned off where the builtin library lacks them, so it is clang that reports
     * them. */
    if (r < 0 && comp->target.missing_builtin_advice &&
        comp->clang_errors.kinds & BRIDGE_ERROR_NEEDS_IMAGES)
        buffer_printf(&comp->log, "note: %s\n", comp->target.missing_builtin_advice);
    return r;
}

static int describe(struct compilation *comp)
{
    struct clang_args args = { 0 };
    int r = make_args(comp, &args);
    return r < 0 ? r : clang_describe(comp, &args);
}

const struct frontend opencl_frontend = {
    .calls = LIBRARY_OPENCL,
    .may_flush_denormals = true,
    .options = options,
    .shared_options = clang_options,
    .load = load,
    .compile = compile,
    .describe = describe,
};
