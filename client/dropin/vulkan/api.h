/* Vulkan's types, and the few that the layer needs of versions after 1.3.239. The layer links no
 * loader, and calls only what the loader hands to it. */
#pragma once

#define VK_NO_PROTOTYPES
#include <vulkan/vk_layer.h>

/* VkPipelineCreateFlags2CreateInfo, whose flags replace those of a pipeline's own struct. */
#define STRUCTURE_TYPE_FLAGS_2 ((VkStructureType)1000470005)
struct flags_2_info {
    VkStructureType sType;
    const void *pNext;
    uint64_t flags;
};

#define FAIL_ON_COMPILE VK_PIPELINE_CREATE_FAIL_ON_PIPELINE_COMPILE_REQUIRED_BIT

/* Hashes the members of *@object from @first to @last, which have no padding between them. */
#define HASH_MEMBERS(hasher, object, first, last)                                                  \
    hasher_update(hasher, &(object)->first,                                                        \
                  (size_t)((const char *)(&(object)->last + 1) - (const char *)&(object)->first))

/* Hashes @count elements, which have no pointers and no padding. */
#define HASH_ARRAY(hasher, elements, count)                                                        \
    hasher_add(hasher, elements, (count) * sizeof(*(elements)))
