#include "tests/vulkan/recipes.h"

/* clang-format off */
static const uint32_t compute_code[] =
#include "fill.comp.inc"
;
static const uint32_t vertex_code[] =
#include "corner.vert.inc"
;
static const uint32_t fragment_code[] =
#include "shade.frag.inc"
;
static const uint32_t rays_code[] =
#include "call.rgen.inc"
;
static const uint32_t callable_code[] =
#include "scale.rcall.inc"
;
/* clang-format on */

static struct {
    VkShaderStageFlagBits stage;
    struct span code;
    VkShaderModule module;
} shaders[SHADERS] = {
    { VK_SHADER_STAGE_COMPUTE_BIT, .code = { compute_code, sizeof(compute_code) } },
    { VK_SHADER_STAGE_VERTEX_BIT, .code = { vertex_code, sizeof(vertex_code) } },
    { VK_SHADER_STAGE_FRAGMENT_BIT, .code = { fragment_code, sizeof(fragment_code) } },
    { VK_SHADER_STAGE_RAYGEN_BIT_KHR, .code = { rays_code, sizeof(rays_code) } },
    { VK_SHADER_STAGE_CALLABLE_BIT_KHR, .code = { callable_code, sizeof(callable_code) } },
};

/* A library has to last as long as what is linked from it. */
static VkPipeline all_libraries[8];
static size_t library_count;

VkShaderModuleCreateInfo recipe_code(enum shader shader)
{
    return (VkShaderModuleCreateInfo){ TYPE(SHADER_MODULE_CREATE_INFO),
                                       .codeSize = shaders[shader].code.size,
                                       shaders[shader].code.data };
}

/* The last of the @count shaders from @first on takes the factor. */
static void start(struct recipe *recipe, uint32_t factor, enum shader first, uint32_t count)
{
    static const VkSpecializationMapEntry entry = { 0, 0, sizeof(factor) };
    *recipe = (struct recipe){
        .factor = factor,
        .constants = { 1, &entry, sizeof(factor), &recipe->factor },
        .feedback_info = { TYPE(PIPELINE_CREATION_FEEDBACK_CREATE_INFO), NULL, &recipe->feedback,
                           count, recipe->stage_feedback },
    };
    for (uint32_t i = 0; i < count && i < COUNT_OF(recipe->stages); i++) {
        VkShaderModuleCreateInfo code = recipe_code(first + i);
        VkShaderModule *module = &shaders[first + i].module;
        if (!*module)
            CHECK(vkCreateShaderModule(gpu.device, &code, NULL, module));
        recipe->stages[i] =
            (VkPipelineShaderStageCreateInfo){ TYPE(PIPELINE_SHADER_STAGE_CREATE_INFO),
                                               .stage = shaders[first + i].stage, *module, "main",
                                               i + 1 == count ? &recipe->constants : NULL };
    }
}

void recipes_end(void)
{
    for (size_t i = 0; i < SHADERS; i++)
        vkDestroyShaderModule(gpu.device, shaders[i].module, NULL);
    for (size_t i = 0; i < library_count; i++)
        vkDestroyPipeline(gpu.device, all_libraries[i], NULL);
}

void recipe_compute(struct recipe *recipe, uint32_t factor)
{
    start(recipe, factor, SHADER_COMPUTE, 1);
    recipe->compute = (VkComputePipelineCreateInfo){ TYPE(COMPUTE_PIPELINE_CREATE_INFO),
                                                     .stage = recipe->stages[0], gpu.layout };
}

