/* Lists what a module may declare. Refusing the rest here gives the clearest message, and leaves no
 * capability, mode or decoration to be ignored in silence. */
#include "daemon/compiler/languages/spirv/translate/translate.h"

static const uint32_t common_capabilities[] = {
    SpvCapabilityInt8,
    SpvCapabilityInt16,
    SpvCapabilityInt64,
    SpvCapabilityFloat16,
    SpvCapabilityFloat64,
    SpvCapabilityInt64Atomics,
    SpvCapabilityAtomicFloat32AddEXT,
    SpvCapabilityAtomicFloat64AddEXT,
    SpvCapabilityAtomicFloat32MinMaxEXT,
    SpvCapabilityAtomicFloat64MinMaxEXT,
    SpvCapabilityDotProduct,
    SpvCapabilityDotProductInputAll,
    SpvCapabilityDotProductInput4x8Bit,
    SpvCapabilityDotProductInput4x8BitPacked,
    SpvCapabilityBitInstructions,
    /* These three ask for the behaviour that the translated code always has. */
    SpvCapabilityDenormPreserve,
    SpvCapabilitySignedZeroInfNanPreserve,
    SpvCapabilityRoundingModeRTE,
};

static const uint32_t opencl_capabilities[] = {
    SpvCapabilityKernel,   SpvCapabilityAddresses,     SpvCapabilityLinkage,
    SpvCapabilityVector16, SpvCapabilityFloat16Buffer, SpvCapabilityGenericPointer,
    SpvCapabilityGroups, /* Events need this; work-group functions are refused singly. */
};

static const uint32_t shader_capabilities[] = {
    SpvCapabilityShader,
    SpvCapabilityMatrix,
    SpvCapabilityDrawParameters,
    SpvCapabilityStorageBuffer16BitAccess,
    SpvCapabilityUniformAndStorageBuffer16BitAccess,
    SpvCapabilityStoragePushConstant16,
    SpvCapabilityStorageInputOutput16,
    SpvCapabilityStorageBuffer8BitAccess,
    SpvCapabilityUniformAndStorageBuffer8BitAccess,
    SpvCapabilityStoragePushConstant8,
    SpvCapabilityPhysicalStorageBufferAddresses,
    SpvCapabilityVariablePointers,
    SpvCapabilityVariablePointersStorageBuffer,
    SpvCapabilityVulkanMemoryModel,
    SpvCapabilityVulkanMemoryModelDeviceScope,
    SpvCapabilityGroupNonUniform,
    SpvCapabilityGroupNonUniformVote,
    SpvCapabilityGroupNonUniformBallot,
    SpvCapabilityGroupNonUniformShuffle,
    SpvCapabilityGroupNonUniformShuffleRelative,
    SpvCapabilityGroupNonUniformArithmetic,
    SpvCapabilityGroupNonUniformClustered,
    SpvCapabilityGroupNonUniformQuad,
    SpvCapabilityDerivativeControl,
    SpvCapabilityInterpolationFunction,
    SpvCapabilityComputeDerivativeGroupLinearNV,
    SpvCapabilityComputeDerivativeGroupQuadsNV,
    SpvCapabilityDemoteToHelperInvocation,
    SpvCapabilitySampled1D,
    SpvCapabilityImage1D,
    SpvCapabilitySampledBuffer,
    SpvCapabilityImageBuffer,
    SpvCapabilitySampledCubeArray,
    SpvCapabilityImageCubeArray,
    SpvCapabilityImageQuery,
    SpvCapabilityImageGatherExtended,
    SpvCapabilityMinLod,
    SpvCapabilityStorageImageExtendedFormats,
    SpvCapabilityStorageImageReadWithoutFormat,
    SpvCapabilityStorageImageWriteWithoutFormat,
    /* A descriptor is plain memory, so any index into an array of them works. */
    SpvCapabilityShaderNonUniform,
    SpvCapabilityRuntimeDescriptorArray,
    SpvCapabilityUniformBufferArrayDynamicIndexing,
    SpvCapabilityStorageBufferArrayDynamicIndexing,
    SpvCapabilitySampledImageArrayDynamicIndexing,
    SpvCapabilityStorageImageArrayDynamicIndexing,
    SpvCapabilityUniformTexelBufferArrayDynamicIndexing,
    SpvCapabilityStorageTexelBufferArrayDynamicIndexing,
    SpvCapabilityUniformBufferArrayNonUniformIndexing,
    SpvCapabilityStorageBufferArrayNonUniformIndexing,
    SpvCapabilitySampledImageArrayNonUniformIndexing,
    SpvCapabilityStorageImageArrayNonUniformIndexing,
    SpvCapabilityUniformTexelBufferArrayNonUniformIndexing,
    SpvCapabilityStorageTexelBufferArrayNonUniformIndexing,
};

