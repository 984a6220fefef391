#include "tests/shaders/vulkan.h"

#include "proto/format/schema.h"

#include <err.h>

#define MAX_SETS 4

static VkDeviceMemory allocate(VkMemoryRequirements needs, VkMemoryPropertyFlags properties)
{
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(vulkan.physical, &memory);

    uint32_t type = 0;
    while (type < memory.memoryTypeCount &&
           !(needs.memoryTypeBits >> type & 1 &&
             (memory.memoryTypes[type].propertyFlags & properties) == properties))
        type++;

    VkMemoryAllocateFlagsInfo flags = { VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                        .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT };
    VkMemoryAllocateInfo info = { VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size,
                                  type };
    VkDeviceMemory result;
    VULKAN(vkAllocateMemory(vulkan.device, &info, NULL, &result));
    return result;
}

struct vulkan_resource vulkan_new_buffer(struct span contents)
{
    VkBufferCreateInfo info = {
        VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = contents.size,
        .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                 VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                 VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT |
                 VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT | VK_BUFFER_USAGE_VERTEX_BUFFER_BIT |
                 VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT,
    };
    struct vulkan_resource object = { 0 };
    VkMemoryRequirements needs;

    VULKAN(vkCreateBuffer(vulkan.device, &info, NULL, &object.buffer));
    vkGetBufferMemoryRequirements(vulkan.device, object.buffer, &needs);
    VkDeviceMemory memory =
        allocate(needs, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    VULKAN(vkBindBufferMemory(vulkan.device, object.buffer, memory, 0));
    VULKAN(vkMapMemory(vulkan.device, memory, 0, VK_WHOLE_SIZE, 0, &object.mapped));
    memcpy(object.mapped, contents.data, contents.size);
    return object;
}

void vulkan_barrier(void)
{
    VkMemoryBarrier barrier = { VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT |
                                                 VK_ACCESS_MEMORY_WRITE_BIT |
                                                 VK_ACCESS_HOST_READ_BIT };
    vkCmdPipelineBarrier(vulkan.commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                         &barrier, 0, NULL, 0, NULL);
}

static VkImageSubresourceRange whole_image(const struct resource *resource)
{
    bool is_depth = resource->format->vulkan == VK_FORMAT_D32_SFLOAT;
    const jitc_image *image = &resource->descriptor.image;
    return (VkImageSubresourceRange){ is_depth ? VK_IMAGE_ASPECT_DEPTH_BIT
                                               : VK_IMAGE_ASPECT_COLOR_BIT,
                                      0, image->levels, 0,
                                      resource_type_has(resource, "3D") ? 1 : image->depth };
}

static void copy_levels(const struct resource *resource, const struct vulkan_resource *object,
                        bool to_image)
{
    VkImageSubresourceRange range = whole_image(resource);
    VkDeviceSize offset = 0;

    for (uint32_t level = 0; level < range.levelCount; level++) {
        uint32_t size[3];
        size_t bytes = resource_level(resource, level, size);
        VkBufferImageCopy copy = {
            .bufferOffset = offset,
            .imageSubresource = { range.aspectMask, level, 0, range.layerCount },
            .imageExtent = { size[0], size[1], size[2] / range.layerCount }
        };
        if (to_image)
            vkCmdCopyBufferToImage(vulkan.commands, object->buffer, object->image,
                                   VK_IMAGE_LAYOUT_GENERAL, 1, &copy);
        else
            vkCmdCopyImageToBuffer(vulkan.commands, object->image, VK_IMAGE_LAYOUT_GENERAL,
                                   object->buffer, 1, &copy);
        offset += bytes;
    }
}

static void create_image(const struct resource *resource, VkImageUsageFlags usage,
                         struct vulkan_resource *object)
{
    const jitc_image *image = &resource->descriptor.image;
    VkImageSubresourceRange range = whole_image(resource);
    bool is_cube = resource_type_has(resource, "Cube"),
         is_array = resource_type_has(resource, "Array");
    VkImageType type = resource_type_has(resource, "1D")   ? VK_IMAGE_TYPE_1D
                       : resource_type_has(resource, "3D") ? VK_IMAGE_TYPE_3D
                                                           : VK_IMAGE_TYPE_2D;
    VkImageCreateInfo info = {
        VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
        .flags = is_cube ? VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT : 0,
        .imageType = type,
        .format = resource->format->vulkan,
        .extent = { image->width, image->height, image->depth / range.layerCount },
        .mipLevels = image->levels,
        .arrayLayers = range.layerCount,
        .samples = VK_SAMPLE_COUNT_1_BIT,
        .usage = usage | VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT,
    };
    VkMemoryRequirements needs;

