/* What Vulkan's loader sees of the layer: which calls it takes. */
#include "client/dropin/core/calls.h"
#include "client/dropin/vulkan/batch.h"
#include "client/dropin/vulkan/objects.h"
#include "client/dropin/vulkan/own_cache.h"

#define INTERFACE_VERSION 2

struct call {
    const char *name;
    PFN_vkVoidFunction function;
};

/* The conditional has the compiler check the function's type. */
#define CALL(name, function)                                                                       \
    { "vk" #name, (PFN_vkVoidFunction)(true ? function : (PFN_vk##name)0) },

static PFN_vkVoidFunction find_call(const struct call *calls, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (string_equal(calls[i].name, name))
            return calls[i].function;
    return NULL;
}

static PFN_vkVoidFunction device_address(VkDevice handle, const char *name);

/* The layer offers a call only if what comes after it does. */
static PFN_vkVoidFunction in_front_of(PFN_vkVoidFunction next, const char *name)
{
    static const struct call calls[] = { CALL(GetDeviceProcAddr, device_address)
                                             DEVICE_CALLS(CALL) };
    return next ? find_call(calls, COUNT_OF(calls), name) ?: next : NULL;
}

static PFN_vkVoidFunction device_address(VkDevice handle, const char *name)
{
    return in_front_of(device_of(handle)->next_address(handle, name), name);
}

static PFN_vkVoidFunction instance_address(VkInstance handle, const char *name)
{
    /* clang-format off */
    static const struct call calls[] = {
        CALL(GetInstanceProcAddr, instance_address)
        CALL(CreateInstance, instance_create)
        CALL(DestroyInstance, instance_destroy)
        CALL(CreateDevice, device_create)
    };
    /* clang-format on */
    PFN_vkVoidFunction ours = find_call(calls, COUNT_OF(calls), name);
    const struct instance *instance = handle && !ours ? instance_of(handle) : NULL;
    return instance ? in_front_of(instance->next_address(handle, name), name) : ours;
}

/* The manifest names this function. Under Vulkan's own name it could displace another layer's. */
EXPORT VkResult jitc_vulkan_negotiate(VkNegotiateLayerInterface *interface);
VkResult jitc_vulkan_negotiate(VkNegotiateLayerInterface *interface)
{
    if (interface->loaderLayerInterfaceVersion < INTERFACE_VERSION)
        return VK_ERROR_INITIALIZATION_FAILED;
    interface->loaderLayerInterfaceVersion = INTERFACE_VERSION;
    interface->pfnGetInstanceProcAddr = instance_address;
    interface->pfnGetDeviceProcAddr = device_address;
    interface->pfnGetPhysicalDeviceProcAddr = NULL;
    return VK_SUCCESS;
}
