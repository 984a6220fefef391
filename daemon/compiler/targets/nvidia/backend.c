/* NVIDIA's GPUs: LLVM makes PTX, and nvJitLink makes a cubin of that. */
#include <limits.h>
#include <llvm-c/Target.h>
#include <sys/param.h>

#include "daemon/compiler/passes/casts.h"
#include "daemon/compiler/passes/printf/printf.h"
#include "daemon/compiler/pipeline/files.h"
#include "daemon/compiler/pipeline/frontend.h"
#include "daemon/compiler/targets/elf.h"
#include "daemon/compiler/targets/nvidia/nvidia.h"
#include "daemon/compiler/targets/nvidia/toolkit.h"
#include "daemon/compiler/targets/nvptx/nvptx.h"

EMBED_FILE(nvidia_builtins, BUILD_DIR "/obj/daemon/compiler/targets/nvidia/builtins.cl.bc")

static const struct generation turing = { 0x160, 0x1a80, 0 };
static const struct generation hopper = { 0x210, 0x210, 1024 };
static const struct generation blackwell = { 0x380, 0x380, 1024 };

struct chip {
    const char *name;
    unsigned ptx; /* the first version of PTX that has it, or the first that we emit */
    const struct generation *generation;
};

static const struct chip chips[] = {
    { "sm_75", 80, &turing },      { "sm_80", 80, &turing },      { "sm_86", 80, &turing },
    { "sm_87", 80, &turing },      { "sm_88", 90, &turing },      { "sm_89", 80, &turing },
    { "sm_90", 80, &hopper },      { "sm_90a", 80, &hopper },     { "sm_100", 86, &blackwell },
    { "sm_100a", 86, &blackwell }, { "sm_101", 86, &blackwell },  { "sm_101a", 86, &blackwell },
    { "sm_103", 88, &blackwell },  { "sm_103a", 88, &blackwell }, { "sm_110", 90, &blackwell },
    { "sm_110a", 90, &blackwell }, { "sm_120", 87, &blackwell },  { "sm_120a", 87, &blackwell },
    { "sm_121", 88, &blackwell },  { "sm_121a", 88, &blackwell },
};

/* The newest PTX that each toolkit reads, as far as LLVM knows it. */
static const struct {
    unsigned toolkit;
    unsigned ptx;
} ptx_versions[] = {
    { 130, 90 }, { 129, 88 }, { 128, 87 }, { 125, 85 }, { 124, 84 },
    { 123, 83 }, { 122, 82 }, { 121, 81 }, { 120, 80 },
};

static const struct option_spec options[] = {
    { .name = "--global-offset", .form = OPTION_FLAG },
    { .name = AS_NVRTC, .form = OPTION_JOINED },
    { 0 },
};

static struct toolkit toolkit;

static unsigned ptx_of(unsigned cuda)
{
    for (size_t i = 0; i < COUNT_OF(ptx_versions); i++)
        if (cuda >= ptx_versions[i].toolkit)
            return ptx_versions[i].ptx;
    return 0;
}

static unsigned toolkit_ptx(void)
{
    return ptx_of(toolkit.version);
}

static int refuse_for_nvrtc(struct compilation *comp, const char *what)
{
    return compilation_fail(comp, JITC_ERROR_TOOLCHAIN,
                            "%s of another CUDA than the program's %.10s; set jitcd's cuda-dir",
                            what, options_value(&comp->options, AS_NVRTC));
}

/* A program's driver is known to load only what its own NVRTC can make. */
static int check_for_nvrtc(struct compilation *comp, const struct chip *chip)
{
    unsigned version = toolkit_nvrtc_version(comp);
    if (!options_has(&comp->options, AS_NVRTC))
        return 0;
    if (ptx_of(version) < chip->ptx)
        return compilation_fail(comp, JITC_ERROR_OPTION, "no PTX for %s suits " AS_NVRTC "%.10s",
                                chip->name, options_value(&comp->options, AS_NVRTC));
    if (comp->request->output == JITC_OUTPUT_BINARY && toolkit.version > version)
        return refuse_for_nvrtc(comp, "the cubin would be");
    return 0;
}