static const uint32_t models[] = {
    SpvExecutionModelKernel,
    SpvExecutionModelGLCompute,
    SpvExecutionModelVertex,
    SpvExecutionModelFragment,
};

static const uint32_t modes[] = {
    SpvExecutionModeLocalSize,
    SpvExecutionModeLocalSizeId,
    SpvExecutionModeDerivativeGroupLinearNV,
    SpvExecutionModeDerivativeGroupQuadsNV,
    /* These are hints, or ask for the behaviour that the translated code always has. */
    SpvExecutionModeLocalSizeHint,
    SpvExecutionModeLocalSizeHintId,
    SpvExecutionModeVecTypeHint,
    SpvExecutionModeContractionOff,
    SpvExecutionModeDenormPreserve,
    SpvExecutionModeSignedZeroInfNanPreserve,
    SpvExecutionModeRoundingModeRTE,
    SpvExecutionModeOriginUpperLeft,
    /* The rasterizer, which calls the shader, does the depth test. */
    SpvExecutionModeEarlyFragmentTests,
    SpvExecutionModeDepthReplacing,
    SpvExecutionModeDepthGreater,
    SpvExecutionModeDepthLess,
    SpvExecutionModeDepthUnchanged,
};

/* A jitc_image cannot describe these. */
static const uint32_t packed_formats[] = {
    SpvImageFormatR11fG11fB10f,
    SpvImageFormatRgb10A2,
    SpvImageFormatRgb10a2ui,
};

static const uint32_t dims[] = { SpvDim1D, SpvDim2D, SpvDim3D, SpvDimCube, SpvDimBuffer };

static bool contains(const uint32_t *list, size_t n, uint32_t value)
{
    for (size_t i = 0; i < n; i++)
        if (list[i] == value)
            return true;
    return false;
}

#define CONTAINS(list, value) contains((list), COUNT_OF(list), (value))

static bool has_capability(const struct spirv *s, uint32_t capability)
{
    return CONTAINS(common_capabilities, capability) ||
           (s->is_opencl ? CONTAINS(opencl_capabilities, capability)
                         : CONTAINS(shader_capabilities, capability));
}

static void check_image(struct spirv *s)
{
    if (!CONTAINS(dims, word(s, IMAGE_DIM)) || word(s, IMAGE_MULTISAMPLED) || s->is_opencl)
        spirv_fail(s, "images of type %s are not supported", type_name(s, type_get(s, s->at->id)));
    if (CONTAINS(packed_formats, word(s, IMAGE_FORMAT)))
        spirv_unsupported(s, "ImageFormat", word(s, IMAGE_FORMAT));
}

static void check_declaration(struct spirv *s)
{
    const struct type *type = s->definitions[s->at->id].type;

    if (s->at->opcode == SpvOpCapability && !has_capability(s, word(s, 0)))
        spirv_unsupported(s, "Capability", word(s, 0));
    if (s->at->opcode == SpvOpMemoryModel && s->is_opencl &&
        word(s, 0) != SpvAddressingModelPhysical64)
        spirv_unsupported(s, "AddressingModel", word(s, 0));
    if (s->at->opcode == SpvOpDecorate && word(s, 1) == SpvDecorationIndex && word(s, 2) != 0)
        spirv_unsupported(s, "Decoration", word(s, 1));
    if (s->at->opcode == SpvOpTypeImage)
        check_image(s);
    if (type && type->kind == TYPE_OPAQUE && s->at->opcode != SpvOpTypeEvent)
        spirv_unsupported(s, "instruction", s->at->opcode);
}

void support_check_declarations(struct spirv *s)
{
    for (s->at = s->instructions; s->at < s->first_function; s->at++)
        check_declaration(s);
    s->at = NULL;
}

void support_check_entry_point(struct spirv *s, const struct entry_point *entry)
{
    s->at = entry->instruction;
    if (!CONTAINS(models, entry->model) ||
        s->is_opencl != (entry->model == SpvExecutionModelKernel))
        spirv_unsupported(s, "ExecutionModel", entry->model);

    for (const struct mode *mode = entry->function->modes; mode; mode = mode->next) {
        s->at = mode->instruction;
        if (!CONTAINS(modes, word(s, 1)))
            spirv_unsupported(s, "ExecutionMode", word(s, 1));
    }
    s->at = NULL;
}
