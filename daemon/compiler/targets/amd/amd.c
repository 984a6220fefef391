#include "daemon/compiler/targets/amd/amd.h"

#include "daemon/compiler/languages/clang/clang.h"
#include "daemon/compiler/passes/casts.h"
#include "daemon/compiler/passes/printf/printf.h"
#include "daemon/compiler/pipeline/frontend.h"

#include <llvm-c/Target.h>

#define TRIPLE "amdgcn-amd-amdhsa"
#define FIRST_GENERATION 8
#define PRINTF_TABLE "llvm.printf.fmts"

static const struct option_spec options[] = {
    { "-mcode-object-version=", OPTION_JOINED, .values = "4|5|6" },
    { "-mwavefrontsize64", OPTION_FLAG, .values = NULL },
    { "-mno-wavefrontsize64", OPTION_FLAG, .values = NULL },
    { "-mcumode", OPTION_FLAG, .values = NULL },
    { 0 },
};

static uint32_t default_wave_size(const struct bridge_amd_chip *chip)
{
    return chip->has_wave32 ? 32 : 64;
}

static void load(struct inventory *inventory)
{
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTarget();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUAsmPrinter();
    LLVMInitializeAMDGPUAsmParser();

    amd_libraries_load(inventory);
    struct bridge_amd_chip chip;
    for (size_t i = 0; bridge_get_amd_chip(i, &chip); i++)
        if (chip.generation >= FIRST_GENERATION)
            inventory_add_target(inventory, chip.name, amd_libraries_add_chip(inventory, chip.name),
                                 default_wave_size(&chip));
}

static bool claims(const char *target)
{
    return string_after(target, "gfx");
}

static bool find_chip(const char *name, struct bridge_amd_chip *ret_chip)
{
    for (size_t i = 0; bridge_get_amd_chip(i, ret_chip); i++)
        if (ret_chip->generation >= FIRST_GENERATION && string_equal(ret_chip->name, name))
            return true;
    return false;
}

/* A target ID is the chip and then settings such as ":xnack-"; one left out allows either mode. */
static int parse_target_id(struct compilation *comp, struct bridge_amd_chip *chip,
                           struct buffer *features)
{
    char *rest = arena_strdup(&comp->arena, comp->request->target);
    if (!find_chip(strsep(&rest, ":"), chip))
        return compilation_fail(comp, JITC_ERROR_OPTION,
                                "unknown target '%s'; `jitcctl targets` lists them",
                                comp->request->target);

    struct {
        const char *name;
        bool allowed;
        const char *sign;
    } modes[] = { { "sramecc", chip->has_sramecc, NULL }, { "xnack", chip->has_xnack, NULL } };
    for (const char *word = NULL; (word = strsep(&rest, ":"));) {
        size_t i = 0;
        while (i < COUNT_OF(modes) && !string_after(word, modes[i].name))
            i++;
        const char *sign = i < COUNT_OF(modes) ? word + strlen(modes[i].name) : "";
        if (!(string_equal(sign, "+") || string_equal(sign, "-")) || !modes[i].allowed ||
            modes[i].sign)
            return compilation_fail(comp, JITC_ERROR_OPTION,
                                    "the target %s cannot take the setting '%s'", chip->name, word);
        modes[i].sign = sign;
    }
    for (size_t i = 0; i < COUNT_OF(modes); i++)
        if (modes[i].sign)
            buffer_printf(features, ",%s%s", modes[i].sign, modes[i].name);
    return 0;
}

static int choose_wave_size(struct compilation *comp, const struct bridge_amd_chip *chip,
                            struct target *target, struct buffer *features)
{
    target->wave_size = default_wave_size(chip);
    for (size_t i = 0; i < comp->options.count; i++) {
        const char *name = comp->options.items[i].spec->name;
        if (string_equal(name, "-mwavefrontsize64"))
            target->wave_size = 64;
        else if (string_equal(name, "-mno-wavefrontsize64"))
            target->wave_size = 32;
    }
    if (target->wave_size == default_wave_size(chip))
        return 0;
    if (!chip->has_wave32 || string_after(chip->name, "gfx125"))
        return compilation_fail(comp, JITC_ERROR_OPTION,
                                "%s has no waves of %u lanes (-m%swavefrontsize64)", chip->name,
                                target->wave_size, chip->has_wave32 ? "" : "no-");
    buffer_add_string(features, ",+wavefrontsize64");
    return 0;
}

static int choose_version(struct compilation *comp, struct amd_settings *settings)
{
    const char *asked = options_value(&comp->options, "-mcode-object-version=");
    settings->code_object_version = asked                       ? (unsigned)(*asked - '0')
                                    : settings->chip.is_generic ? 6
                                                                : 5;
    if (settings->chip.is_generic && settings->code_object_version < 6)
        return compilation_fail(comp, JITC_ERROR_OPTION, "%s needs -mcode-object-version=6",
                                settings->chip.name);
    return 0;
}