static int check_headers_for_nvrtc(struct compilation *comp)
{
    if (!options_has(&comp->options, AS_NVRTC) || toolkit_nvrtc_version(comp) == toolkit.version)
        return 0;
    size_t count = 0;
    const struct source_file *const *files = files_found(comp, &count);
    for (size_t i = 0; i < count; i++)
        if (string_after(files[i]->path, toolkit.headers))
            return refuse_for_nvrtc(comp, "the headers may be");
    return 0;
}

static const struct chip *find_chip(const struct compilation *comp)
{
    for (size_t i = 0; i < COUNT_OF(chips); i++)
        if (string_equal(chips[i].name, comp->request->target))
            return &chips[i];
    return NULL;
}

/* CUDA 13 renamed sm_101 to sm_110, and its PTX has only the new name. */
static unsigned newest_ptx(const struct chip *chip)
{
    return string_after(chip->name, "sm_101") ? MIN(toolkit_ptx(), 88) : toolkit_ptx();
}

static void load(struct inventory *inventory)
{
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();

    toolkit = toolkit_load(inventory);
    inventory->backend->description =
        toolkit.version ? arena_printf(&inventory->arena, "LLVM " LLVM_VERSION ", nvJitLink %u.%u",
                                       toolkit.version / 10, toolkit.version % 10)
                        : "LLVM " LLVM_VERSION ", PTX only";
    if (!toolkit.version)
        inventory->backend->missing = TOOLKIT_ADVICE;
    nvptx_load(inventory);
    for (size_t i = 0; i < COUNT_OF(chips); i++)
        inventory_add_target(inventory, chips[i].name, PORTABLE_BUILTINS, NVIDIA_WARP_SIZE);
}

static bool claims(const char *target)
{
    return string_after(target, "sm_") != NULL;
}

static int check_request(struct compilation *comp, const struct chip *chip)
{
    const jitc_request *request = comp->request;
    if (!chip)
        return compilation_fail(comp, JITC_ERROR_OPTION,
                                "unknown target %s: NVIDIA's are %s to %s (see jitcctl targets)",
                                request->target, chips[0].name, chips[COUNT_OF(chips) - 1].name);
    if ((request->flags & JITC_NVIDIA_OPENCL) && options_has(&comp->options, "--global-offset"))
        return compilation_fail(
            comp, JITC_ERROR_OPTION,
            "--global-offset is for CUDA: NVIDIA's OpenCL driver passes the offset");
    if (request->output != JITC_OUTPUT_BINARY)
        return 0;
    if (newest_ptx(chip) < toolkit_ptx())
        return compilation_fail(
            comp, JITC_ERROR_TOOLCHAIN,
            "nvJitLink %u.%u does not know %s: from CUDA 13 on, that chip is sm_110",
            toolkit.version / 10, toolkit.version % 10, chip->name);
    if (chip->ptx <= toolkit_ptx())
        return 0;
    if (toolkit.version)
        return compilation_fail(comp, JITC_ERROR_TOOLCHAIN,
                                "nvJitLink %u.%u does not know %s: install a newer CUDA toolkit",
                                toolkit.version / 10, toolkit.version % 10, chip->name);
    return compilation_fail(comp, JITC_ERROR_TOOLCHAIN,
                            "a cubin needs NVIDIA's assembler: install " TOOLKIT_ADVICE
                            ", or ask for PTX, which needs nothing");
}

