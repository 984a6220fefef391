/* Pipelines that are ready to be created, and that a test may change first. The shaders of each
 * kind multiply by a constant, so that each factor is another pipeline with another result. */
#pragma once

#include "tests/vulkan/gpu.h"

#define PICTURE_SIZE 32
#define PICTURE_FORMAT VK_FORMAT_R8G8B8A8_UNORM

enum shader {
    SHADER_COMPUTE,
    SHADER_VERTEX,
    SHADER_FRAGMENT,
    SHADER_RAYS,
    SHADER_CALLABLE,
    SHADERS
};

/* A recipe points into itself, and so cannot be copied. */
struct recipe {
    uint32_t factor;
    VkSpecializationInfo constants;
    VkPipelineShaderStageCreateInfo stages[2];
    VkPipelineCreationFeedback feedback, stage_feedback[2];
    VkPipelineCreationFeedbackCreateInfo feedback_info; /* in no chain until a test puts it there */

    VkComputePipelineCreateInfo compute;

    VkVertexInputBindingDescription binding;
    VkPipelineVertexInputStateCreateInfo input;
    VkPipelineRasterizationStateCreateInfo raster;
    VkPipelineColorBlendAttachmentState attachment;
    VkPipelineColorBlendStateCreateInfo blend;
    VkGraphicsPipelineCreateInfo graphics; /* for dynamic rendering */

    VkRayTracingPipelineCreateInfoKHR ray_tracing;
};

VkShaderModuleCreateInfo recipe_code(enum shader shader);

void recipe_compute(struct recipe *recipe, uint32_t factor);
void recipe_graphics(struct recipe *recipe, uint32_t factor);
void recipe_ray_tracing(struct recipe *recipe, uint32_t factor);

/* Creates the pipeline of whichever kind @recipe is. */
VkResult recipe_create(const struct recipe *recipe, VkPipelineCache cache,
                       const VkAllocationCallbacks *allocator, VkPipeline *ret_pipeline);

/* Creates a graphics pipeline as four libraries, and links them with @link_flags. A process may
 * do so twice. */
VkPipeline recipe_link(const struct recipe *recipe, VkPipelineCreateFlags link_flags);

/* Destroys the libraries, and the shader modules, which all recipes share. */
void recipes_end(void);
