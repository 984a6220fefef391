/* Most pointers of a graphics pipeline are ignored in some cases. Each is followed here only where
 * every version of Vulkan requires it to be valid or NULL.
 *
 * Viewports, culling, depth and stencil tests and the like are left out. Every Vulkan 1.3 driver
 * can change them between draws, so pipelines that differ only in those mostly have the same code.
 */
#include "client/dropin/vulkan/graphics_key.h"

#include "client/dropin/vulkan/chain.h"

#define VERTEX_INPUT VK_GRAPHICS_PIPELINE_LIBRARY_VERTEX_INPUT_INTERFACE_BIT_EXT
#define PRE_RASTERIZATION VK_GRAPHICS_PIPELINE_LIBRARY_PRE_RASTERIZATION_SHADERS_BIT_EXT
#define FRAGMENT_SHADER VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_SHADER_BIT_EXT
#define FRAGMENT_OUTPUT VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_OUTPUT_INTERFACE_BIT_EXT
#define SHADERS (PRE_RASTERIZATION | FRAGMENT_SHADER)
#define ALL_PARTS (VERTEX_INPUT | SHADERS | FRAGMENT_OUTPUT)

#define IS_DYNAMIC(name) is_dynamic(info->pDynamicState, VK_DYNAMIC_STATE_##name)

static bool is_dynamic(const VkPipelineDynamicStateCreateInfo *dynamic, VkDynamicState state)
{
    for (uint32_t i = 0; dynamic && i < dynamic->dynamicStateCount; i++)
        if (dynamic->pDynamicStates[i] == state)
            return true;
    return false;
}

static bool has_stage(const VkGraphicsPipelineCreateInfo *info, VkShaderStageFlagBits stage)
{
    for (uint32_t i = 0; i < info->stageCount; i++)
        if (info->pStages[i].stage == stage)
            return true;
    return false;
}

static void add_vertex_input(struct key_writer *writer, const VkGraphicsPipelineCreateInfo *info)
{
    const VkPipelineVertexInputStateCreateInfo *input = info->pVertexInputState;
    if (input && !IS_DYNAMIC(VERTEX_INPUT_EXT)) {
        key_add_chain(writer, input->pNext);
        HASH_ARRAY(&writer->state, input->pVertexBindingDescriptions,
                   input->vertexBindingDescriptionCount);
        HASH_ARRAY(&writer->state, input->pVertexAttributeDescriptions,
                   input->vertexAttributeDescriptionCount);
    }

    const VkPipelineInputAssemblyStateCreateInfo *assembly = info->pInputAssemblyState;
    if (assembly && !(IS_DYNAMIC(PRIMITIVE_TOPOLOGY) && IS_DYNAMIC(PRIMITIVE_RESTART_ENABLE))) {
        key_add_chain(writer, assembly->pNext);
        HASH_MEMBERS(&writer->state, assembly, flags, topology);
    }
}

/* Returns whether the pipeline may rasterize. */
static bool add_pre_rasterization(struct key_writer *writer,
                                  const VkGraphicsPipelineCreateInfo *info)
{
    const VkPipelineTessellationStateCreateInfo *patches = info->pTessellationState;
    if (patches && has_stage(info, VK_SHADER_STAGE_TESSELLATION_CONTROL_BIT) &&
        !IS_DYNAMIC(PATCH_CONTROL_POINTS_EXT)) {
        key_add_chain(writer, patches->pNext);
        HASH_MEMBERS(&writer->state, patches, flags, patchControlPoints);
    }

    const VkPipelineRasterizationStateCreateInfo *raster = info->pRasterizationState;
    bool is_discard_dynamic = IS_DYNAMIC(RASTERIZER_DISCARD_ENABLE);
    if (raster && !(is_discard_dynamic && IS_DYNAMIC(POLYGON_MODE_EXT))) {
        key_add_chain(writer, raster->pNext);
        HASH_MEMBERS(&writer->state, raster, flags, polygonMode);
    }
    if (!is_discard_dynamic && (!raster || raster->rasterizerDiscardEnable))
        return false;

    if (info->pViewportState &&
        !(IS_DYNAMIC(VIEWPORT_WITH_COUNT) && IS_DYNAMIC(SCISSOR_WITH_COUNT)))
        key_add_chain(writer, info->pViewportState->pNext);
    return true;
}

static void add_multisampling(struct key_writer *writer, const VkGraphicsPipelineCreateInfo *info)
{
    const VkPipelineMultisampleStateCreateInfo *samples = info->pMultisampleState;
    if (!samples || (IS_DYNAMIC(RASTERIZATION_SAMPLES_EXT) && IS_DYNAMIC(SAMPLE_MASK_EXT)))
        return;
    key_add_chain(writer, samples->pNext);
    HASH_MEMBERS(&writer->state, samples, flags, sampleShadingEnable);
    if (samples->sampleShadingEnable)
        HASH_MEMBERS(&writer->state, samples, minSampleShading, minSampleShading);
    HASH_MEMBERS(&writer->state, samples, alphaToCoverageEnable, alphaToOneEnable);
}

