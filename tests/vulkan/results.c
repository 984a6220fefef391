#include "tests/vulkan/results.h"

#include "tests/vulkan/recipes.h"

#include <err.h>
#include <stdio.h>

#define VALUE_COUNT (PICTURE_SIZE * PICTURE_SIZE)

/* This is at least any device's shaderGroupBaseAlignment. */
#define TABLE_STRIDE 256

static const uint32_t factors[] = { 3, 5 };

struct buffer {
    VkBuffer handle;
    void *mapped;
};

static VkDeviceMemory allocate(VkMemoryRequirements needs, VkMemoryPropertyFlags flags,
                               const void *chain)
{
    VkPhysicalDeviceMemoryProperties all;
    vkGetPhysicalDeviceMemoryProperties(gpu.physical, &all);
    VkMemoryAllocateInfo info = { TYPE(MEMORY_ALLOCATE_INFO), chain, needs.size, 0 };
    while (!(needs.memoryTypeBits >> info.memoryTypeIndex & 1) ||
           (all.memoryTypes[info.memoryTypeIndex].propertyFlags & flags) != flags)
        if (++info.memoryTypeIndex == all.memoryTypeCount)
            errx(EXIT_FAILURE, "no type of memory fits");
    VkDeviceMemory memory;
    CHECK(vkAllocateMemory(gpu.device, &info, NULL, &memory));
    return memory;
}

static struct buffer new_buffer(VkBufferUsageFlags usage)
{
    struct buffer buffer;
    VkBufferCreateInfo info = { TYPE(BUFFER_CREATE_INFO), .size = VALUE_COUNT * sizeof(uint32_t),
                                usage };
    VkMemoryAllocateFlagsInfo address = { TYPE(MEMORY_ALLOCATE_FLAGS_INFO),
                                          .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT };
    VkMemoryRequirements needs;
    CHECK(vkCreateBuffer(gpu.device, &info, NULL, &buffer.handle));
    vkGetBufferMemoryRequirements(gpu.device, buffer.handle, &needs);
    VkDeviceMemory memory =
        allocate(needs, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
                 usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT ? &address : NULL);
    CHECK(vkBindBufferMemory(gpu.device, buffer.handle, memory, 0));
    CHECK(vkMapMemory(gpu.device, memory, 0, VK_WHOLE_SIZE, 0, &buffer.mapped));
    memset(buffer.mapped, 0, info.size);
    return buffer;
}

static VkCommandBuffer begin(VkPipelineBindPoint point, VkPipeline pipeline)
{
    VkCommandBufferAllocateInfo info = { TYPE(COMMAND_BUFFER_ALLOCATE_INFO),
                                         .commandBufferCount = 1 };
    VkCommandBuffer commands;
    CHECK(vkCreateCommandPool(gpu.device,
                              &(VkCommandPoolCreateInfo){ TYPE(COMMAND_POOL_CREATE_INFO) }, NULL,
                              &info.commandPool));
    CHECK(vkAllocateCommandBuffers(gpu.device, &info, &commands));
    CHECK(vkBeginCommandBuffer(commands,
                               &(VkCommandBufferBeginInfo){ TYPE(COMMAND_BUFFER_BEGIN_INFO) }));
    vkCmdBindPipeline(commands, point, pipeline);
    return commands;
}

/* Makes all that was written visible. Also gives @image its layout, unless that is NULL. */
static void barrier(VkCommandBuffer commands, VkImage image)
{
    VkAccessFlags any = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
    VkMemoryBarrier memory = { TYPE(MEMORY_BARRIER), NULL, any, any };
    VkImageMemoryBarrier layout = { TYPE(IMAGE_MEMORY_BARRIER),
                                    .dstAccessMask = any,
                                    .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                    .image = image,
                                    { VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1 } };
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                         &memory, 0, NULL, image ? 1 : 0, &layout);
}

