#include "daemon/compiler/targets/amd/rocm.h"

#include "daemon/compiler/ir/module.h"

#include <llvm-c/BitReader.h>

#define CLANG_VERSION "clang version "

static struct span read_library(struct inventory *inventory, const char *directory,
                                const char *name)
{
    return inventory_read(inventory, arena_printf(&inventory->arena, "%s/%s", directory, name));
}

/* @root may be the bitcode's own directory, or the root of a ROCm or of a conda prefix. */
static struct rocm read_rocm(struct inventory *inventory, const char *root)
{
    static const char *const below_root[] = { "", "/amdgcn/bitcode", "/lib/amdgcn/bitcode" };
    for (size_t i = 0; i < COUNT_OF(below_root); i++) {
        const char *directory = arena_printf(&inventory->arena, "%s%s", root, below_root[i]);
        struct rocm rocm = { directory, .ocml = read_library(inventory, directory, "ocml.bc") };
        if (!rocm.ocml.data)
            continue;
        rocm.opencl = read_library(inventory, directory, "opencl.bc");
        rocm.ockl = read_library(inventory, directory, "ockl.bc");
        rocm.hip = read_library(inventory, directory, "hip.bc");
        if (rocm.opencl.data && rocm.ockl.data)
            return rocm;
    }
    return (struct rocm){ 0 };
}

/* Returns the major version of the clang that made @bitcode, 0 if the bitcode does not say, or -1
 * if it cannot be read. The bodies of its functions are not read, to keep the worker's start short.
 */
static long clang_version(struct span bitcode)
{
    CLEANUP(buffer_free) struct buffer log = { 0 };
    struct diagnostics diagnostics = { .log = &log };
    CLEANUP(LLVMContextDisposep) LLVMContextRef context = module_new_context(&diagnostics);
    LLVMModuleRef module = NULL;
    if (LLVMGetBitcodeModuleInContext2(
            context, LLVMCreateMemoryBufferWithMemoryRange(bitcode.data, bitcode.size, "", false),
            &module))
        return -1;

    unsigned count = LLVMGetNamedMetadataNumOperands(module, "llvm.ident");
    if (count == 0)
        return 0;
    CLEANUP(freep) LLVMValueRef *producers = calloc(count, sizeof(*producers));
    LLVMGetNamedMetadataOperands(module, "llvm.ident", producers);
    CLEANUP(LLVMDisposeMessagep) char *text = LLVMPrintValueToString(producers[0]);
    const char *version = strstr(text, CLANG_VERSION);
    return version ? strtol(version + strlen(CLANG_VERSION), NULL, 10) : 0;
}

/* Bitcode from a later LLVM may open and yet have functions that this one cannot read. */
static bool is_usable(const struct rocm *rocm, long oldest)
{
    long version = clang_version(rocm->ocml);
    if (version != 0 && (version < oldest || version > strtol(LLVM_VERSION, NULL, 10)))
        return false;
    return version >= 0 && clang_version(rocm->ockl) >= 0 && clang_version(rocm->opencl) >= 0 &&
           (!rocm->hip.data || clang_version(rocm->hip) >= 0);
}

struct rocm rocm_find(struct inventory *inventory)
{
    if (inventory->settings.device_libs)
        return read_rocm(inventory, inventory->settings.device_libs);

    /* Only the libraries that are chosen stay in the identity. */
    struct hasher before = inventory->identity;
    struct rocm own = read_rocm(inventory, inventory->places.rocm);
    if (inventory->places.bundle)
        return own;
    struct hasher with_own = inventory->identity;

    const char *roots[] = { inventory->settings.rocm_path, "/opt/rocm" };
    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        inventory->identity = before;
        struct rocm rocm = roots[i] ? read_rocm(inventory, roots[i]) : (struct rocm){ 0 };
        if (rocm.directory && is_usable(&rocm, own.directory ? clang_version(own.ocml) : 0))
            return rocm;
    }
    inventory->identity = with_own;
    return own;
}
