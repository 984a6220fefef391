/* CUDA C++ device code, with NVRTC's options. */
#include "daemon/compiler/bridge/cuda.h"
#include "daemon/compiler/ir/edit.h"
#include "daemon/compiler/languages/cuda/coordinates.h"
#include "daemon/compiler/languages/cuda/dialect.h"
#include "daemon/compiler/languages/cuda/headers.h"
#include "daemon/compiler/languages/cuda/nvrtc_options.h"
#include "daemon/compiler/pipeline/frontend.h"
#include "daemon/compiler/targets/nvidia/toolkit.h"
#include "proto/base/text.h"

/* What sources are told where no toolkit is installed. */
#define ASSUMED_VERSION 130

static bool is_fast(const struct compilation *comp)
{
    return options_has(&comp->options, "--use_fast_math");
}

static void add_macros(struct compilation *comp, struct clang_args *args)
{
    struct arena *arena = &comp->arena;
    char *variant = NULL;
    unsigned long chip = strtoul(nvrtc_chip(comp), &variant, 10);
    unsigned version = toolkit_nvrtc_version(comp) ?: toolkit_version() ?: ASSUMED_VERSION;
    bool fast = is_fast(comp);
    CLANG_ARGS_ADD(comp, args, arena_printf(arena, "-D__CUDACC_VER_MAJOR__=%u", version / 10),
                   arena_printf(arena, "-D__CUDACC_VER_MINOR__=%u", version % 10));
    CLANG_ARGS_ADD(
        comp, args, "-U__CUDA_ARCH__", arena_printf(arena, "-D__CUDA_ARCH__=%lu0", chip),
        arena_printf(arena, "-D__CUDA_ARCH_LIST__=%lu0", chip),
        arena_printf(arena, "-D__CUDA_FTZ=%d", nvrtc_boolean(comp, "--ftz", fast)),
        arena_printf(arena, "-D__CUDA_PREC_DIV=%d", nvrtc_boolean(comp, "--prec-div", !fast)),
        arena_printf(arena, "-D__CUDA_PREC_SQRT=%d", nvrtc_boolean(comp, "--prec-sqrt", !fast)));
    if (*variant == 'a')
        CLANG_ARGS_ADD(comp, args, arena_printf(arena, "-D__CUDA_ARCH_SPECIFIC__=%lu0", chip),
                       arena_printf(arena, "-D__CUDA_ARCH_FAMILY_SPECIFIC__=%lu0", chip));
    if (options_has(&comp->options, "-g"))
        CLANG_ARGS_ADD(comp, args, "-D__CUDACC_DEBUG__");
}

/* NVRTC at most warns of these, and clang then gives them the same meaning. */
static void add_tolerance(struct compilation *comp, struct clang_args *args)
{
    args->changes |= BRIDGE_TOLERATE_AS_NVRTC;
    CLANG_ARGS_ADD(comp, args, "-Wno-c++11-narrowing", "-Wno-invalid-constexpr", "-Wno-register",
                   "-Wno-missing-template-arg-list-after-template-kw");
}

static int add_args(struct compilation *comp, struct clang_args *args)
{
    int r = nvrtc_options_take(comp);
    if (r < 0)
        return r;

    const char *standard = options_value(&comp->options, "--std") ?: "c++17";
    /* The SDK's version only decides how a kernel launch in host code is parsed. */
    CLANG_ARGS_ADD(comp, args, arena_printf(&comp->arena, "-std=%s", standard),
                   "-target-sdk-version=12.0",
                   nvrtc_boolean(comp, "--fmad", true) ? "-ffp-contract=fast-honor-pragmas"
                                                       : "-ffp-contract=off");
    add_macros(comp, args);
    add_tolerance(comp, args);
    if (nvrtc_boolean(comp, "--ftz", is_fast(comp)))
        CLANG_ARGS_ADD(comp, args, "-fdenormal-fp-math-f32=preserve-sign,preserve-sign");
    if (is_fast(comp))
        CLANG_ARGS_ADD(comp, args, "-fgpu-approx-transcendentals");
    if (options_has(&comp->options, "--generate-line-info"))
        CLANG_ARGS_ADD(comp, args, "-debug-info-kind=line-directives-only");
    if (options_has(&comp->options, "--device-int128"))
        CLANG_ARGS_ADD(comp, args, "-D__CUDACC_RTC_INT128__");
    if (!nvrtc_boolean(comp, "--builtin-move-forward", true))
        CLANG_ARGS_ADD(comp, args, "-D__JITC_NO_MOVE_FORWARD");
    if (!nvrtc_boolean(comp, "--builtin-initializer-list", true))
        CLANG_ARGS_ADD(comp, args, "-D__JITC_NO_INITIALIZER_LIST");
    return 0;
}

static void allow_approximation(LLVMValueRef instruction)
{
    LLVMSetFastMathFlags(instruction, LLVMGetFastMathFlags(instruction) | LLVMFastMathApproxFunc);
}

