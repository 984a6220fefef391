#include "client/dropin/vulkan/device.h"

#include "client/dropin/core/reasons.h"
#include "client/dropin/vulkan/chain.h"
#include "client/lib/client.h"

/* A driver is left alone once its cache has had no code for this many pipelines, and never any. */
#define EMPTY_LIMIT 3

/* The driver is not watched while it compiles: it reads no source, and has read its settings by
 * the time that there is a device. */
const struct compiler_traits vulkan_traits = {
    .name = "vulkan",
    .variables = (const char *const[]){ "ACO_", "AMD_DEBUG", "AMD_VK_", "ANV_", "INTEL_", "IR3_",
                                        "MESA_VK_", "NAK_", "NIR_", "NVK_", "PANVK_", "RADV_",
                                        "TU_", "V3D_", "__GL_", NULL },
};

/* These extensions have calls that take a pipeline cache. */
static const char *const cache_users[] = { "VK_AMDX_shader_enqueue", "VK_ARM_data_graph",
                                           "VK_NV_ray_tracing" };

static struct handles devices;

struct device *device_of(VkDevice handle)
{
    return handles_find(&devices, VK_OBJECT_TYPE_DEVICE, dispatch_key(handle));
}

void device_note_result(struct device *device, enum pipeline_kind kind, bool has_code)
{
    if (has_code)
        device->has_given_code[kind] = true;
    else
        device->empty_count[kind]++;
}

const char *device_refusal(const struct device *device, enum pipeline_kind kind)
{
    bool is_empty = !device->has_given_code[kind] && device->empty_count[kind] >= EMPTY_LIMIT;
    return device->refusal ?: is_empty ? REASON_NO_CODE : NULL;
}

static struct digest identify(const struct instance *instance,
                              const VkPhysicalDeviceProperties *properties,
                              const VkDeviceCreateInfo *info)
{
    struct hasher hasher;
    hasher_init(&hasher);
    hasher_update(&hasher, &instance->program, sizeof(instance->program));
    HASH_MEMBERS(&hasher, properties, apiVersion, deviceID);
    HASH_ARRAY(&hasher, properties->pipelineCacheUUID, VK_UUID_SIZE);
    hasher_add_string(&hasher, properties->deviceName);
    HASH_ARRAY(&hasher, info->pEnabledFeatures, info->pEnabledFeatures ? 1 : 0);
    for (uint32_t i = 0; i < info->enabledExtensionCount; i++)
        hasher_add_string(&hasher, info->ppEnabledExtensionNames[i]);
    chain_hash(info->pNext, &hasher);
    return hasher_finish(&hasher);
}

/* Takes the layer's link off the loader's list, and cuts out the layer's second place in the chain
 * if the instance had one. */
static const VkLayerDeviceLink *take_link(const void *chain, const struct instance *instance)
{
    VkLayerDeviceCreateInfo *item =
        chain_find_links(chain, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
    for (VkLayerDeviceLink *later = item->u.pLayerInfo; later->pNext; later = later->pNext) {
        if (later->pfnNextGetInstanceProcAddr == instance->repeat_address) {
            *later = *later->pNext;
            break;
        }
    }
    const VkLayerDeviceLink *link = item->u.pLayerInfo;
    item->u.pLayerInfo = link->pNext;
    return link;
}

/* Sets what is known before the device exists, and returns what it is to be created with. */
static VkDeviceCreateInfo prepare(struct device *device, const struct instance *instance,
                                  VkPhysicalDevice physical, VkDeviceCreateInfo info,
                                  struct arena *arena)
{
    VkPhysicalDeviceProperties properties;
    instance->next_get_properties(physical, &properties);
    if (client_is_disabled())
        device->refusal = REASON_NO_DAEMON;
    else if (properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU)
        device->refusal = REASON_NO_CODE;
    if (device->refusal)
        return info;

    for (size_t i = 0; i < COUNT_OF(cache_users); i++)
        device->has_unseen_cache_users |=
            names_include(info.ppEnabledExtensionNames, info.enabledExtensionCount, cache_users[i]);
    device->identity = identify(instance, &properties, &info);
    device->features = features_add(instance, physical, properties.apiVersion, &info, arena);
    return info;
}

VkResult device_create(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                       const VkAllocationCallbacks *allocator, VkDevice *ret_device)
{
    CLEANUP(freep) struct device *device = calloc(1, sizeof(*device));
    if (!device)
        return VK_ERROR_OUT_OF_HOST_MEMORY;

    CLEANUP(arena_free) struct arena arena = { 0 };
    const struct instance *instance = instance_of(physical);
    const VkLayerDeviceLink *link = take_link(info->pNext, instance);
    PFN_vkCreateDevice next_create =
        (PFN_vkCreateDevice)link->pfnNextGetInstanceProcAddr(instance->handle, "vkCreateDevice");
    device->next_address = link->pfnNextGetDeviceProcAddr;
    VkDeviceCreateInfo amended = prepare(device, instance, physical, *info, &arena);
    VkResult r = next_create(physical, &amended, allocator, ret_device);
    if (r != VK_SUCCESS)
        return r;

    device->handle = *ret_device;
#define FIND_NEXT(name, function)                                                                  \
    device->next.name = (PFN_vk##name)device->next_address(device->handle, "vk" #name);
    DEVICE_CALLS(FIND_NEXT)

    /* This is the driver, or a layer in between that may change what the driver compiles. */
    if (!device->refusal)
        device->compiler = compiler_new(&vulkan_traits, device->next.CreateComputePipelines);
    if (!handles_add(&devices, VK_OBJECT_TYPE_DEVICE, dispatch_key(device->handle),
                     &device->record)) {
        device->next.DestroyDevice(device->handle, allocator);
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    device = NULL;
    return VK_SUCCESS;
}

void device_destroy(VkDevice handle, const VkAllocationCallbacks *allocator)
{
    CLEANUP(freep)
    struct device *device =
        handle ? handles_remove(&devices, VK_OBJECT_TYPE_DEVICE, dispatch_key(handle)) : NULL;
    if (!device)
        return;
    device->next.DestroyDevice(handle, allocator);
    handles_free(&device->objects);
}
