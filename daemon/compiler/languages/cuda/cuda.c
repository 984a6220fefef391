/* CUDA C++ device code, with NVRTC's options. */
#include "daemon/compiler/ir/edit.h"
#include "daemon/compiler/languages/cuda/dialect.h"
#include "daemon/compiler/languages/cuda/headers.h"
#include "daemon/compiler/pipeline/frontend.h"
#include "daemon/compiler/targets/nvidia/toolkit.h"
#include "proto/base/text.h"

#define MAX_REGISTERS 255
#define BOOLEAN "true|false"

/* An option has a long name and a short one, and takes a value after "=" or a space. Its first row
 * has the long name, by which the code below knows it. */
/* clang-format off */
#define FLAG(long_name, short_name) { .name = "--" long_name }, { .name = "-" short_name }
#define SPELLING(text, allowed)                                                                    \
    { text, OPTION_ARGUMENT, .values = (allowed) }, { text "=", OPTION_JOINED, .values = (allowed) }
#define VALUED(long_name, short_name, allowed)                                                     \
    SPELLING("--" long_name, allowed), SPELLING("-" short_name, allowed)
/* clang-format on */

static const struct option_spec options[] = {
    VALUED("gpu-architecture", "arch", NULL),
    VALUED("std", "std", "c++03|c++11|c++14|c++17|c++20|c++23"),
    SPELLING("--define-macro", NULL),
    SPELLING("--undefine-macro", NULL),
    SPELLING("--include-path", NULL),
    SPELLING("--pre-include", NULL),
    { .name = "--disable-warnings" },
    FLAG("device-debug", "G"),
    FLAG("generate-line-info", "lineinfo"),
    VALUED("dopt", "dopt", "on"),
    FLAG("use_fast_math", "use_fast_math"),
    VALUED("ftz", "ftz", BOOLEAN),
    VALUED("prec-div", "prec-div", BOOLEAN),
    VALUED("prec-sqrt", "prec-sqrt", BOOLEAN),
    VALUED("fmad", "fmad", BOOLEAN),
    VALUED("maxrregcount", "maxrregcount", NULL),
    FLAG("restrict", "restrict"),
    FLAG("device-as-default-execution-space", "default-device"),
    VALUED("builtin-move-forward", "builtin-move-forward", BOOLEAN),
    VALUED("builtin-initializer-list", "builtin-initializer-list", BOOLEAN),
    VALUED("relocatable-device-code", "rdc", BOOLEAN),
    FLAG("device-c", "dc"),
    FLAG("device-w", "dw"),
    FLAG("device-int128", "device-int128"),
    /* jitc always does what these two options ask for. */
    FLAG("extra-device-vectorization", "extra-device-vectorization"),
    FLAG("minimal", "minimal"),
    { 0 },
};

static const struct {
    const char *nvrtc;
    const char *clang;
} synonyms[] = {
    { "--define-macro", "-D" },      { "--undefine-macro", "-U" },   { "--include-path", "-I" },
    { "--pre-include", "-include" }, { "--disable-warnings", "-w" }, { "--device-debug", "-g" },
};

static const struct option_spec *first_spelling(const struct option_spec *spec)
{
    if ((uintptr_t)spec - (uintptr_t)options >= sizeof(options))
        return spec;
    while (!string_after(spec->name, "--") || spec->form == OPTION_JOINED)
        spec--;
    return spec;
}

static const struct option_spec *clang_synonym(const struct option_spec *spec)
{
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        for (const struct option_spec *row = clang_options; row->name; row++)
            if (string_equal(spec->name, synonyms[i].nvrtc) &&
                string_equal(row->name, synonyms[i].clang))
                return row;
    return spec;
}

static void unify_spellings(struct compilation *comp)
{
    struct options *given = &comp->options;
    for (size_t i = 0; i < given->count; i++)
        given->items[i].spec = first_spelling(given->items[i].spec);
    if (options_has(given, "--device-debug") && !options_has(given, "--dopt"))
        comp->target.optimization = 0;
    for (size_t i = 0; i < given->count; i++)
        given->items[i].spec = clang_synonym(given->items[i].spec);
    comp->diagnostics.hide_warnings = options_has(given, "-w");
}

static bool boolean_option(const struct compilation *comp, const char *name, bool otherwise)
{
    const char *value = options_value(&comp->options, name);
    return value ? string_equal(value, "true") : otherwise;
}

static bool is_fast(const struct compilation *comp)
{
    return options_has(&comp->options, "--use_fast_math");
}

