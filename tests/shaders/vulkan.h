/* Just enough Vulkan to run one piece of work. A process does so once, and exits if anything fails.
 */
#pragma once

#include "tests/shaders/work.h"

#include <vulkan/vulkan.h>

/* Picks lavapipe, or else NVIDIA's driver. */
void vulkan_open(bool nvidia);

/* Runs a compute shader, and leaves what it wrote in the resources' data. */
void vulkan_dispatch(const jitc_result *shader, struct work *work);

/* Draws one triangle, whose attributes are vec4s, into the RGBA8 image @picture. */
void vulkan_draw(const jitc_result *vertex, const jitc_result *fragment, struct work *work,
                 struct span vertices, struct resource *picture);

/* The rest is shared by the files that implement those. */

#define VULKAN(call) vulkan_check(call, #call)
void vulkan_check(VkResult result, const char *call);

extern struct vulkan {
    VkInstance instance;
    VkPhysicalDevice physical;
    VkDevice device;
    VkCommandBuffer commands;
} vulkan;

/* A resource on the device. An image is copied from its buffer, and back. */
struct vulkan_resource {
    VkBuffer buffer;
    void *mapped;
    VkImage image;
    VkImageView view;
};

struct vulkan_resource vulkan_new_buffer(struct span contents);
struct vulkan_resource vulkan_upload(const struct resource *resource, VkImageUsageFlags usage);
void vulkan_download(const struct resource *resource, const struct vulkan_resource *object);
void vulkan_barrier(void);

/* Uploads the work's resources into @objects, and binds them and its push constants. */
VkPipelineLayout vulkan_bind(struct work *work, VkPipelineBindPoint point,
                             struct vulkan_resource *objects);
