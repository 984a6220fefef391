#include "client/dropin/vulkan/instance.h"

#include "client/dropin/vulkan/chain.h"

static struct handles instances;

struct instance *instance_of(const void *object)
{
    return handles_find(&instances, VK_OBJECT_TYPE_INSTANCE, dispatch_key(object));
}

bool names_include(const char *const *names, uint32_t count, const char *name)
{
    for (uint32_t i = 0; i < count; i++)
        if (string_equal(names[i], name))
            return true;
    return false;
}

static struct digest identify_program(const VkApplicationInfo *application)
{
    struct hasher hasher;
    hasher_init(&hasher);
    hasher_add_string(&hasher, program_invocation_short_name);
    hasher_add_string(&hasher, application->pApplicationName ?: "");
    hasher_add_u64(&hasher, application->applicationVersion);
    hasher_add_string(&hasher, application->pEngineName ?: "");
    HASH_MEMBERS(&hasher, application, engineVersion, apiVersion);
    return hasher_finish(&hasher);
}

/* Each layer takes its link off the loader's list, for the next one to find its own.
 *
 * A user who forces both manifests on has this library in the chain twice. Its records could not
 * tell the two places apart, so the second is cut out, and *ret_repeat is set. */
static const VkLayerInstanceLink *take_link(const void *chain,
                                            PFN_vkGetInstanceProcAddr *ret_repeat)
{
    VkLayerInstanceCreateInfo *item =
        chain_find_links(chain, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
    for (VkLayerInstanceLink *later = item->u.pLayerInfo; later->pNext; later = later->pNext) {
        PFN_vkGetInstanceProcAddr address = later->pfnNextGetInstanceProcAddr;
        if (address(NULL, "vkCreateInstance") == (PFN_vkVoidFunction)instance_create) {
            *ret_repeat = address;
            *later = *later->pNext;
            break;
        }
    }
    const VkLayerInstanceLink *link = item->u.pLayerInfo;
    item->u.pLayerInfo = link->pNext;
    return link;
}

VkResult instance_create(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *allocator,
                         VkInstance *ret_instance)
{
    CLEANUP(freep) struct instance *instance = malloc(sizeof(*instance));
    if (!instance)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    PFN_vkGetInstanceProcAddr repeat = NULL;
    PFN_vkGetInstanceProcAddr next = take_link(info->pNext, &repeat)->pfnNextGetInstanceProcAddr;
    VkResult r =
        ((PFN_vkCreateInstance)next(NULL, "vkCreateInstance"))(info, allocator, ret_instance);
    if (r != VK_SUCCESS)
        return r;

    VkInstance handle = *ret_instance;
    const VkApplicationInfo *application = info->pApplicationInfo ?: &(VkApplicationInfo){ 0 };
    *instance = (struct instance){
        .handle = handle,
        .next_address = next,
        .repeat_address = repeat,
        .next_destroy = (PFN_vkDestroyInstance)next(handle, "vkDestroyInstance"),
        .next_get_properties =
            (PFN_vkGetPhysicalDeviceProperties)next(handle, "vkGetPhysicalDeviceProperties"),
        .next_list_extensions = (PFN_vkEnumerateDeviceExtensionProperties)next(
            handle, "vkEnumerateDeviceExtensionProperties"),
        .program = identify_program(application),
        .api_version = application->apiVersion,
        .has_extended_features =
            application->apiVersion >= VK_API_VERSION_1_1 ||
            names_include(info->ppEnabledExtensionNames, info->enabledExtensionCount,
                          VK_KHR_GET_PHYSICAL_DEVICE_PROPERTIES_2_EXTENSION_NAME),
    };
    if (!handles_add(&instances, VK_OBJECT_TYPE_INSTANCE, dispatch_key(handle),
                     &instance->record)) {
        instance->next_destroy(handle, allocator);
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    instance = NULL;
    return VK_SUCCESS;
}

void instance_destroy(VkInstance handle, const VkAllocationCallbacks *allocator)
{
    CLEANUP(freep)
    struct instance *instance =
        handle ? handles_remove(&instances, VK_OBJECT_TYPE_INSTANCE, dispatch_key(handle)) : NULL;
    if (instance)
        instance->next_destroy(handle, allocator);
}