static void add_blending(struct key_writer *writer, const VkGraphicsPipelineCreateInfo *info)
{
    const VkPipelineColorBlendStateCreateInfo *blend = info->pColorBlendState;
    if (!blend || (IS_DYNAMIC(COLOR_BLEND_ENABLE_EXT) && IS_DYNAMIC(COLOR_WRITE_MASK_EXT)))
        return;
    key_add_chain(writer, blend->pNext);
    HASH_MEMBERS(&writer->state, blend, flags, logicOpEnable);
    if (blend->logicOpEnable)
        hasher_add_u64(&writer->state, blend->logicOp);
    for (uint32_t i = 0; blend->pAttachments && i < blend->attachmentCount; i++) {
        const VkPipelineColorBlendAttachmentState *attachment = &blend->pAttachments[i];
        hasher_add_u64(&writer->state, attachment->colorWriteMask);
        if (attachment->blendEnable)
            HASH_MEMBERS(&writer->state, attachment, blendEnable, alphaBlendOp);
    }
}

/* Adds what @parts are drawn into. Returns whether their output has color attachments. */
static bool add_attachments(struct key_writer *writer, const VkGraphicsPipelineCreateInfo *info,
                            uint32_t parts)
{
    if (info->renderPass) {
        struct object pass =
            key_add_object(writer, &writer->state, VK_OBJECT_TYPE_RENDER_PASS, info->renderPass);
        hasher_add_u64(&writer->state, info->subpass);
        return (parts & FRAGMENT_OUTPUT) && info->subpass < 64 &&
               (pass.color_subpasses >> info->subpass & 1);
    }

    const VkPipelineRenderingCreateInfo *rendering =
        chain_find(info->pNext, VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO);
    if (rendering && (parts & SHADERS))
        hasher_add_u64(&writer->state, rendering->viewMask);
    if (!rendering || !(parts & FRAGMENT_OUTPUT))
        return false;

    const VkFormat *formats = rendering->pColorAttachmentFormats;
    HASH_ARRAY(&writer->state, formats, rendering->colorAttachmentCount);
    HASH_MEMBERS(&writer->state, rendering, depthAttachmentFormat, stencilAttachmentFormat);
    for (uint32_t i = 0; i < rendering->colorAttachmentCount; i++)
        if (formats[i] != VK_FORMAT_UNDEFINED)
            return true;
    return false;
}

static void add_state(struct key_writer *writer, const VkGraphicsPipelineCreateInfo *info,
                      uint32_t parts, bool has_libraries)
{
    /* A mesh shader makes the vertex input ignored, and discarding does so for the fragment parts.
     * Either may come from a library. */
    if (parts & PRE_RASTERIZATION) {
        if (!has_stage(info, VK_SHADER_STAGE_VERTEX_BIT))
            parts &= ~VERTEX_INPUT;
        if (!add_pre_rasterization(writer, info))
            parts &= ~(FRAGMENT_SHADER | FRAGMENT_OUTPUT);
    } else if (has_libraries) {
        return;
    }

    if (parts & VERTEX_INPUT)
        add_vertex_input(writer, info);
    if (parts & (FRAGMENT_SHADER | FRAGMENT_OUTPUT))
        add_multisampling(writer, info);
    if ((parts & ~VERTEX_INPUT) && add_attachments(writer, info, parts))
        add_blending(writer, info);
}

struct key key_of_graphics(struct device *device, const VkGraphicsPipelineCreateInfo *info)
{
    struct key_writer writer;
    key_start(&writer, device, info->pNext, info->flags);

    const VkPipelineLibraryCreateInfoKHR *libraries =
        chain_find(info->pNext, VK_STRUCTURE_TYPE_PIPELINE_LIBRARY_CREATE_INFO_KHR);
    const VkGraphicsPipelineLibraryCreateInfoEXT *own_parts =
        chain_find(info->pNext, VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT);
    bool has_libraries = libraries && libraries->libraryCount > 0;
    bool is_whole = !has_libraries && !(writer.key.flags & VK_PIPELINE_CREATE_LIBRARY_BIT_KHR);
    uint32_t parts = own_parts ? own_parts->flags : is_whole ? ALL_PARTS : 0;
    bool is_optimized =
        has_libraries && (writer.key.flags & VK_PIPELINE_CREATE_LINK_TIME_OPTIMIZATION_BIT_EXT);
    writer.key.is_compiled = (parts & SHADERS) || is_optimized;

    key_add_libraries(&writer, libraries);
    key_add_dynamic_state(&writer, info->pDynamicState);
    if (writer.key.unknown)
        return writer.key;

    if (parts & SHADERS)
        key_add_stages(&writer, info->pStages, info->stageCount);
    if ((parts & SHADERS) || has_libraries)
        key_add_object(&writer, &writer.state, VK_OBJECT_TYPE_PIPELINE_LAYOUT, info->layout);
    add_state(&writer, info, parts, has_libraries);
    return key_finish(&writer);
}
