#include "client/dropin/vulkan/own_cache.h"

#include "proto/base/array.h"

#include <pthread.h>

struct own_cache {
    struct handle record;
    struct device *device;
    VkPipelineCache handle;
    VkAllocationCallbacks allocator; /* all zeros for none */

    _Atomic bool has_other_code; /* from its initial data, or from a merge by the program */
    _Atomic bool is_lent;

    pthread_mutex_t mutex; /* for the rest */
    unsigned user_count;
    ARRAY(VkPipelineCache) due; /* to be merged; empty whenever there is no user */
    struct string_set marks;    /* of the pipelines that were created with it */
};

struct own_cache *own_cache_find(struct device *device, VkPipelineCache handle)
{
    return handle ? handles_find(&device->objects, VK_OBJECT_TYPE_PIPELINE_CACHE, handle) : NULL;
}

const char *own_cache_refusal(struct own_cache *cache)
{
    if (cache && cache->is_lent)
        return "the program's own cache is used where jitc cannot see";
    if (cache && cache->has_other_code && !cache->device->features.can_probe)
        return "the program's own cache cannot be searched";
    return NULL;
}

/* The program's cache is worth a try if it has a pipeline's shaders in any state. Where the driver
 * cannot be told not to compile, it has to have that very pipeline. */
static struct span mark_of(const struct own_cache *cache, const struct key *key)
{
    const struct digest *mark = cache->device->features.can_probe ? &key->shaders : &key->digest;
    return span_of(mark, sizeof(*mark));
}

void own_cache_note(struct own_cache *cache, const struct key *key)
{
    if (!cache || !key->is_compiled)
        return;
    pthread_mutex_lock(&cache->mutex);
    string_set_add(&cache->marks, mark_of(cache, key));
    pthread_mutex_unlock(&cache->mutex);
}

bool own_cache_may_have(struct own_cache *cache, const struct key *key)
{
    if (!cache || cache->has_other_code)
        return cache;
    pthread_mutex_lock(&cache->mutex);
    bool has = string_set_has(&cache->marks, mark_of(cache, key));
    pthread_mutex_unlock(&cache->mutex);
    return has;
}

const VkAllocationCallbacks *own_cache_allocator(const struct own_cache *cache)
{
    return cache && cache->allocator.pfnAllocation ? &cache->allocator : NULL;
}

static void drop_due(struct own_cache *cache)
{
    struct device *device = cache->device;
    for (size_t i = 0; i < cache->due.count; i++)
        device->next.DestroyPipelineCache(device->handle, cache->due.items[i],
                                          own_cache_allocator(cache));
    array_free(&cache->due);
}

static void merge_if_unused(struct own_cache *cache)
{
    struct device *device = cache->device;
    if (cache->user_count > 0 || cache->due.count == 0)
        return;
    device->next.MergePipelineCaches(device->handle, cache->handle, (uint32_t)cache->due.count,
                                     cache->due.items);
    drop_due(cache);
}

void own_cache_enter(struct own_cache *cache)
{
    if (!cache)
        return;
    pthread_mutex_lock(&cache->mutex);
    cache->user_count++;
    pthread_mutex_unlock(&cache->mutex);
}

void own_cache_leave(struct own_cache *cache)
{
    if (!cache)
        return;
    pthread_mutex_lock(&cache->mutex);
    cache->user_count--;
    merge_if_unused(cache);
    pthread_mutex_unlock(&cache->mutex);
}

void own_cache_lend(struct own_cache *cache)
{
    if (!cache || cache->is_lent)
        return;
    own_cache_enter(cache);
    cache->is_lent = true;
}

void own_cache_absorb(struct own_cache *cache, struct device *device, VkPipelineCache single)
{
    bool is_taken = false;
    if (cache) {
        pthread_mutex_lock(&cache->mutex);
        is_taken = ARRAY_ADD(&cache->due, single);
        merge_if_unused(cache);
        pthread_mutex_unlock(&cache->mutex);
    }
    if (!is_taken)
        device->next.DestroyPipelineCache(device->handle, single, own_cache_allocator(cache));
}

VkResult own_cache_create(VkDevice handle, const VkPipelineCacheCreateInfo *info,
                          const VkAllocationCallbacks *allocator, VkPipelineCache *ret_cache)
{
    struct device *device = device_of(handle);
    VkResult r = device->next.CreatePipelineCache(handle, info, allocator, ret_cache);
    struct own_cache *cache = r == VK_SUCCESS ? malloc(sizeof(*cache)) : NULL;
    if (!cache)
        return r;

    *cache = (struct own_cache){
        .device = device,
        .handle = *ret_cache,
        .allocator = allocator ? *allocator : (VkAllocationCallbacks){ 0 },
        .has_other_code = info->initialDataSize > 0,
        .is_lent = device->has_unseen_cache_users || info->pNext,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
    };
    if (!handles_add(&device->objects, VK_OBJECT_TYPE_PIPELINE_CACHE, *ret_cache, &cache->record))
        free(cache);
    return r;
}

void own_cache_destroy(VkDevice handle, VkPipelineCache cache_handle,
                       const VkAllocationCallbacks *allocator)
{
    struct device *device = device_of(handle);
    CLEANUP(freep)
    struct own_cache *cache =
        handles_remove(&device->objects, VK_OBJECT_TYPE_PIPELINE_CACHE, cache_handle);
    if (cache) {
        drop_due(cache);
        string_set_free(&cache->marks);
    }
    device->next.DestroyPipelineCache(handle, cache_handle, allocator);
}

VkResult own_cache_get_data(VkDevice handle, VkPipelineCache cache_handle, size_t *size, void *data)
{
    struct device *device = device_of(handle);
    struct own_cache *cache = own_cache_find(device, cache_handle);
    own_cache_enter(cache);
    VkResult r = device->next.GetPipelineCacheData(handle, cache_handle, size, data);
    own_cache_leave(cache);
    return r;
}

VkResult own_cache_merge(VkDevice handle, VkPipelineCache destination, uint32_t count,
                         const VkPipelineCache *sources)
{
    struct device *device = device_of(handle);
    struct own_cache *cache = own_cache_find(device, destination);
    if (cache)
        cache->has_other_code = true;

    own_cache_enter(cache);
    for (uint32_t i = 0; i < count; i++)
        own_cache_enter(own_cache_find(device, sources[i]));
    VkResult r = device->next.MergePipelineCaches(handle, destination, count, sources);
    for (uint32_t i = 0; i < count; i++)
        own_cache_leave(own_cache_find(device, sources[i]));
    own_cache_leave(cache);
    return r;
}
