#include "daemon/compiler/pipeline/frontend.h"
#include "daemon/compiler/targets/amd/amd.h"

#include "daemon/compiler/targets/amd/rocm.h"

#include <uthash.h>

#define ISA_VERSION "__oclc_ISA_version"
#define ISA_GFX90A 9010

EMBED_FILE(hsa_builtins, BUILD_DIR "/obj/daemon/compiler/targets/amd/hsa.cl.bc")
EMBED_FILE(common_builtins, BUILD_DIR "/obj/daemon/compiler/targets/amd/common.cl.bc")
EMBED_FILE(rocm_corrections, BUILD_DIR "/obj/daemon/compiler/targets/amd/rocm_corrections.cl.bc")
EMBED_FILE(atomics, BUILD_DIR "/obj/daemon/compiler/targets/amd/atomics.cl.bc")
EMBED_FILE(corrected_math, BUILD_DIR "/obj/daemon/compiler/targets/amd/math.cl.bc")

/* These extensions are turned off, so that a portable source takes the branch that can link.
 * cl_amd_media_ops stays, as hashcat needs its functions declared even where it calls none. */
#define NOT_IN_LIBCLC                                                                              \
    "-__opencl_c_images,-__opencl_c_read_write_images,-__opencl_c_3d_image_writes,"                \
    "-cl_khr_3d_image_writes,-cl_khr_mipmap_image,-cl_khr_mipmap_image_writes,-cl_khr_subgroups,"  \
    "-__opencl_c_pipes,-__opencl_c_device_enqueue,"                                                \
    "-__opencl_c_work_group_collective_functions"

/* ROCm has a small library for each chip that it knows, with the chip's number in it. */
struct rocm_chip {
    const char *name;
    struct span bitcode;
    uint64_t isa_version; /* 0 until it is needed */
    UT_hash_handle hh;
};

static struct rocm rocm;
static struct rocm_chip *rocm_chips;
static struct span libclc;

void amd_libraries_load(struct inventory *inventory)
{
    struct arena *arena = &inventory->arena;
    const char *setting = inventory->settings.device_libs;
    rocm = rocm_find(inventory);
    libclc = inventory_read(
        inventory, arena_printf(arena, "%s/amdgcn-amd-amdhsa.bc", inventory->places.libclc));

    unsigned major = 0, minor = 0, patch = 0;
    LLVMGetVersion(&major, &minor, &patch);
    struct backend_info *info = inventory->backend;
    info->description = arena_printf(
        arena, "LLVM %u.%u.%u%s%s%s", major, minor, patch, libclc.data ? ", libclc" : "",
        rocm.directory ? ", ROCm device libraries in " : "", rocm.directory ?: "");
    if (!rocm.directory && setting)
        info->missing =
            arena_printf(arena, "ROCm's device libraries, which are not in %s", setting);
    else if (!rocm.directory)
        info->missing = "rocm-device-libs";
    else if (!libclc.data)
        info->missing = "libclc-" LLVM_VERSION;
}

const char *amd_libraries_add_chip(struct inventory *inventory, const char *name)
{
    struct rocm_chip *chip = ARENA_NEW(&inventory->arena, struct rocm_chip, 1);
    chip->name = name;
    if (rocm.directory)
        chip->bitcode =
            inventory_read(inventory, arena_printf(&inventory->arena, "%s/oclc_isa_version_%s.bc",
                                                   rocm.directory, name + strlen("gfx")));
    if (!chip->bitcode.data)
        return libclc.data ? "libclc" : "none";
    HASH_ADD_STR(rocm_chips, name, chip);
    return "ROCm";
}

/* Returns 0 if the library is damaged. */
static uint64_t read_isa_version(struct compilation *comp, const struct rocm_chip *chip)
{
    /* Only the first compilation for a chip reads this, so its own context must stay untouched. */
    CLEANUP(LLVMContextDisposep) LLVMContextRef context = module_new_context(&comp->diagnostics);
    LLVMModuleRef module = module_read_bitcode(context, chip->bitcode);
    LLVMValueRef variable = module ? LLVMGetNamedGlobal(module, ISA_VERSION) : NULL;
    LLVMValueRef value = variable ? LLVMIsAConstantInt(LLVMGetInitializer(variable)) : NULL;
    return value ? LLVMConstIntGetZExtValue(value) : 0;
}