/* As in NVRTC, only fast math takes the division that gives up on very large divisors. */
static void approximate_division(struct compilation *comp, LLVMValueRef division)
{
    if (is_fast(comp)) {
        allow_approximation(division);
        return;
    }
    CLEANUP(LLVMDisposeBuilderp) LLVMBuilderRef builder = LLVMCreateBuilderInContext(comp->llvm);
    LLVMPositionBuilderBefore(builder, division);
    LLVMValueRef operands[] = { LLVMGetOperand(division, 0), LLVMGetOperand(division, 1) };
    const char *name =
        nvrtc_boolean(comp, "--ftz", false) ? "llvm.nvvm.div.full.ftz" : "llvm.nvvm.div.full";
    ir_replace(division, ir_build_call(builder, name, LLVMTypeOf(division), operands, 2));
}

static void relax_precision(struct compilation *comp, LLVMValueRef function)
{
    bool exact_division = nvrtc_boolean(comp, "--prec-div", !is_fast(comp));
    bool exact_root = nvrtc_boolean(comp, "--prec-sqrt", !is_fast(comp));
    if (exact_division && exact_root)
        return;
    FOR_EACH_INSTRUCTION_OF (instruction, function) {
        if (LLVMTypeOf(instruction) != LLVMFloatTypeInContext(comp->llvm))
            continue;
        if (!exact_division && LLVMGetInstructionOpcode(instruction) == LLVMFDiv)
            approximate_division(comp, instruction);
        else if (!exact_root && string_equal(ir_callee_name(instruction), "llvm.sqrt.f32"))
            allow_approximation(instruction);
    }
}

static void restrict_pointers(struct compilation *comp, const jitc_kernel *kernel,
                              LLVMValueRef function)
{
    LLVMAttributeRef noalias = LLVMCreateEnumAttribute(comp->llvm, attribute_kind("noalias"), 0);
    for (unsigned i = 0; i < kernel->arg_count; i++)
        if (kernel->args[i]->kind == JITC_ARG_BUFFER)
            LLVMAddAttributeAtIndex(function, i + 1, noalias);
}

/* atomicAdd() and its kin order nothing in the hardware, yet NVRTC moves no access across them.
 * That is what a single thread's scope says. clang has them in __iAtomicAdd() and so on. */
static void relax_atomics(LLVMValueRef function)
{
    const char *name = string_after(value_name(function), "_ZL") ?: "";
    name = string_after(name + strspn(name, "0123456789"), "__") ?: "";
    if (!string_after(name + strspn(name, "dfilsu"), "Atomic"))
        return;
    FOR_EACH_INSTRUCTION_OF (atomic, function)
        if (LLVMIsAAtomicCmpXchgInst(atomic) ||
            (LLVMIsAAtomicRMWInst(atomic) &&
             LLVMGetOrdering(atomic) != LLVMAtomicOrderingMonotonic))
            LLVMSetAtomicSingleThread(atomic, true);
}

static void finish(struct compilation *comp, LLVMModuleRef module)
{
    bridge_restore_asm(module);
    bridge_erase_variables(module, "llvm.global.annotations");
    coordinates_lower(comp, module);
    FOR_EACH_FUNCTION (function, module) {
        relax_precision(comp, function);
        relax_atomics(function);
    }

    const char *registers = options_value(&comp->options, "--maxrregcount");
    for (size_t i = 0; i < comp->program.kernel_count; i++) {
        const jitc_kernel *kernel = comp->program.kernels[i];
        LLVMValueRef function = LLVMGetNamedFunction(module, kernel->symbol);
        /* __launch_bounds__ and __maxnreg__ override the option. */
        if (registers && !function_attribute(function, "nvvm.maxntid").data &&
            !function_attribute(function, "nvvm.maxnreg").data)
            function_set_attribute(function, "nvvm.maxnreg", span_of_string(registers));
        if (options_has(&comp->options, "--restrict"))
            restrict_pointers(comp, kernel, function);
    }
}

static struct dialect cuda = {
    .name = "cuda",
    .backend = "nvidia",
    .refusal = "CUDA is compiled for NVIDIA's targets",
    .runtime_header = "crt/host_runtime.h",
    .advice = "the CUDA toolkit's headers, and name its directory in jitcd's cuda-dir setting or "
              "that of the headers with -I",
    .add_args = add_args,
    .finish = finish,
};

static void load(struct inventory *inventory)
{
    cuda.directory = arena_printf(&inventory->arena, "%s/include", toolkit_directory(inventory));
    device_headers_load(inventory);
}

static int compile(struct compilation *comp, LLVMModuleRef *ret_module)
{
    return dialect_compile(comp, &cuda, ret_module);
}

static int describe(struct compilation *comp)
{
    return dialect_describe(comp, &cuda);
}

const struct frontend cuda_frontend = {
    .calls = LIBRARY_VENDOR,
    .options = nvrtc_options,
    .shared_options = clang_options,
    .load = load,
    .compile = compile,
    .describe = describe,
};
