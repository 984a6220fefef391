#include "daemon/compiler/languages/llvm/abi.h"

#include "daemon/compiler/bridge/reader.h"
#include "daemon/compiler/targets/nvptx/nvptx.h"

#include <fnmatch.h>

struct abi {
    const char *backend;
    const char *pattern; /* of normalized triples */
    const char *triple;
    const char *intrinsics; /* the prefix of the machine's own, or NULL */
    unsigned kernel_convention;
    bool is_graphics;
};

static const struct abi abis[] = {
    { "amd", "amdgcn-*-amdhsa*", "amdgcn-amd-amdhsa", "llvm.amdgcn.", LLVMAMDGPUKERNELCallConv,
      false },
    { "amd", "amdgcn-*-amdpal*", "amdgcn-amd-amdpal", "llvm.amdgcn.", LLVMAMDGPUKERNELCallConv,
      true },
    { "amd", "amdgcn-*-mesa3d*", "amdgcn-mesa-mesa3d", "llvm.amdgcn.", LLVMAMDGPUKERNELCallConv,
      true },
    { "amd", "amdgcn-*-unknown", "amdgcn--", "llvm.amdgcn.", LLVMAMDGPUKERNELCallConv, true },
    { "nvidia", "nvptx64*", NVPTX_TRIPLE, "llvm.nvvm.", LLVMPTXKernelCallConv, false },
    { "host", "nvptx64*", NVPTX_TRIPLE, NULL, LLVMPTXKernelCallConv, false },
};

static const struct abi *find_abi(const struct compilation *comp, const char *triple)
{
    CLEANUP(LLVMDisposeMessagep) char *normal = LLVMNormalizeTargetTriple(triple);
    for (size_t i = 0; i < COUNT_OF(abis); i++)
        if (string_equal(abis[i].backend, comp->backend->name) &&
            fnmatch(abis[i].pattern, normal, 0) == 0)
            return &abis[i];
    return NULL;
}

static int refuse_triple(struct compilation *comp, const char *triple)
{
    CLEANUP(buffer_free) struct buffer known = { 0 };
    for (size_t i = 0; i < COUNT_OF(abis); i++)
        if (string_equal(abis[i].backend, comp->backend->name))
            buffer_printf(&known, "%s%s", known.size > 0 ? ", " : "", abis[i].triple);
    return compilation_reject(comp, "the module is for %s; the target %s takes %s", triple,
                              comp->request->target, buffer_string(&known));
}

static bool is_amd_shader(unsigned convention)
{
    return (convention >= LLVMAMDGPUVSCallConv && convention <= LLVMAMDGPUCSCallConv) ||
           convention == LLVMAMDGPUHSCallConv || convention == LLVMAMDGPULSCallConv ||
           convention == LLVMAMDGPUESCallConv;
}

/* LLVM's code generators end the process at a convention or an intrinsic of another machine. */
static int check_convention(struct compilation *comp, const struct abi *abi, LLVMValueRef function)
{
    unsigned convention = LLVMGetFunctionCallConv(function);
    if (convention == LLVMCCallConv || convention == LLVMFastCallConv ||
        convention == LLVMColdCallConv || convention == abi->kernel_convention)
        return 0;
    if (is_amd_shader(convention) && !abi->is_graphics)
        return compilation_reject(comp,
                                  "'%s' is an AMD shader, which needs an AMD target and the triple "
                                  "amdgcn-mesa-mesa3d or amdgcn-amd-amdpal",
                                  value_name(function));

    /* Past the C API's list are AMD's conventions for the functions that shaders call. */
    bool is_supported = abi->is_graphics
                            ? is_amd_shader(convention) || convention > LLVMAMDGPUESCallConv
                            : abi->kernel_convention == LLVMPTXKernelCallConv &&
                                  convention == LLVMPTXDeviceCallConv;
    return is_supported
               ? 0
               : compilation_reject(comp, "the target %s lacks the calling convention of '%s'",
                                    comp->request->target, value_name(function));
}

static int check_intrinsic(struct compilation *comp, const struct abi *abi, LLVMValueRef function)
{
    const char *name = value_name(function);
    unsigned id = LLVMGetIntrinsicID(function);
    if (!LLVMGetFirstUse(function) || (id != 0 && !bridge_is_target_intrinsic(function)) ||
        (id != 0 && abi->intrinsics && string_after(name, abi->intrinsics)))
        return 0;
    return compilation_reject(comp, "the target %s has no intrinsic %s", comp->request->target,
                              name);
}

int abi_adopt(struct compilation *comp, LLVMModuleRef module)
{
    const char *stated = LLVMGetTarget(module);
    const struct abi *abi = find_abi(comp, *stated ? stated : comp->target.source.triple);
    if (!abi)
        return refuse_triple(comp, stated);

    int r = 0;
    FOR_EACH_FUNCTION (function, module)
        r = (string_after(value_name(function), "llvm.") ? check_intrinsic(comp, abi, function)
                                                         : check_convention(comp, abi, function))
                ?: r;

    LLVMSetTarget(module, abi->triple);
    if (abi->is_graphics) {
        comp->target.source.triple = comp->target.machine.triple = abi->triple;
        abi_use_graphics(comp);
    }
    return r;
}
