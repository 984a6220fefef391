#include "client/dropin/vulkan/features.h"

#include "client/dropin/vulkan/chain.h"

#define FEATURES_1_3 VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES
#define CACHE_CONTROL VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_CREATION_CACHE_CONTROL_FEATURES

static bool device_has(const struct instance *instance, VkPhysicalDevice physical, const char *name,
                       struct arena *arena)
{
    uint32_t count = 0;
    instance->next_list_extensions(physical, NULL, &count, NULL);
    VkExtensionProperties *all = ARENA_NEW(arena, VkExtensionProperties, count);
    if (!all || instance->next_list_extensions(physical, NULL, &count, all) < 0)
        return false;
    for (uint32_t i = 0; i < count; i++)
        if (string_equal(all[i].extensionName, name))
            return true;
    return false;
}

static bool add_extension(const struct instance *instance, VkPhysicalDevice physical,
                          const char *name, VkDeviceCreateInfo *info, struct arena *arena)
{
    uint32_t count = info->enabledExtensionCount;
    if (names_include(info->ppEnabledExtensionNames, count, name))
        return true;

    const char **names = ARENA_NEW(arena, const char *, count + 1);
    if (!names || !device_has(instance, physical, name, arena))
        return false;
    for (uint32_t i = 0; i <= count; i++)
        names[i] = i < count ? info->ppEnabledExtensionNames[i] : name;
    info->ppEnabledExtensionNames = names;
    info->enabledExtensionCount++;
    return true;
}

/* Sets the feature at @offset in the program's struct of @type. */
static bool set_feature(VkDeviceCreateInfo *info, VkStructureType type, size_t offset,
                        struct arena *arena)
{
    if (*(const VkBool32 *)((const char *)chain_find(info->pNext, type) + offset))
        return true;
    char *copy = chain_copy_to(&info->pNext, type, arena);
    if (copy)
        *(VkBool32 *)(copy + offset) = VK_TRUE;
    return copy;
}

/* The feature is in two structs, of which a chain may have only one. */
static bool add_cache_control(VkDeviceCreateInfo *info, struct arena *arena)
{
    typedef VkPhysicalDevicePipelineCreationCacheControlFeatures own_struct;
    if (chain_find(info->pNext, FEATURES_1_3))
        return set_feature(info, FEATURES_1_3,
                           offsetof(VkPhysicalDeviceVulkan13Features, pipelineCreationCacheControl),
                           arena);
    if (chain_find(info->pNext, CACHE_CONTROL))
        return set_feature(info, CACHE_CONTROL, offsetof(own_struct, pipelineCreationCacheControl),
                           arena);

    own_struct *added = ARENA_NEW(arena, own_struct, 1);
    if (!added)
        return false;
    *added = (own_struct){ CACHE_CONTROL, (void *)info->pNext, VK_TRUE };
    info->pNext = added;
    return true;
}

struct features features_add(const struct instance *instance, VkPhysicalDevice physical,
                             uint32_t api_version, VkDeviceCreateInfo *info, struct arena *arena)
{
    bool is_core = api_version >= VK_API_VERSION_1_3 && instance->api_version >= VK_API_VERSION_1_3;
    struct features features = { is_core, is_core };
    if (!is_core) {
        features.has_feedback = add_extension(
            instance, physical, VK_EXT_PIPELINE_CREATION_FEEDBACK_EXTENSION_NAME, info, arena);
        features.can_probe =
            instance->has_extended_features &&
            add_extension(instance, physical, VK_EXT_PIPELINE_CREATION_CACHE_CONTROL_EXTENSION_NAME,
                          info, arena);
    }
    features.can_probe = features.can_probe && add_cache_control(info, arena);
    return features;
}
