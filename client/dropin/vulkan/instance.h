/* The layer's place in an instance's chain of layers. */
#pragma once

#include "client/dropin/vulkan/handles.h"
#include "proto/base/digest.h"

struct instance {
    struct handle record;
    VkInstance handle;
    PFN_vkGetInstanceProcAddr next_address;
    PFN_vkGetInstanceProcAddr repeat_address; /* the layer's own, if it was in the chain twice */
    PFN_vkDestroyInstance next_destroy;
    PFN_vkGetPhysicalDeviceProperties next_get_properties;
    PFN_vkEnumerateDeviceExtensionProperties next_list_extensions;

    struct digest program; /* the names by which a driver picks its settings for a program */
    uint32_t api_version;
    bool has_extended_features; /* it has Vulkan 1.1 or VK_KHR_get_physical_device_properties2 */
};

/* The loader gives an object and all that belong to it the same first word. */
static inline const void *dispatch_key(const void *object)
{
    return *(const void *const *)object;
}

/* Takes a VkInstance or a VkPhysicalDevice. */
struct instance *instance_of(const void *object);

bool names_include(const char *const *names, uint32_t count, const char *name);

VkResult instance_create(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *allocator,
                         VkInstance *ret_instance);
void instance_destroy(VkInstance handle, const VkAllocationCallbacks *allocator);
