/* A program's own VkPipelineCache.
 *
 * The layer creates each pipeline with a cache of that pipeline alone, and then merges that into
 * the program's. Vulkan forbids a merge while another call uses the destination, which the
 * program's threads may do for as long as a compile takes. So nobody waits: a merge that is due
 * then is left to the last of those calls.
 *
 * The functions that take an own_cache accept NULL, for a call that has none. */
#pragma once

#include "client/dropin/vulkan/key.h"

struct own_cache;

/* Returns NULL for VK_NULL_HANDLE. */
struct own_cache *own_cache_find(struct device *device, VkPipelineCache handle);

/* Why pipelines that are created with @cache must be left to the driver, or NULL. */
const char *own_cache_refusal(struct own_cache *cache);

/* Call this for each pipeline that the program has created with @cache, by whichever way. */
void own_cache_note(struct own_cache *cache, const struct key *key);

/* Whether @cache is worth a try for the pipeline with @key. */
bool own_cache_may_have(struct own_cache *cache, const struct key *key);

/* The callbacks for a cache that is to be merged into @cache. RADV 22.3 moves entries
 * from one to the other, and frees them with the destination's callbacks. */
const VkAllocationCallbacks *own_cache_allocator(const struct own_cache *cache);

/* Put each call that gives @cache to the driver between these two. */
void own_cache_enter(struct own_cache *cache);
void own_cache_leave(struct own_cache *cache);

/* Says that the driver may use @cache at any time from now on. */
void own_cache_lend(struct own_cache *cache);

/* Takes over @single, and sees to it that @cache gets its code. */
void own_cache_absorb(struct own_cache *cache, struct device *device, VkPipelineCache single);

/* The layer's side of Vulkan's calls. */
VkResult own_cache_create(VkDevice handle, const VkPipelineCacheCreateInfo *info,
                          const VkAllocationCallbacks *allocator, VkPipelineCache *ret_cache);
void own_cache_destroy(VkDevice handle, VkPipelineCache cache_handle,
                       const VkAllocationCallbacks *allocator);
VkResult own_cache_get_data(VkDevice handle, VkPipelineCache cache_handle, size_t *size,
                            void *data);
VkResult own_cache_merge(VkDevice handle, VkPipelineCache destination, uint32_t count,
                         const VkPipelineCache *sources);
