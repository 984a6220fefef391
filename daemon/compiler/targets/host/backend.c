/* The host target: a shared object for the CPU that the worker runs on. */
#include <err.h>
#include <llvm-c/DebugInfo.h>
#include <llvm-c/Target.h>

#include "daemon/compiler/ir/module.h"
#include "daemon/compiler/passes/casts.h"
#include "daemon/compiler/passes/printf/printf.h"
#include "daemon/compiler/targets/elf.h"
#include "daemon/compiler/targets/host/host.h"
#include "daemon/compiler/targets/linker.h"
#include "daemon/compiler/targets/nvptx/nvptx.h"
#include "proto/abi/host_abi.h"

EMBED_FILE(host_builtins, BUILD_DIR "/obj/daemon/compiler/targets/host/builtins.cl.bc")
EMBED_FILE(libc_stub, BUILD_DIR "/obj/daemon/compiler/targets/host/libc.so.6")
EMBED_FILE(libm_stub, BUILD_DIR "/obj/daemon/compiler/targets/host/libm.so.6")
EMBED_FILE(libgcc_stub, BUILD_DIR "/obj/daemon/compiler/targets/host/libgcc_s.so.1")

static const struct option_spec options[] = {
    { .name = "--trace", .form = OPTION_FLAG },
    { 0 },
};

static struct machine cpu;
static const char *data_layout;

static const char *data_layout_of(const struct machine *machine)
{
    LLVMTargetRef target;
    if (LLVMGetTargetFromTriple(machine->triple, &target, NULL))
        return NULL;

    LLVMTargetMachineRef emitter =
        LLVMCreateTargetMachine(target, machine->triple, machine->cpu, machine->features,
                                LLVMCodeGenLevelNone, LLVMRelocPIC, LLVMCodeModelDefault);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(emitter);
    const char *text = LLVMCopyStringRepOfTargetData(layout);
    LLVMDisposeTargetData(layout);
    LLVMDisposeTargetMachine(emitter);
    return text;
}

/* The stubs have the names of the system's libraries, and of the functions in them that a code
 * generator may call. So a result names the libraries that it needs, and needs nothing else. */
static void add_stubs(void)
{
    if (linker_add_library("<libc>", libc_stub()) < 0 ||
        linker_add_library("<libm>", libm_stub()) < 0 ||
        linker_add_library("<libgcc_s>", libgcc_stub()) < 0)
        err(EXIT_FAILURE, "cannot hold the host's libraries in memory");
}

static void load(struct inventory *inventory)
{
    add_stubs();
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    LLVMInitializeNativeAsmParser();
    cpu = (struct machine){ LLVMGetDefaultTargetTriple(), LLVMGetHostCPUName(),
                            LLVMGetHostCPUFeatures() };
    data_layout = data_layout_of(&cpu);

    const char *processor = arena_printf(&inventory->arena, "%s %s", cpu.cpu, cpu.features);
    hasher_add(&inventory->identity, processor, strlen(processor));
    inventory->backend->description =
        arena_printf(&inventory->arena, "LLVM " LLVM_VERSION " for %s (%s)", cpu.triple, cpu.cpu);
    nvptx_load(inventory);
    inventory_add_target(inventory, "host", PORTABLE_BUILTINS, HOST_SUBGROUP_SIZE);
}

static bool claims(const char *target)
{
    return string_equal(target, "host");
}

static int configure(struct compilation *comp, struct target *target)
{
    /* Sources must not take the CPU for an NVIDIA GPU. */
    static const char *const opencl_args[] = { "-U__NVPTX__", "-U__PTX__", NVPTX_OPENCL_ARGS,
                                               NULL };
    static const char *const traced_args[] = { "-debug-info-kind=line-tables-only", NULL };
    if (!data_layout)
        return compilation_fail(comp, JITC_ERROR_TOOLCHAIN, "LLVM cannot emit code for %s",
                                cpu.triple);

    target->source = (struct machine){ NVPTX_TRIPLE, "sm_75", "" };
    target->machine = cpu;
    target->wave_size = HOST_SUBGROUP_SIZE;
    target->emits = LLVMObjectFile;
    target->clang_args = options_has(&comp->options, "--trace") ? traced_args : NULL;
    target->opencl_args = opencl_args;
    return nvptx_configure(comp, target, host_builtins());
}

static int prepare(struct compilation *comp, LLVMModuleRef module)
{
    int r = nvptx_prepare(comp, module);
    if (r < 0)
        return r;

    if (options_has(&comp->options, "--trace")) {
        host_add_tracing(comp, module);
        if (!options_has(&comp->options, "-g"))
            LLVMStripModuleDebugInfo(module);
    }
    host_tame_faults(comp, module);
    return printf_lower_to_buffer(comp, module);
}

static int lower(struct compilation *comp, LLVMModuleRef module)
{
    casts_saturate(module);
    return host_lower(comp, module, data_layout);
}

static bool finish(LLVMModuleRef module, UNUSED struct buffer *log)
{
    host_record_stack_sizes(module);
    return true;
}

static int link_objects(struct compilation *comp, const struct span *objects, size_t count,
                        struct buffer *binary)
{
    static const char *const args[] = {
        "--no-undefined", "-Bsymbolic", "--as-needed", "<libc>", "<libm>", "<libgcc_s>", NULL,
    };
    return linker_link(comp, args, objects, count, binary);
}

static int reflect(struct compilation *comp, struct span binary)
{
    CLEANUP(elf_endp) Elf *elf = elf_open_bytes(binary);
    if (!elf)
        return compilation_fail(comp, JITC_ERROR_CRASHED, "the linker did not make an ELF file");
    host_read_stack_sizes(comp, elf);
    return elf_locate_kernels(comp, elf);
}

static const struct abi abis[] = {
    { NVPTX_TRIPLE, "nvptx64*", NULL, LLVMPTXKernelCallConv, NULL },
    { 0 },
};

const struct backend host_backend = {
    .name = "host",
    .abis = abis,
    .options = options,
    .load = load,
    .claims = claims,
    .configure = configure,
    .prepare = prepare,
    .lower = lower,
    .finish = finish,
    .link = link_objects,
    .reflect = reflect,
};
