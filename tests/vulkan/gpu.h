/* The one Vulkan device of a test program, which exits if a call fails. */
#pragma once

#include "proto/base/base.h"

#include <vulkan/vulkan.h>

#define TYPE(name) .sType = VK_STRUCTURE_TYPE_##name

#define CHECK(call) gpu_check(call, #call)
VkResult gpu_check(VkResult result, const char *call);

/* The exit status if the driver lacks one of these. */
#define EXIT_UNSUPPORTED 77

enum gpu_need {
    NEED_VERSION_1_0 = 1 << 0,  /* and no extension; otherwise the version is 1.3 */
    NEED_ALL_FEATURES = 1 << 1, /* of 1.3; otherwise cache control is off, among others */
    NEED_LIBRARIES = 1 << 2,
    NEED_RAY_TRACING = 1 << 3,
    NEED_DIVISORS = 1 << 4,
    NEED_UNKNOWN_STRUCT = 1 << 5, /* at the head of the device's chain */
};

/* No version of Vulkan has this type, so a driver skips such a struct. */
#define STRUCTURE_TYPE_UNKNOWN ((VkStructureType)1099999000)

extern struct gpu {
    VkInstance instance;
    VkPhysicalDevice physical;
    VkDevice device;
    VkPipelineLayout layout; /* has one set of storage buffers, and push constants */
    VkDescriptorSetLayout set_layout;
} gpu;

/* Prefers a device that is not a CPU. */
void gpu_open(unsigned needs, uint32_t buffer_count);
void gpu_close(void);

#define GPU_CALL(name) ((PFN_##name)vkGetDeviceProcAddr(gpu.device, #name))