    VULKAN(vkCreateImage(vulkan.device, &info, NULL, &object->image));
    vkGetImageMemoryRequirements(vulkan.device, object->image, &needs);
    VULKAN(vkBindImageMemory(vulkan.device, object->image, allocate(needs, 0), 0));

    VkImageViewCreateInfo view = {
        VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
        .image = object->image,
        .format = info.format,
        .subresourceRange = range,
        .viewType = (is_array ? VK_IMAGE_VIEW_TYPE_1D_ARRAY : VK_IMAGE_VIEW_TYPE_1D) + type,
    };
    if (is_cube)
        view.viewType = is_array ? VK_IMAGE_VIEW_TYPE_CUBE_ARRAY : VK_IMAGE_VIEW_TYPE_CUBE;
    VULKAN(vkCreateImageView(vulkan.device, &view, NULL, &object->view));

    VkImageMemoryBarrier ready = {
        VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
        .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
        .newLayout = VK_IMAGE_LAYOUT_GENERAL,
        .image = object->image,
        .subresourceRange = range,
    };
    vkCmdPipelineBarrier(vulkan.commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT,
                         VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, NULL, 0, NULL, 1, &ready);
}

struct vulkan_resource vulkan_upload(const struct resource *resource, VkImageUsageFlags usage)
{
    if (!resource->data)
        return (struct vulkan_resource){ 0 };

