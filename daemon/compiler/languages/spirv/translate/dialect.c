#include "daemon/compiler/languages/spirv/translate/translate.h"

#define NVIDIA_LAST_LANE 31
#define HOST_SUBGROUP_SIZE 8

EMBED_FILE(amd_images, BUILD_DIR "/obj/daemon/compiler/languages/spirv/translate/texels_amd.cl.bc")
EMBED_FILE(nvidia_images, BUILD_DIR "/obj/daemon/compiler/languages/spirv/translate/texels.cl.bc")

static LLVMValueRef amd_ballot(struct spirv *s, UNUSED LLVMValueRef site, LLVMValueRef predicate)
{
    LLVMValueRef mask =
        build_call(s, spirv_format(s, "llvm.amdgcn.ballot.i%u", s->subgroup_size),
                   LLVMIntTypeInContext(s->context, s->subgroup_size), VALUES(predicate));
    return build_resize(s, mask, s->i64, false);
}

static LLVMValueRef amd_shuffle(struct spirv *s, UNUSED LLVMValueRef site, LLVMValueRef value,
                                LLVMValueRef lane)
{
    /* From gfx10 on, the instruction reaches only 32 lanes. */
    if (s->subgroup_size == 64 && string_after(s->comp->target.machine.cpu, "gfx1"))
        spirv_fail(s, "exchanging values in a subgroup is not supported with -mwavefrontsize64");
    return build_call(s, "llvm.amdgcn.ds.bpermute", s->i32,
                      VALUES(int_mul(s, lane, int32(s, 4)), value));
}

static LLVMValueRef nvidia_active_lanes(struct spirv *s)
{
    return build_call(s, "llvm.nvvm.activemask", s->i32, NULL, 0);
}

static LLVMValueRef nvidia_ballot(struct spirv *s, UNUSED LLVMValueRef site, LLVMValueRef predicate)
{
    LLVMValueRef mask = build_call(s, "llvm.nvvm.vote.ballot.sync", s->i32,
                                   VALUES(nvidia_active_lanes(s), predicate));
    return build_resize(s, mask, s->i64, false);
}

static LLVMValueRef nvidia_shuffle(struct spirv *s, UNUSED LLVMValueRef site, LLVMValueRef value,
                                   LLVMValueRef lane)
{
    return build_call(s, "llvm.nvvm.shfl.sync.idx.i32", s->i32,
                      VALUES(nvidia_active_lanes(s), value, lane, int32(s, NVIDIA_LAST_LANE)));
}

static LLVMValueRef host_ballot(struct spirv *s, LLVMValueRef site, LLVMValueRef predicate)
{
    return build_call(s, "__jitc_subgroup_ballot", s->i64,
                      VALUES(site, build_resize(s, predicate, s->i32, false)));
}

static LLVMValueRef host_shuffle(struct spirv *s, LLVMValueRef site, LLVMValueRef value,
                                 LLVMValueRef lane)
{
    return build_call(s, "__jitc_subgroup_shuffle", s->i32, VALUES(site, value, lane));
}

static const struct dialect dialects[] = {
    { .architecture = "amdgcn",
      .group_size_attribute = "amdgpu-flat-work-group-size",
      .image_library = amd_images,
      .private_space = 5,
      .kernel_convention = LLVMAMDGPUKERNELCallConv,
      .workgroup_scope = "workgroup",
      .device_scope = "agent",
      .ballot = amd_ballot,
      .shuffle = amd_shuffle },
    { .architecture = "nvptx",
      .image_library = nvidia_images,
      .kernel_convention = LLVMPTXKernelCallConv,
      .workgroup_scope = "block",
      .device_scope = "device",
      .ballot = nvidia_ballot,
      .shuffle = nvidia_shuffle },
    /* The host, whose modules are made as for NVIDIA. */
    { .architecture = "",
      .image_library = nvidia_images,
      .subgroup_size = HOST_SUBGROUP_SIZE,
      .kernel_convention = LLVMPTXKernelCallConv,
      .workgroup_scope = "",
      .device_scope = "",
      .needs_sites = true,
      .ballot = host_ballot,
      .shuffle = host_shuffle },
};

const struct dialect *dialect_for(const char *triple)
{
    const struct dialect *dialect = dialects;
    while (!string_after(triple ?: "", dialect->architecture))
        dialect++;
    return dialect;
}

unsigned dialect_space(const struct spirv *s, SpvStorageClass storage)
{
    switch (storage) {
    case SpvStorageClassFunction:
    case SpvStorageClassPrivate:
    case SpvStorageClassInput:
    case SpvStorageClassOutput:
    case SpvStorageClassPushConstant:
        return s->dialect->private_space;
    case SpvStorageClassWorkgroup:
        return SPACE_LOCAL;
    case SpvStorageClassGeneric:
        return SPACE_GENERIC;
    case SpvStorageClassUniformConstant:
        return s->is_opencl ? SPACE_CONSTANT : SPACE_GLOBAL;
    default:
        return SPACE_GLOBAL;
    }
}
