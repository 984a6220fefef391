#include "tests/shaders/vulkan.h"

#include <err.h>

#define MAX_DEVICES 16
#define MAX_ATTRIBUTES 16
#define NVIDIA_VENDOR 0x10de

struct vulkan vulkan;

/* Nothing is destroyed, since a process runs one piece of work. */
const char *__asan_default_options(void);
__attribute__((visibility("default"))) const char *__asan_default_options(void)
{
    return "detect_leaks=0";
}

void vulkan_check(VkResult result, const char *call)
{
    if (result < 0)
        errx(EXIT_FAILURE, "%s failed with %d", call, result);
}

static VkPhysicalDevice find_device(bool nvidia)
{
    VkPhysicalDevice devices[MAX_DEVICES];
    uint32_t count = MAX_DEVICES;

    VULKAN(vkEnumeratePhysicalDevices(vulkan.instance, &count, devices));
    for (uint32_t i = 0; i < count; i++) {
        VkPhysicalDeviceProperties properties;
        vkGetPhysicalDeviceProperties(devices[i], &properties);
        if (properties.vendorID == (nvidia ? NVIDIA_VENDOR : VK_VENDOR_ID_MESA))
            return devices[i];
    }
    errx(EXIT_FAILURE, "Vulkan does not find %s", nvidia ? "NVIDIA's driver" : "lavapipe");
}

/* With every feature of Vulkan 1.3 that the driver has. */
static void create_device(void)
{
    VkPhysicalDeviceVulkan13Features features13 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES
    };
    VkPhysicalDeviceVulkan12Features features12 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, &features13
    };
    VkPhysicalDeviceVulkan11Features features11 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, &features12
    };
    VkPhysicalDeviceFeatures2 features = { .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                           &features11 };
    vkGetPhysicalDeviceFeatures2(vulkan.physical, &features);

    VkDeviceQueueCreateInfo queue = { VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1,
                                      .pQueuePriorities = &(float){ 1 } };
    VkDeviceCreateInfo info = { VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &features,
                                .queueCreateInfoCount = 1, &queue };
    VULKAN(vkCreateDevice(vulkan.physical, &info, NULL, &vulkan.device));
}

void vulkan_open(bool nvidia)
{
    VkApplicationInfo application = { VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .apiVersion = VK_API_VERSION_1_3 };
    VkInstanceCreateInfo instance = { VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                      .pApplicationInfo = &application };
    VULKAN(vkCreateInstance(&instance, NULL, &vulkan.instance));
    vulkan.physical = find_device(nvidia);
    create_device();

    VkCommandPoolCreateInfo pool = { .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO };
    VkCommandBufferAllocateInfo buffer = { VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                           .commandBufferCount = 1 };
    VULKAN(vkCreateCommandPool(vulkan.device, &pool, NULL, &buffer.commandPool));
    VULKAN(vkAllocateCommandBuffers(vulkan.device, &buffer, &vulkan.commands));
    VULKAN(vkBeginCommandBuffer(
        vulkan.commands,
        &(VkCommandBufferBeginInfo){ .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO }));
}

/* Runs what has been recorded, and reads these resources back. */
static void finish(struct resource *resources, const struct vulkan_resource *objects, size_t count)
{
    vulkan_barrier();
    for (size_t i = 0; i < count; i++)
        vulkan_download(&resources[i], &objects[i]);
    vulkan_barrier();
    VULKAN(vkEndCommandBuffer(vulkan.commands));

    VkQueue queue;
    VkSubmitInfo submit = { VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                            &vulkan.commands };
    vkGetDeviceQueue(vulkan.device, 0, 0, &queue);
    VULKAN(vkQueueSubmit(queue, 1, &submit, NULL));
    VULKAN(vkQueueWaitIdle(queue));

    for (size_t i = 0; i < count; i++)
        if (resources[i].data)
            memcpy(resources[i].data, objects[i].mapped, resources[i].descriptor.size);
}

static VkPipelineShaderStageCreateInfo stage_of(const jitc_result *shader,
                                                VkShaderStageFlagBits stage)
{
    VkShaderModuleCreateInfo module = { .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO };
    VkPipelineShaderStageCreateInfo info = { VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                             .stage = stage,
                                             .pName =
                                                 jitc_result_program(shader)->kernels[0]->name };

    module.pCode = jitc_result_binary(shader, &module.codeSize);
    VULKAN(vkCreateShaderModule(vulkan.device, &module, NULL, &info.module));
    return info;
}

