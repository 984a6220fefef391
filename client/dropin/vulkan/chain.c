#include "client/dropin/vulkan/chain.h"

#include <stddef.h>

#define HEAD_SIZE sizeof(VkBaseInStructure)

/* Every struct of the headers that the layer was built with. */
static const struct layout {
    VkStructureType type;
    uint16_t size;
    uint16_t feature_count; /* if the struct is nothing but a device's features */
} layouts[] = {
    { STRUCTURE_TYPE_FLAGS_2, sizeof(struct flags_2_info), 0 },
    { VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO, sizeof(VkLayerDeviceCreateInfo), 0 },
#include "structs.inc"
};

/* The members of the struct up to @last go in the key. */
#define HASHED(type, name, last)                                                                   \
    { VK_STRUCTURE_TYPE_##type, offsetof(name, last) + sizeof(((name *)0)->last) }
/* The struct has no effect on code, or is hashed by the code that knows which members are valid. */
#define SKIPPED(type) { VK_STRUCTURE_TYPE_##type, 0 }

/* The structs that may extend a pipeline, its stages and its state. */
/* clang-format off */
static const struct extension {
    VkStructureType type;
    size_t hashed_size;
} extensions[] = {
    { STRUCTURE_TYPE_FLAGS_2, 0 },
    SKIPPED(DEBUG_UTILS_OBJECT_NAME_INFO_EXT),
    SKIPPED(PIPELINE_CREATION_FEEDBACK_CREATE_INFO),
    SKIPPED(PIPELINE_LIBRARY_CREATE_INFO_KHR),
    SKIPPED(PIPELINE_RENDERING_CREATE_INFO),
    SKIPPED(SHADER_MODULE_CREATE_INFO),
    SKIPPED(SHADER_MODULE_VALIDATION_CACHE_CREATE_INFO_EXT),
    HASHED(GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT,
           VkGraphicsPipelineLibraryCreateInfoEXT, flags),
    HASHED(PIPELINE_COLOR_BLEND_ADVANCED_STATE_CREATE_INFO_EXT,
           VkPipelineColorBlendAdvancedStateCreateInfoEXT, blendOverlap),
    HASHED(PIPELINE_COLOR_WRITE_CREATE_INFO_EXT,
           VkPipelineColorWriteCreateInfoEXT, attachmentCount),
    HASHED(PIPELINE_COMPILER_CONTROL_CREATE_INFO_AMD,
           VkPipelineCompilerControlCreateInfoAMD, compilerControlFlags),
    HASHED(PIPELINE_DISCARD_RECTANGLE_STATE_CREATE_INFO_EXT,
           VkPipelineDiscardRectangleStateCreateInfoEXT, discardRectangleCount),
    HASHED(PIPELINE_FRAGMENT_SHADING_RATE_STATE_CREATE_INFO_KHR,
           VkPipelineFragmentShadingRateStateCreateInfoKHR, combinerOps),
    HASHED(PIPELINE_RASTERIZATION_CONSERVATIVE_STATE_CREATE_INFO_EXT,
           VkPipelineRasterizationConservativeStateCreateInfoEXT, conservativeRasterizationMode),
    HASHED(PIPELINE_RASTERIZATION_DEPTH_CLIP_STATE_CREATE_INFO_EXT,
           VkPipelineRasterizationDepthClipStateCreateInfoEXT, depthClipEnable),
    HASHED(PIPELINE_RASTERIZATION_LINE_STATE_CREATE_INFO_EXT,
           VkPipelineRasterizationLineStateCreateInfoEXT, stippledLineEnable),
    HASHED(PIPELINE_RASTERIZATION_PROVOKING_VERTEX_STATE_CREATE_INFO_EXT,
           VkPipelineRasterizationProvokingVertexStateCreateInfoEXT, provokingVertexMode),
    HASHED(PIPELINE_RASTERIZATION_STATE_RASTERIZATION_ORDER_AMD,
           VkPipelineRasterizationStateRasterizationOrderAMD, rasterizationOrder),
    HASHED(PIPELINE_RASTERIZATION_STATE_STREAM_CREATE_INFO_EXT,
           VkPipelineRasterizationStateStreamCreateInfoEXT, rasterizationStream),
    HASHED(PIPELINE_REPRESENTATIVE_FRAGMENT_TEST_STATE_CREATE_INFO_NV,
           VkPipelineRepresentativeFragmentTestStateCreateInfoNV, representativeFragmentTestEnable),
    HASHED(PIPELINE_ROBUSTNESS_CREATE_INFO_EXT,
           VkPipelineRobustnessCreateInfoEXT, images),
    HASHED(PIPELINE_SAMPLE_LOCATIONS_STATE_CREATE_INFO_EXT,
           VkPipelineSampleLocationsStateCreateInfoEXT, sampleLocationsEnable),
    HASHED(PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
           VkPipelineShaderStageRequiredSubgroupSizeCreateInfo, requiredSubgroupSize),
    HASHED(PIPELINE_TESSELLATION_DOMAIN_ORIGIN_STATE_CREATE_INFO,
           VkPipelineTessellationDomainOriginStateCreateInfo, domainOrigin),
    HASHED(PIPELINE_VERTEX_INPUT_DIVISOR_STATE_CREATE_INFO_EXT,
           VkPipelineVertexInputDivisorStateCreateInfoEXT, vertexBindingDivisorCount),
    HASHED(PIPELINE_VIEWPORT_DEPTH_CLIP_CONTROL_CREATE_INFO_EXT,
           VkPipelineViewportDepthClipControlCreateInfoEXT, negativeOneToOne),
};
/* clang-format on */

static const struct layout *layout_of(VkStructureType type)
{
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (layouts[i].type == type)
            return &layouts[i];
    return NULL;
}

static const struct extension *extension_of(VkStructureType type)
{
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (extensions[i].type == type)
            return &extensions[i];
    return NULL;
}

const void *chain_find(const void *chain, VkStructureType type)
{
    const VkBaseInStructure *item = chain;
    while (item && item->sType != type)
        item = item->pNext;
    return item;
}

/* The structs for an instance and for a device start alike. */
void *chain_find_links(const void *chain, VkStructureType type)
{
    const VkLayerInstanceCreateInfo *item = chain_find(chain, type);
    while (item && item->function != VK_LAYER_LINK_INFO)
        item = chain_find(item->pNext, type);
    return (void *)item;
}

void *chain_copy_to(const void **chain, VkStructureType type, struct arena *arena)
{
    VkBaseInStructure head = { .pNext = *chain };
    VkBaseInStructure *last = &head;
    do {
        const struct layout *layout = last->pNext ? layout_of(last->pNext->sType) : NULL;
        void *copy = layout ? arena_alloc(arena, 1, layout->size) : NULL;
        if (!copy)
            return NULL;
        last->pNext = memcpy(copy, last->pNext, layout->size);
        last = copy;
    } while (last->sType != type);
    *chain = head.pNext;
    return last;
}

static size_t features_size(VkStructureType type)
{
    if (type == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2)
        return sizeof(VkPhysicalDeviceFeatures);
    const struct layout *layout = layout_of(type);
    return layout ? layout->feature_count * sizeof(VkBool32) : 0;
}

bool chain_hash(const void *chain, struct hasher *hasher)
{
    bool is_known = true;
    for (const VkBaseInStructure *item = chain; item; item = item->pNext) {
        const struct extension *extension = extension_of(item->sType);
        if (item->sType == VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO ||
            (extension && extension->hashed_size == 0))
            continue;
        hasher_add_u64(hasher, item->sType);
        hasher_add(hasher, item + 1,
                   extension ? extension->hashed_size - HEAD_SIZE : features_size(item->sType));
        is_known = is_known && extension;
    }
    return is_known;
}