static void finish(VkCommandBuffer commands, const uint32_t *values, uint32_t factor,
                   uint32_t (*expect)(uint32_t index, uint32_t factor))
{
    VkQueue queue;
    VkSubmitInfo submit = { TYPE(SUBMIT_INFO), .commandBufferCount = 1, &commands };
    barrier(commands, NULL);
    CHECK(vkEndCommandBuffer(commands));
    vkGetDeviceQueue(gpu.device, 0, 0, &queue);
    CHECK(vkQueueSubmit(queue, 1, &submit, NULL));
    CHECK(vkQueueWaitIdle(queue));
    for (uint32_t i = 0; i < VALUE_COUNT; i++)
        if (values[i] != expect(i, factor))
            errx(EXIT_FAILURE, "value %u is %#x, not %#x", i, values[i], expect(i, factor));
    printf("factor %u: %u values are right\n", factor, VALUE_COUNT);
}

static const uint32_t *bind_values(VkCommandBuffer commands, VkPipelineBindPoint point)
{
    struct buffer values = new_buffer(VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
    VkDescriptorPoolCreateInfo pool = { TYPE(DESCRIPTOR_POOL_CREATE_INFO), .maxSets = 1, 1,
                                        &(VkDescriptorPoolSize){ VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                                                 1 } };
    VkDescriptorSetAllocateInfo set = { TYPE(DESCRIPTOR_SET_ALLOCATE_INFO), .descriptorSetCount = 1,
                                        &gpu.set_layout };
    VkWriteDescriptorSet write = {
        TYPE(WRITE_DESCRIPTOR_SET), .descriptorCount = 1, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
        .pBufferInfo = &(VkDescriptorBufferInfo){ values.handle, 0, VK_WHOLE_SIZE }
    };
    CHECK(vkCreateDescriptorPool(gpu.device, &pool, NULL, &set.descriptorPool));
    CHECK(vkAllocateDescriptorSets(gpu.device, &set, &write.dstSet));
    vkUpdateDescriptorSets(gpu.device, 1, &write, 0, NULL);
    vkCmdBindDescriptorSets(commands, point, gpu.layout, 0, 1, &write.dstSet, 0, NULL);
    return values.mapped;
}

static uint32_t expect_product(uint32_t index, uint32_t factor)
{
    return index * factor + 7;
}

static VkPipeline new_pipeline(void (*prepare)(struct recipe *, uint32_t), uint32_t factor)
{
    struct recipe recipe;
    VkPipeline pipeline;
    prepare(&recipe, factor);
    recipe_create(&recipe, NULL, NULL, &pipeline);
    return pipeline;
}

void results_dispatch(void)
{
    for (size_t i = 0; i < COUNT_OF(factors); i++) {
        VkPipelineBindPoint point = VK_PIPELINE_BIND_POINT_COMPUTE;
        VkCommandBuffer commands = begin(point, new_pipeline(recipe_compute, factors[i]));
        const uint32_t *values = bind_values(commands, point);
        vkCmdDispatch(commands, VALUE_COUNT / 64, 1, 1);
        finish(commands, values, factors[i], expect_product);
    }
}

void results_trace(void)
{
    VkPhysicalDeviceRayTracingPipelinePropertiesKHR limits = { TYPE(
        PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_PROPERTIES_KHR) };
    vkGetPhysicalDeviceProperties2(
        gpu.physical,
        &(VkPhysicalDeviceProperties2){ TYPE(PHYSICAL_DEVICE_PROPERTIES_2), .pNext = &limits });
    uint32_t size = limits.shaderGroupHandleSize;

    for (size_t i = 0; i < COUNT_OF(factors); i++) {
        VkPipeline pipeline = new_pipeline(recipe_ray_tracing, factors[i]);
        struct buffer table = new_buffer(VK_BUFFER_USAGE_SHADER_BINDING_TABLE_BIT_KHR |
                                         VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT);
        VkDeviceAddress start = vkGetBufferDeviceAddress(
            gpu.device,
            &(VkBufferDeviceAddressInfo){ TYPE(BUFFER_DEVICE_ADDRESS_INFO), NULL, table.handle });
        VkStridedDeviceAddressRegionKHR groups[2], none = { 0 };
        for (uint32_t n = 0; n < 2; n++) {
            groups[n] =
                (VkStridedDeviceAddressRegionKHR){ ALIGN_UP(start, TABLE_STRIDE) + n * TABLE_STRIDE,
                                                   size, size };
            CHECK(GPU_CALL(vkGetRayTracingShaderGroupHandlesKHR)(
                gpu.device, pipeline, n, 1, size,
                (char *)table.mapped + (groups[n].deviceAddress - start)));
        }

        VkPipelineBindPoint point = VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR;
        VkCommandBuffer commands = begin(point, pipeline);
        const uint32_t *values = bind_values(commands, point);
        GPU_CALL(vkCmdTraceRaysKHR)(commands, &groups[0], &none, &none, &groups[1], VALUE_COUNT, 1,
                                    1);
        finish(commands, values, factors[i], expect_product);
    }
}

/* The triangle's long edge passes between the centres of pixels. */
#define EDGE (1 + 1.0f / PICTURE_SIZE)
static const float triangle[] = { -1, -1, EDGE, -1, -1, EDGE };

static uint32_t expect_pixel(uint32_t index, uint32_t factor)
{
    uint32_t x = index % PICTURE_SIZE, y = index / PICTURE_SIZE;
    return x + y < PICTURE_SIZE ? x | y << 8 | factor << 16 | 255u << 24 : 0;
}

static VkImage new_image(VkImageView *ret_view)
{
    VkImageCreateInfo image = { TYPE(IMAGE_CREATE_INFO),
                                .imageType = VK_IMAGE_TYPE_2D,
                                PICTURE_FORMAT,
                                { PICTURE_SIZE, PICTURE_SIZE, 1 },
                                1,
                                1,
                                VK_SAMPLE_COUNT_1_BIT,
                                .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT |
                                         VK_IMAGE_USAGE_TRANSFER_SRC_BIT };
    VkImageViewCreateInfo view = { TYPE(IMAGE_VIEW_CREATE_INFO), .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                   PICTURE_FORMAT,
                                   .subresourceRange = { VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1 } };
    VkMemoryRequirements needs;
    CHECK(vkCreateImage(gpu.device, &image, NULL, &view.image));
    vkGetImageMemoryRequirements(gpu.device, view.image, &needs);
    CHECK(vkBindImageMemory(gpu.device, view.image,
                            allocate(needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, NULL), 0));
    CHECK(vkCreateImageView(gpu.device, &view, NULL, ret_view));
    return view.image;
}

static void draw(VkPipeline pipeline, uint32_t factor)
{
    VkRenderingAttachmentInfo color = { TYPE(RENDERING_ATTACHMENT_INFO),
                                        .imageLayout = VK_IMAGE_LAYOUT_GENERAL,
                                        .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR };
    VkRenderingInfo rendering = { TYPE(RENDERING_INFO),
                                  .renderArea.extent = { PICTURE_SIZE, PICTURE_SIZE },
                                  .layerCount = 1, .colorAttachmentCount = 1, &color };
    VkBufferImageCopy all = { .imageSubresource = { VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1 },
                              .imageExtent = { PICTURE_SIZE, PICTURE_SIZE, 1 } };
    VkImage image = new_image(&color.imageView);
    struct buffer vertices = new_buffer(VK_BUFFER_USAGE_VERTEX_BUFFER_BIT);
    struct buffer pixels = new_buffer(VK_BUFFER_USAGE_TRANSFER_DST_BIT);
    memcpy(vertices.mapped, triangle, sizeof(triangle));

    VkCommandBuffer commands = begin(VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline);
    barrier(commands, image);
    vkCmdBeginRendering(commands, &rendering);
    vkCmdBindVertexBuffers(commands, 0, 1, &vertices.handle, &(VkDeviceSize){ 0 });
    vkCmdDraw(commands, 3, 1, 0, 0);
    vkCmdEndRendering(commands);
    barrier(commands, NULL);
    vkCmdCopyImageToBuffer(commands, image, VK_IMAGE_LAYOUT_GENERAL, pixels.handle, 1, &all);
    finish(commands, pixels.mapped, factor, expect_pixel);
}

void results_draw(void)
{
    for (size_t i = 0; i < COUNT_OF(factors); i++)
        draw(new_pipeline(recipe_graphics, factors[i]), factors[i]);
}

void results_draw_linked(void)
{
    for (size_t i = 0; i < COUNT_OF(factors); i++) {
        struct recipe recipe;
        recipe_graphics(&recipe, factors[i]);
        draw(recipe_link(&recipe, i ? VK_PIPELINE_CREATE_LINK_TIME_OPTIMIZATION_BIT_EXT : 0),
             factors[i]);
    }
}
