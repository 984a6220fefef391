#include "daemon/compiler/languages/llvm/relax.h"

#include "daemon/compiler/bridge/reader.h"

#define FLUSH_FLAG "nvvm-reflect-ftz"
#define FINITE_MATH (LLVMFastMathNoNaNs | LLVMFastMathNoInfs)

static const struct {
    const char *option;
    LLVMFastMathFlags flags;
} math_options[] = {
    { "-cl-no-signed-zeros", LLVMFastMathNoSignedZeros },
    { "-cl-finite-math-only", FINITE_MATH },
    { "-cl-unsafe-math-optimizations", LLVMFastMathAll & ~FINITE_MATH },
    { "-cl-fast-relaxed-math", LLVMFastMathAll },
};

static const struct {
    const char *name;
    uint64_t exact_value;
} accuracy_constants[] = {
    { "__oclc_daz_opt", false },
    { "__oclc_finite_only_opt", false },
    { "__oclc_unsafe_math_opt", false },
    { "__oclc_correctly_rounded_sqrt32", true },
};

static void add_flags(LLVMModuleRef module, LLVMFastMathFlags flags)
{
    FOR_EACH_FUNCTION (function, module) {
        FOR_EACH_BLOCK (block, function)
            FOR_EACH_INSTRUCTION (instruction, block)
                if (LLVMCanValueUseFastMathFlags(instruction))
                    LLVMSetFastMathFlags(instruction, LLVMGetFastMathFlags(instruction) | flags);
    }
}

static void flush_denormals(LLVMModuleRef module)
{
    FOR_EACH_FUNCTION (function, module)
        if (!LLVMIsDeclaration(function))
            function_set_attribute(function, "denormal-fp-math-f32",
                                   span_of_string("preserve-sign,preserve-sign"));
}

static struct builtin_constant *find_constant(struct builtin_constant *constants, size_t count,
                                              const char *name)
{
    for (size_t i = 0; i < count && constants[i].name; i++)
        if (string_equal(constants[i].name, name))
            return &constants[i];
    return NULL;
}

/* @constant comes with the value that the link's options give it. No option of a link takes back an
 * object's call for exactness where that is not the default. */
static void settle_constant(struct builtin_constant *constant, uint64_t exact_value,
                            const struct object *objects, size_t count)
{
    bool link_relaxes = !exact_value && constant->value;
    constant->value = !exact_value;
    for (size_t i = 0; i < count; i++) {
        const struct object_label *label = &objects[i].label;
        const struct builtin_constant *own =
            find_constant(label->constants, label->constant_count, constant->name);
        if ((!own || own->value == exact_value) && (label->is_sealed || !link_relaxes))
            constant->value = exact_value;
    }
}

/* The flag tells libdevice to flush denormals, and LLVM links no modules that disagree on it. */
static void settle_flush_flag(const struct object *objects, size_t count)
{
    bool all_flush = true;
    for (size_t i = 0; i < count; i++)
        all_flush &= bridge_module_flag_is_set(objects[i].module, FLUSH_FLAG);
    for (size_t i = 0; !all_flush && i < count; i++)
        if (bridge_module_flag_is_set(objects[i].module, FLUSH_FLAG))
            bridge_clear_module_flag(objects[i].module, FLUSH_FLAG);
}

void relax_objects(struct compilation *comp, const struct object *objects, size_t count)
{
    LLVMFastMathFlags flags = LLVMFastMathNone;
    for (size_t i = 0; i < COUNT_OF(math_options); i++)
        if (options_has(&comp->options, math_options[i].option))
            flags |= math_options[i].flags;

    /* On AMD a kernel sets the denormal mode for all that it calls. */
    bool flushes = options_has(&comp->options, "-cl-denorms-are-zero");
    for (size_t i = 0; i < count; i++)
        flushes &= !objects[i].label.is_sealed;

    for (size_t i = 0; i < count; i++) {
        if (flags != LLVMFastMathNone && !objects[i].label.is_sealed)
            add_flags(objects[i].module, flags);
        if (flushes)
            flush_denormals(objects[i].module);
    }
    settle_flush_flag(objects, count);
    for (size_t i = 0; i < COUNT_OF(accuracy_constants); i++) {
        struct builtin_constant *constant = find_constant(
            comp->target.builtins.constants, BUILTINS_MAX_CONSTANTS, accuracy_constants[i].name);
        if (constant)
            settle_constant(constant, accuracy_constants[i].exact_value, objects, count);
    }
}