    struct vulkan_resource object =
        vulkan_new_buffer(span_of(resource->data, resource->descriptor.size));
    if (resource_is(resource, "image")) {
        create_image(resource, usage, &object);
        copy_levels(resource, &object, true);
    }
    return object;
}

void vulkan_download(const struct resource *resource, const struct vulkan_resource *object)
{
    if (object->image)
        copy_levels(resource, object, false);
}

static VkSampler create_sampler(const struct resource *resource)
{
    const jitc_sampler *from = &resource->descriptor.sampler;
    VkSamplerCreateInfo info = {
        VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
        .magFilter = from->mag_filter,
        .minFilter = from->min_filter,
        .mipmapMode = from->mipmap_filter,
        .addressModeU = from->address_mode[0],
        .addressModeV = from->address_mode[1],
        .addressModeW = from->address_mode[2],
        .mipLodBias = from->lod_bias,
        .compareEnable = from->compare != 0,
        .compareOp = from->compare,
        .minLod = from->min_lod,
        .maxLod = from->max_lod,
        .borderColor = from->border.u[0] ? VK_BORDER_COLOR_FLOAT_OPAQUE_WHITE
                                         : VK_BORDER_COLOR_FLOAT_TRANSPARENT_BLACK,
        .unnormalizedCoordinates = from->unnormalized,
    };
    VkSampler sampler;
    VULKAN(vkCreateSampler(vulkan.device, &info, NULL, &sampler));
    return sampler;
}

static VkDescriptorType descriptor_type(const struct resource *resource)
{
    /* In the order of VkDescriptorType. */
    static const char *const kinds[] = {
        "sampler",        "combined_image_sampler", "sampled_image",
        "storage_image",  "uniform_texel_buffer",   "storage_texel_buffer",
        "uniform_buffer", "storage_buffer",         NULL
    };
    int type = names_find(kinds, resource->binding->kind);
    if (type < 0)
        errx(EXIT_FAILURE, "%s cannot be bound", resource->binding->kind);
    return (VkDescriptorType)type;
}

static VkDescriptorSetLayout create_set_layout(const struct work *work, uint32_t set)
{
    VkDescriptorSetLayoutBinding bindings[MAX_RESOURCES];
    VkDescriptorSetLayoutCreateInfo info = { VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                             .pBindings = bindings };
    VkDescriptorSetLayout layout;

    for (const struct resource *r = work->resources; r < work->resources + work->resource_count;
         r++)
        if (r->binding->set == set && r->element == 0)
            bindings[info.bindingCount++] =
                (VkDescriptorSetLayoutBinding){ r->binding->binding, descriptor_type(r),
                                                r->binding->count, VK_SHADER_STAGE_ALL, NULL };
    VULKAN(vkCreateDescriptorSetLayout(vulkan.device, &info, NULL, &layout));
    return layout;
}

static void allocate_sets(const VkDescriptorSetLayout *layouts, VkDescriptorSet *sets)
{
    VkDescriptorPoolSize sizes[VK_DESCRIPTOR_TYPE_STORAGE_BUFFER + 1];
    for (uint32_t type = 0; type < COUNT_OF(sizes); type++)
        sizes[type] = (VkDescriptorPoolSize){ type, MAX_RESOURCES };

    VkDescriptorPoolCreateInfo pool = { VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                        .maxSets = MAX_SETS, .poolSizeCount = COUNT_OF(sizes),
                                        .pPoolSizes = sizes };
    VkDescriptorSetAllocateInfo info = { VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                         .descriptorSetCount = MAX_SETS, .pSetLayouts = layouts };
    VULKAN(vkCreateDescriptorPool(vulkan.device, &pool, NULL, &info.descriptorPool));
    VULKAN(vkAllocateDescriptorSets(vulkan.device, &info, sets));
}

static void write_descriptor(VkDescriptorSet set, const struct resource *resource,
                             const struct vulkan_resource *object)
{
    VkDescriptorImageInfo image = { resource_is(resource, "sampler") ? create_sampler(resource)
                                                                     : NULL,
                                    object->view, VK_IMAGE_LAYOUT_GENERAL };
    VkDescriptorBufferInfo buffer = { object->buffer, 0, VK_WHOLE_SIZE };
    VkBufferView texels = NULL;

    if (resource_is(resource, "texel")) {
        VkBufferViewCreateInfo view = { VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                                        .buffer = object->buffer,
                                        .format = resource->format->vulkan,
                                        .range = VK_WHOLE_SIZE };
        VULKAN(vkCreateBufferView(vulkan.device, &view, NULL, &texels));
    }
    VkWriteDescriptorSet write = { VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                   NULL,
                                   set,
                                   resource->binding->binding,
                                   resource->element,
                                   1,
                                   descriptor_type(resource),
                                   &image,
                                   &buffer,
                                   &texels };
    vkUpdateDescriptorSets(vulkan.device, 1, &write, 0, NULL);
}

static void push_constants(struct work *work, VkPipelineLayout layout,
                           const struct vulkan_resource *first)
{
    if (work->address_offset >= 0) {
        VkBufferDeviceAddressInfo info = { VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                           .buffer = first->buffer };
        VkDeviceAddress address = vkGetBufferDeviceAddress(vulkan.device, &info);
        memcpy(work->push + work->address_offset, &address, sizeof(address));
    }
    vkCmdPushConstants(vulkan.commands, layout, VK_SHADER_STAGE_ALL, 0, sizeof(work->push),
                       work->push);
}

VkPipelineLayout vulkan_bind(struct work *work, VkPipelineBindPoint point,
                             struct vulkan_resource *objects)
{
    VkDescriptorSetLayout layouts[MAX_SETS];
    VkDescriptorSet sets[MAX_SETS];
    for (uint32_t set = 0; set < MAX_SETS; set++)
        layouts[set] = create_set_layout(work, set);
    allocate_sets(layouts, sets);

    for (size_t i = 0; i < work->resource_count; i++) {
        const struct resource *resource = &work->resources[i];
        if (resource->binding->set >= MAX_SETS)
            errx(EXIT_FAILURE, "%s is in too high a set", resource->binding->name);
        objects[i] =
            vulkan_upload(resource, resource_is(resource, "storage") ? VK_IMAGE_USAGE_STORAGE_BIT
                                                                     : VK_IMAGE_USAGE_SAMPLED_BIT);
        write_descriptor(sets[resource->binding->set], resource, &objects[i]);
    }

    VkPushConstantRange push = { VK_SHADER_STAGE_ALL, 0, sizeof(work->push) };
    VkPipelineLayoutCreateInfo info = {
        VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, NULL, 0, MAX_SETS, layouts, 1, &push
    };
    VkPipelineLayout layout;
    VULKAN(vkCreatePipelineLayout(vulkan.device, &info, NULL, &layout));
    vkCmdBindDescriptorSets(vulkan.commands, point, layout, 0, MAX_SETS, sets, 0, NULL);
    push_constants(work, layout, objects);
    vulkan_barrier();
    return layout;
}