static bool lacks_images(const struct rocm_chip *chip)
{
    return string_after(chip->name, "gfx94") || string_after(chip->name, "gfx95") ||
           string_after(chip->name, "gfx9-4");
}

static int choose_rocm(struct compilation *comp, const struct amd_settings *settings,
                       struct rocm_chip *chip, struct target *target)
{
    uint64_t isa_version = chip->isa_version = chip->isa_version ?: read_isa_version(comp, chip);
    if (isa_version == 0)
        return compilation_fail(comp, JITC_ERROR_TOOLCHAIN,
                                "cannot read ROCm's library for %s in %s: %s", chip->name,
                                rocm.directory, buffer_string(&comp->log));

    const struct options *options = &comp->options;
    bool relaxed =
        options_has(options, "-cl-fast-relaxed-math") || options_has(options, "-ffast-math");
    bool exact_sqrt = options_has(options, "-cl-fp32-correctly-rounded-divide-sqrt") ||
                      (comp->frontend->has_exact_sqrt &&
                       !options_has(options, "-fno-hip-fp32-correctly-rounded-divide-sqrt"));
    target->builtins = (struct builtins){
        .libraries = { rocm_corrections(), common_builtins(), rocm.opencl, rocm.ocml, rocm.ockl, atomics(), rocm.hip },
        .constants = {
            /* gfx90a and its successors lack some sampling instructions, but ROCm avoids those only
             * for gfx90a. */
            { ISA_VERSION, lacks_images(chip) ? ISA_GFX90A : isa_version, .only_for = "__ockl_image_" },
            { ISA_VERSION, .value = isa_version },
            { "__oclc_ABI_version", .value = 100ULL * settings->code_object_version },
            { "__oclc_wavefrontsize64", .value = target->wave_size == 64 },
            { "__oclc_wavefrontsize_log2", .value = target->wave_size == 64 ? 6 : 5 },
            { "__oclc_daz_opt", .value = settings->flushes_denormals },
            { "__oclc_finite_only_opt", .value = relaxed || options_has(options, "-cl-finite-math-only") },
            { "__oclc_unsafe_math_opt", .value = relaxed || options_has(options, "-cl-unsafe-math-optimizations") },
            { "__oclc_correctly_rounded_sqrt32", .value = exact_sqrt },
        },
    };
    return 0;
}

int amd_libraries_choose(struct compilation *comp, struct amd_settings *settings,
                         struct target *target, bool *ret_has_images)
{
    struct rocm_chip *chip = NULL;
    HASH_FIND_STR(rocm_chips, settings->chip.name, chip);
    *ret_has_images = chip && !lacks_images(chip);
    if (chip)
        return choose_rocm(comp, settings, chip, target);

    if (settings->code_object_version < 5)
        return compilation_fail(comp, JITC_ERROR_TOOLCHAIN,
                                "-mcode-object-version=4 needs ROCm's device libraries for %s",
                                settings->chip.name);
    if (!libclc.data)
        return compilation_fail(comp, JITC_ERROR_TOOLCHAIN,
                                "there are no builtins for %s; install libclc-" LLVM_VERSION
                                ", or ROCm device libraries that support it",
                                settings->chip.name);
    target->builtins = (struct builtins){ .libraries = { hsa_builtins(), common_builtins(),
                                                         corrected_math(), atomics(), libclc } };
    target->opencl_extensions = NOT_IN_LIBCLC;
    target->missing_builtin_advice = arena_printf(
        &comp->arena,
        "the builtins for %s come from libclc, which lacks images, pipes, group functions and "
        "AMD's own; for those, install rocm-device-libs from a ROCm that supports %s in "
        "/opt/rocm, or name its directory in ROCM_PATH or jitcd's device-libs setting",
        settings->chip.name, settings->chip.name);
    return 0;
}