void vulkan_dispatch(const jitc_result *shader, struct work *work)
{
    VkSpecializationMapEntry entries[MAX_CONSTANTS];
    for (uint32_t i = 0; i < work->constant_count; i++)
        entries[i] =
            (VkSpecializationMapEntry){ work->constants[i].id,
                                        i * sizeof(jitc_constant) + offsetof(jitc_constant, bits),
                                        sizeof(uint32_t) };
    VkSpecializationInfo constants = { (uint32_t)work->constant_count, entries,
                                       sizeof(work->constants), work->constants };

    struct vulkan_resource objects[MAX_RESOURCES] = { 0 };
    VkComputePipelineCreateInfo info = {
        VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = stage_of(shader, VK_SHADER_STAGE_COMPUTE_BIT),
        .layout = vulkan_bind(work, VK_PIPELINE_BIND_POINT_COMPUTE, objects),
    };
    VkPipeline pipeline;
    info.stage.pSpecializationInfo = &constants;
    VULKAN(vkCreateComputePipelines(vulkan.device, NULL, 1, &info, NULL, &pipeline));

    vkCmdBindPipeline(vulkan.commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdDispatch(vulkan.commands, work->groups[0], work->groups[1], work->groups[2]);
    finish(work->resources, objects, work->resource_count);
}

static VkPipeline graphics_pipeline(const VkPipelineShaderStageCreateInfo stages[2],
                                    VkPipelineLayout layout, uint32_t vertex_size, VkRect2D area)
{
    VkVertexInputBindingDescription binding = { .stride = vertex_size };
    VkVertexInputAttributeDescription attributes[MAX_ATTRIBUTES];
    for (uint32_t i = 0; i < MAX_ATTRIBUTES; i++)
        attributes[i] = (VkVertexInputAttributeDescription){ i, 0, VK_FORMAT_R32G32B32A32_SFLOAT,
                                                             i * JITC_LOCATION_SIZE };

    VkViewport viewport = { 0, 0, (float)area.extent.width, (float)area.extent.height, 0, 1 };
    VkPipelineColorBlendAttachmentState all_channels = { .colorWriteMask = 0xf };
    VkPipelineRenderingCreateInfo rendering = { VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO,
                                                .colorAttachmentCount = 1,
                                                &(VkFormat){ VK_FORMAT_R8G8B8A8_UNORM } };
    VkPipelineVertexInputStateCreateInfo input = {
        VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO,
        NULL,
        0,
        1,
        &binding,
        vertex_size / JITC_LOCATION_SIZE,
        attributes
    };
    VkPipelineInputAssemblyStateCreateInfo assembly = {
        VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
        .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST
    };
    VkPipelineViewportStateCreateInfo view = {
        VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO, NULL, 0, 1, &viewport, 1, &area
    };
    VkPipelineRasterizationStateCreateInfo raster = {
        VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1
    };
    VkPipelineMultisampleStateCreateInfo samples = {
        VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
        .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT
    };
    VkPipelineColorBlendStateCreateInfo blend = {
        VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO, .attachmentCount = 1,
        &all_channels
    };
    VkGraphicsPipelineCreateInfo info = {
        VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
        &rendering,
        .stageCount = 2,
        .pStages = stages,
        .pVertexInputState = &input,
        .pInputAssemblyState = &assembly,
        .pViewportState = &view,
        .pRasterizationState = &raster,
        .pMultisampleState = &samples,
        .pColorBlendState = &blend,
        .layout = layout,
    };
    VkPipeline pipeline;
    VULKAN(vkCreateGraphicsPipelines(vulkan.device, NULL, 1, &info, NULL, &pipeline));
    return pipeline;
}

void vulkan_draw(const jitc_result *vertex, const jitc_result *fragment, struct work *work,
                 struct span vertices, struct resource *picture)
{
    struct vulkan_resource objects[MAX_RESOURCES] = { 0 };
    struct vulkan_resource target = vulkan_upload(picture, VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT);
    VkPipelineShaderStageCreateInfo stages[] = { stage_of(vertex, VK_SHADER_STAGE_VERTEX_BIT),
                                                 stage_of(fragment, VK_SHADER_STAGE_FRAGMENT_BIT) };
    VkPipelineLayout layout = vulkan_bind(work, VK_PIPELINE_BIND_POINT_GRAPHICS, objects);
    VkRect2D area = { .extent = { picture->descriptor.image.width,
                                  picture->descriptor.image.height } };
    VkRenderingAttachmentInfo color = { VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO,
                                        .imageView = target.view, VK_IMAGE_LAYOUT_GENERAL };
    VkRenderingInfo rendering = { VK_STRUCTURE_TYPE_RENDERING_INFO, .renderArea = area,
                                  .layerCount = 1, .colorAttachmentCount = 1, &color };
    VkBuffer attributes = vulkan_new_buffer(vertices).buffer;

    vkCmdBeginRendering(vulkan.commands, &rendering);
    vkCmdBindPipeline(vulkan.commands, VK_PIPELINE_BIND_POINT_GRAPHICS,
                      graphics_pipeline(stages, layout, (uint32_t)vertices.size / 3, area));
    vkCmdBindVertexBuffers(vulkan.commands, 0, 1, &attributes, &(VkDeviceSize){ 0 });
    vkCmdDraw(vulkan.commands, 3, 1, 0, 0);
    vkCmdEndRendering(vulkan.commands);
    finish(picture, &target, 1);
}