static int check_options(struct compilation *comp)
{
    const char *target = comp->request->target;
    const char *architecture = options_value(&comp->options, "--gpu-architecture") ?: target;
    const char *chip = string_after(architecture, "sm_") ?: string_after(architecture, "compute_");
    if (!chip || !string_equal(chip, string_after(target, "sm_")))
        return compilation_fail(comp, JITC_ERROR_OPTION,
                                "--gpu-architecture=%.200s is not the target, %s", architecture,
                                target);

    const char *registers = options_value(&comp->options, "--maxrregcount");
    uint64_t count = 0;
    if (registers && (text_parse_count(registers, MAX_REGISTERS, &count) < 0 || count == 0))
        return compilation_fail(comp, JITC_ERROR_OPTION,
                                "--maxrregcount takes 1 to %d, not '%.200s'", MAX_REGISTERS,
                                registers);

    bool relocatable = boolean_option(comp, "--relocatable-device-code", false) ||
                       options_has(&comp->options, "--device-c");
    return relocatable ? dialect_check_relocatable(comp, "-rdc, -dc") : 0;
}

static void add_macros(struct compilation *comp, struct clang_args *args)
{
    struct arena *arena = &comp->arena;
    char *variant = NULL;
    unsigned long chip = strtoul(string_after(comp->request->target, "sm_"), &variant, 10);
    bool fast = is_fast(comp);
    CLANG_ARGS_ADD(
        comp, args, arena_printf(arena, "-D__CUDA_ARCH_LIST__=%lu0", chip),
        arena_printf(arena, "-D__JITC_FTZ=%d", boolean_option(comp, "--ftz", fast)),
        arena_printf(arena, "-D__JITC_PREC_DIV=%d", boolean_option(comp, "--prec-div", !fast)),
        arena_printf(arena, "-D__JITC_PREC_SQRT=%d", boolean_option(comp, "--prec-sqrt", !fast)));
    if (*variant == 'a')
        CLANG_ARGS_ADD(comp, args, arena_printf(arena, "-D__CUDA_ARCH_SPECIFIC__=%lu0", chip),
                       arena_printf(arena, "-D__CUDA_ARCH_FAMILY_SPECIFIC__=%lu0", chip));
    if (options_has(&comp->options, "-g"))
        CLANG_ARGS_ADD(comp, args, "-D__CUDACC_DEBUG__");
}

static int add_args(struct compilation *comp, struct clang_args *args)
{
    unify_spellings(comp);
    const char *standard = options_value(&comp->options, "--std") ?: "c++17";
    /* The SDK's version only decides how a kernel launch in host code is parsed. */
    CLANG_ARGS_ADD(comp, args, arena_printf(&comp->arena, "-std=%s", standard),
                   "-target-sdk-version=12.0",
                   boolean_option(comp, "--fmad", true) ? "-ffp-contract=fast-honor-pragmas"
                                                        : "-ffp-contract=off");
    add_macros(comp, args);
    if (boolean_option(comp, "--ftz", is_fast(comp)))
        CLANG_ARGS_ADD(comp, args, "-fdenormal-fp-math-f32=preserve-sign,preserve-sign");
    if (is_fast(comp))
        CLANG_ARGS_ADD(comp, args, "-fgpu-approx-transcendentals");
    if (options_has(&comp->options, "--generate-line-info"))
        CLANG_ARGS_ADD(comp, args, "-debug-info-kind=line-directives-only");
    if (options_has(&comp->options, "--device-int128"))
        CLANG_ARGS_ADD(comp, args, "-D__CUDACC_RTC_INT128__");
    if (!boolean_option(comp, "--builtin-move-forward", true))
        CLANG_ARGS_ADD(comp, args, "-D__JITC_NO_MOVE_FORWARD");
    if (!boolean_option(comp, "--builtin-initializer-list", true))
        CLANG_ARGS_ADD(comp, args, "-D__JITC_NO_INITIALIZER_LIST");
    return check_options(comp);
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
        boolean_option(comp, "--ftz", false) ? "llvm.nvvm.div.full.ftz" : "llvm.nvvm.div.full";
    ir_replace(division, ir_build_call(builder, name, LLVMTypeOf(division), operands, 2));
}

static void relax_precision(struct compilation *comp, LLVMValueRef function)
{
    bool exact_division = boolean_option(comp, "--prec-div", !is_fast(comp));
    bool exact_root = boolean_option(comp, "--prec-sqrt", !is_fast(comp));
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
    FOR_EACH_FUNCTION (function, module) {
        relax_precision(comp, function);
        relax_atomics(function);
    }

    const char *registers = options_value(&comp->options, "--maxrregcount");
    for (size_t i = 0; i < comp->program.kernel_count; i++) {
        const jitc_kernel *kernel = comp->program.kernels[i];
        LLVMValueRef function = LLVMGetNamedFunction(module, kernel->symbol);
        /* __launch_bounds__ overrides the option. */
        if (registers && !function_attribute(function, "nvvm.maxntid").data)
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
    .options = options,
    .shared_options = clang_options,
    .load = load,
    .compile = compile,
    .describe = describe,
};