void recipe_graphics(struct recipe *recipe, uint32_t factor)
{
    static const VkFormat format = PICTURE_FORMAT;
    static const VkPipelineRenderingCreateInfo rendering = { TYPE(PIPELINE_RENDERING_CREATE_INFO),
                                                             .colorAttachmentCount = 1, &format };
    static const VkVertexInputAttributeDescription position = { .format = VK_FORMAT_R32G32_SFLOAT };
    static const VkPipelineInputAssemblyStateCreateInfo assembly = {
        TYPE(PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO),
        .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST
    };
    static const VkViewport viewport = { 0, 0, PICTURE_SIZE, PICTURE_SIZE, 0, 1 };
    static const VkRect2D scissor = { .extent = { PICTURE_SIZE, PICTURE_SIZE } };
    static const VkPipelineViewportStateCreateInfo view = {
        TYPE(PIPELINE_VIEWPORT_STATE_CREATE_INFO), .viewportCount = 1, &viewport, 1, &scissor
    };
    static const VkPipelineMultisampleStateCreateInfo samples = {
        TYPE(PIPELINE_MULTISAMPLE_STATE_CREATE_INFO), .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT
    };
    static const VkPipelineDepthStencilStateCreateInfo depth = { TYPE(
        PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO) };

    start(recipe, factor, SHADER_VERTEX, 2);
    recipe->binding.stride = 2 * sizeof(float);
    recipe->input = (VkPipelineVertexInputStateCreateInfo){
        TYPE(PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO), NULL, 0, 1, &recipe->binding, 1, &position
    };
    recipe->raster =
        (VkPipelineRasterizationStateCreateInfo){ TYPE(PIPELINE_RASTERIZATION_STATE_CREATE_INFO),
                                                  .lineWidth = 1 };
    recipe->attachment.colorWriteMask = 0xf;
    recipe->blend =
        (VkPipelineColorBlendStateCreateInfo){ TYPE(PIPELINE_COLOR_BLEND_STATE_CREATE_INFO),
                                               .attachmentCount = 1, &recipe->attachment };
    recipe->graphics = (VkGraphicsPipelineCreateInfo){
        TYPE(GRAPHICS_PIPELINE_CREATE_INFO),
        .pNext = &rendering,
        .stageCount = 2,
        .pStages = recipe->stages,
        .pVertexInputState = &recipe->input,
        .pInputAssemblyState = &assembly,
        .pViewportState = &view,
        .pRasterizationState = &recipe->raster,
        .pMultisampleState = &samples,
        .pDepthStencilState = &depth,
        .pColorBlendState = &recipe->blend,
        .layout = gpu.layout,
    };
}

#define GROUP(shader)                                                                              \
    { TYPE(RAY_TRACING_SHADER_GROUP_CREATE_INFO_KHR), .generalShader = shader,                     \
      VK_SHADER_UNUSED_KHR, VK_SHADER_UNUSED_KHR, VK_SHADER_UNUSED_KHR }

void recipe_ray_tracing(struct recipe *recipe, uint32_t factor)
{
    static const VkRayTracingShaderGroupCreateInfoKHR groups[] = { GROUP(0), GROUP(1) };
    start(recipe, factor, SHADER_RAYS, 2);
    recipe->ray_tracing =
        (VkRayTracingPipelineCreateInfoKHR){ TYPE(RAY_TRACING_PIPELINE_CREATE_INFO_KHR),
                                             .stageCount = 2,
                                             recipe->stages,
                                             2,
                                             groups,
                                             1,
                                             .layout = gpu.layout };
}

VkResult recipe_create(const struct recipe *recipe, VkPipelineCache cache,
                       const VkAllocationCallbacks *allocator, VkPipeline *ret_pipeline)
{
    if (recipe->compute.sType)
        return CHECK(vkCreateComputePipelines(gpu.device, cache, 1, &recipe->compute, allocator,
                                              ret_pipeline));
    if (recipe->graphics.sType)
        return CHECK(vkCreateGraphicsPipelines(gpu.device, cache, 1, &recipe->graphics, allocator,
                                               ret_pipeline));
    return CHECK(GPU_CALL(vkCreateRayTracingPipelinesKHR)(
        gpu.device, NULL, cache, 1, &recipe->ray_tracing, allocator, ret_pipeline));
}

VkPipeline recipe_link(const struct recipe *recipe, VkPipelineCreateFlags link_flags)
{
    /* The bits of the parts are in this order: vertex input, the two shaders, output. */
    VkGraphicsPipelineLibraryCreateInfoEXT parts[4];
    VkGraphicsPipelineCreateInfo infos[4];
    VkPipeline *libraries = &all_libraries[library_count], linked;
    library_count += 4;
    for (uint32_t i = 0; i < 4; i++) {
        parts[i] = (VkGraphicsPipelineLibraryCreateInfoEXT){
            TYPE(GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT), (void *)recipe->graphics.pNext, 1u << i
        };
        infos[i] = recipe->graphics;
        infos[i].pNext = &parts[i];
        infos[i].flags =
            VK_PIPELINE_CREATE_LIBRARY_BIT_KHR |
            (link_flags ? VK_PIPELINE_CREATE_RETAIN_LINK_TIME_OPTIMIZATION_INFO_BIT_EXT : 0);
        infos[i].stageCount = i == 1 || i == 2;
        infos[i].pStages = infos[i].stageCount ? &recipe->stages[i - 1] : NULL;
    }
    CHECK(vkCreateGraphicsPipelines(gpu.device, NULL, 4, infos, NULL, libraries));

    VkPipelineLibraryCreateInfoKHR all = { TYPE(PIPELINE_LIBRARY_CREATE_INFO_KHR), NULL, 4,
                                           libraries };
    VkGraphicsPipelineCreateInfo info = { TYPE(GRAPHICS_PIPELINE_CREATE_INFO), &all, link_flags,
                                          .layout = gpu.layout };
    CHECK(vkCreateGraphicsPipelines(gpu.device, NULL, 1, &info, NULL, &linked));
    return linked;
}
