#include "daemon/compiler/languages/llvm/abi.h"

#include "daemon/compiler/bridge/reader.h"

#include <fnmatch.h>

static const struct abi *find_abi(const struct compilation *comp, const char *triple)
{
    CLEANUP(LLVMDisposeMessagep) char *normal = LLVMNormalizeTargetTriple(triple);
    for (const struct abi *abi = comp->backend->abis; abi->triple; abi++)
        if (fnmatch(abi->pattern, normal, 0) == 0)
            return abi;
    return NULL;
}

static int refuse_triple(struct compilation *comp, const char *triple)
{
    CLEANUP(buffer_free) struct buffer known = { 0 };
    for (const struct abi *abi = comp->backend->abis; abi->triple; abi++)
        buffer_printf(&known, "%s%s", known.size > 0 ? ", " : "", abi->triple);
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
    if (is_amd_shader(convention) && !abi->use_for_graphics)
        return compilation_reject(comp,
                                  "'%s' is an AMD shader, which needs an AMD target and the triple "
                                  "amdgcn-mesa-mesa3d or amdgcn-amd-amdpal",
                                  value_name(function));

    /* Past the C API's list are AMD's conventions for the functions that shaders call. */
    bool is_supported = abi->use_for_graphics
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
    if (abi->use_for_graphics) {
        comp->target.source.triple = comp->target.machine.triple = abi->triple;
        abi->use_for_graphics(comp);
    }
    return r;
}