static int configure(struct compilation *comp, struct target *target)
{
    /* Sources that serve both OpenCL and CUDA write PTX with `asm`. */
    static const char *const opencl_args[] = { "-fgnu-keywords", NVPTX_OPENCL_ARGS, NULL };
    static const char *const loader_symbols[] = {
        "vprintf", "__assertfail", "malloc", "free", "__cuda_syscall_aligned_malloc", NULL,
    };

    const struct chip *chip = find_chip(comp);
    int r = check_request(comp, chip) ?: check_for_nvrtc(comp, chip);
    if (r < 0)
        return r;

    unsigned ptx = MIN(newest_ptx(chip), ptx_of(toolkit_nvrtc_version(comp) ?: UINT_MAX));
    const char *features = arena_printf(&comp->arena, "+ptx%u", MAX(chip->ptx, ptx));
    target->source = target->machine = (struct machine){ NVPTX_TRIPLE, chip->name, features };
    comp->backend_state = (void *)chip->generation;
    target->wave_size = NVIDIA_WARP_SIZE;
    target->emits = LLVMAssemblyFile;
    target->loader_symbols = loader_symbols;
    target->constants_are_scarce = true;
    target->generator_remembers = true; /* it numbers calls */

    target->opencl_args = opencl_args;

    r = nvptx_configure(comp, target, nvidia_builtins());
    if (!(comp->frontend->calls & LIBRARY_OPENCL)) {
        target->builtins = (struct builtins){ .libraries = { toolkit.libdevice } };
        target->missing_builtin_advice = toolkit.libdevice.data
                                             ? NULL
                                             : "the math functions are in CUDA's libdevice: "
                                               "install the CUDA toolkit, or set cuda-dir";
    } else if (comp->frontend->calls & LIBRARY_VENDOR) {
        target->builtins.libraries[NVPTX_LIBRARY_COUNT] = toolkit.libdevice;
    }
    return r;
}

static int prepare(struct compilation *comp, LLVMModuleRef module)
{
    nvidia_order_atomics(module);
    int r = check_headers_for_nvrtc(comp) ?: nvptx_prepare(comp, module);
    return r < 0 ? r : printf_lower_to_vprintf(comp, module);
}

static bool finish(LLVMModuleRef module, UNUSED struct buffer *log)
{
    nvidia_isolate_unit(module);
    nvidia_move_constants(module);
    nvidia_scope_atomics(module);
    casts_leave_to_hardware(module, 64);
    return true;
}

static int assemble(struct compilation *comp, const struct span *objects, size_t count,
                    struct buffer *binary)
{
    CLEANUP(buffer_free) struct buffer report = { 0 };
    size_t group_count = 0;
    const struct span *groups = nvidia_group_units(objects, count, &comp->arena, &group_count);
    int r = toolkit_assemble(comp, groups, group_count, binary, &report);
    if (options_has(&comp->options, AS_NVRTC)) {
        buffer_add(binary, "", 1);
        nvidia_merge_units(objects, count, binary);
    }
    return r < 0 ? r : nvidia_read_report(comp, buffer_string(&report));
}

/* Local memory is read from the cubin, since nvJitLink reports none for the newest chips. */
static void read_local_memory(struct compilation *comp, Elf *elf)
{
    const struct kernel_index *kernels = kernel_index_new(comp);
    uint32_t reserved = find_chip(comp)->generation->reserved_local_memory;
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);

    GElf_Shdr header;
    for (Elf_Scn *section = NULL; gelf_getshdr(section = elf_nextscn(elf, section), &header);) {
        const char *symbol =
            string_after(elf_strptr(elf, names, header.sh_name) ?: "", ".nv.shared.");
        jitc_kernel *kernel = symbol ? kernel_index_find(kernels, span_of_string(symbol)) : NULL;
        if (kernel)
            kernel->local_memory = (uint32_t)(header.sh_size - MIN(header.sh_size, reserved));
    }
}

static int reflect(struct compilation *comp, struct span binary)
{
    CLEANUP(elf_endp) Elf *elf = elf_open_bytes(binary);
    if (!elf)
        return compilation_fail(comp, JITC_ERROR_CRASHED, "nvJitLink did not make an ELF file");
    read_local_memory(comp, elf);
    return elf_locate_kernels(comp, elf);
}

static const struct abi abis[] = {
    { NVPTX_TRIPLE, "nvptx64*", "llvm.nvvm.", LLVMPTXKernelCallConv, NULL },
    { 0 },
};

const struct backend nvidia_backend = {
    .name = "nvidia",
    .abis = abis,
    .options = options,
    .load = load,
    .claims = claims,
    .configure = configure,
    .prepare = prepare,
    .lower = nvidia_lower,
    .finish = finish,
    .merge = nvidia_merge_units,
    .link = assemble,
    .reflect = reflect,
};