static const char *const *make_clang_args(struct compilation *comp,
                                          const struct amd_settings *settings)
{
    struct clang_args args = { 0 };
    CLANG_ARGS_ADD(
        comp, &args, "-mrelocation-model", "pic", "-pic-level", "2", "-fvisibility=hidden",
        "-fapply-global-visibility-to-externs", CASTS_CLANG_ARG,
        arena_printf(&comp->arena, "-mcode-object-version=%u", settings->code_object_version));
    if (settings->flushes_denormals)
        CLANG_ARGS_ADD(comp, &args, "-fdenormal-fp-math-f32=preserve-sign,preserve-sign");
    return compilation_extend_list(comp, args.items, args.count, NULL);
}

static int configure(struct compilation *comp, struct target *target)
{
    struct amd_settings *settings = ARENA_NEW(&comp->arena, struct amd_settings, 1);
    CLEANUP(buffer_free) struct buffer features = { 0 };
    int r = parse_target_id(comp, &settings->chip, &features);
    if (r == 0)
        r = choose_wave_size(comp, &settings->chip, target, &features);
    if (r == 0)
        r = choose_version(comp, settings);
    if (r < 0)
        return r;
    if (options_has(&comp->options, "-mcumode"))
        buffer_add_string(&features, ",+cumode");

    /* Denormals are slow before gfx9, so OpenCL's are flushed there, as clang does. */
    settings->flushes_denormals =
        options_has(&comp->options, "-cl-denorms-are-zero") ||
        options_has(&comp->options, "-fgpu-flush-denormals-to-zero") ||
        (comp->frontend->may_flush_denormals && !settings->chip.has_fast_denormals);
    static const char *const image_args[] = { "-D__IMAGE_SUPPORT__=1", NULL };
    bool has_images = false;
    r = amd_libraries_choose(comp, settings, target, &has_images);

    const char *feature_list =
        arena_strdup(&comp->arena, features.size > 0 ? features.data + 1 : "");
    target->source = target->machine =
        (struct machine){ TRIPLE, settings->chip.name, feature_list };
    target->emits = LLVMObjectFile;
    target->passes_are_reusable = true;
    target->clang_args = make_clang_args(comp, settings);
    target->opencl_args = has_images ? image_args : NULL;
    comp->backend_state = settings;
    return r;
}

/* Only clang states the code object's version in a module, and LLVM's default is not ours. */
static int state_version(struct compilation *comp, LLVMModuleRef module)
{
    static const char flag[] = "amdhsa_code_object_version";
    const struct amd_settings *settings = comp->backend_state;
    LLVMValueRef version = LLVMConstInt(LLVMInt32TypeInContext(comp->llvm),
                                        100ULL * settings->code_object_version, false);
    LLVMMetadataRef stated = LLVMGetModuleFlag(module, flag, strlen(flag));
    if (!stated)
        LLVMAddModuleFlag(module, LLVMModuleFlagBehaviorError, flag, strlen(flag),
                          LLVMValueAsMetadata(version));
    else if (stated != LLVMValueAsMetadata(version))
        return compilation_reject(comp,
                                  "the module is not for code object version %u; see "
                                  "-mcode-object-version",
                                  settings->code_object_version);
    return 0;
}

/* printf is lowered before the builtins are linked, since ROCm's printf prints nothing. */
static int prepare(struct compilation *comp, LLVMModuleRef module)
{
    int r = state_version(comp, module);
    return r < 0 ? r : printf_lower_to_buffer(comp, module);
}

static int lower(UNUSED struct compilation *comp, LLVMModuleRef module)
{
    casts_saturate(module);
    return 0;
}

/* LLVM passes the printf buffer to the kernels of a module that has a table, even an empty one.
 * The real table is written when the units are linked. */
static void start(LLVMModuleRef module)
{
    bridge_erase_named_metadata(module, PRINTF_TABLE);
    if (LLVMGetNamedFunction(module, "__printf_alloc"))
        LLVMGetOrInsertNamedMetadata(module, PRINTF_TABLE, strlen(PRINTF_TABLE));
}

static bool finish(LLVMModuleRef module, UNUSED struct buffer *log)
{
    casts_leave_to_hardware(module, 32);
    return true;
}

static const struct abi abis[] = {
    { TRIPLE, "amdgcn-*-amdhsa*", "llvm.amdgcn.", LLVMAMDGPUKERNELCallConv, NULL },
    { "amdgcn-amd-amdpal", "amdgcn-*-amdpal*", "llvm.amdgcn.", LLVMAMDGPUKERNELCallConv,
      amd_use_for_graphics },
    { "amdgcn-mesa-mesa3d", "amdgcn-*-mesa3d*", "llvm.amdgcn.", LLVMAMDGPUKERNELCallConv,
      amd_use_for_graphics },
    { "amdgcn--", "amdgcn-*-unknown", "llvm.amdgcn.", LLVMAMDGPUKERNELCallConv,
      amd_use_for_graphics },
    { 0 },
};

const struct backend amd_backend = {
    .name = "amd",
    .abis = abis,
    .options = options,
    .load = load,
    .claims = claims,
    .configure = configure,
    .prepare = prepare,
    .lower = lower,
    .start = start,
    .finish = finish,
    .link = amd_link,
    .reflect = amd_reflect,
};
