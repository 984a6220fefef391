#include "client/dropin/vulkan/batch.h"

#include "client/dropin/core/service.h"
#include "client/dropin/vulkan/pipeline.h"

#define INFO_LAYOUT(type)                                                                          \
    { sizeof(type), offsetof(type, basePipelineHandle), offsetof(type, basePipelineIndex) }

static const struct info_layout {
    size_t size, base_handle_offset, base_index_offset;
} info_layouts[PIPELINE_KINDS] = {
    [PIPELINE_COMPUTE] = INFO_LAYOUT(VkComputePipelineCreateInfo),
    [PIPELINE_GRAPHICS] = INFO_LAYOUT(VkGraphicsPipelineCreateInfo),
    [PIPELINE_RAY_TRACING] = INFO_LAYOUT(VkRayTracingPipelineCreateInfoKHR),
};

struct batch {
    struct pipeline_call call;
    uint32_t count;
    const void *infos;
    VkPipeline *pipelines;
    struct key *keys;
};

static const void *info_at(const struct batch *batch, uint32_t index)
{
    return (const char *)batch->infos + index * info_layouts[batch->call.kind].size;
}

static struct key key_at(const struct batch *batch, uint32_t index)
{
    switch (batch->call.kind) {
    case PIPELINE_COMPUTE:
        return key_of_compute(batch->call.device, info_at(batch, index));
    case PIPELINE_GRAPHICS:
        return key_of_graphics(batch->call.device, info_at(batch, index));
    default:
        return key_of_ray_tracing(batch->call.device, info_at(batch, index));
    }
}

/* A derivative may name its base by an index in the batch, which has to become a handle. If the
 * base was not created, the pipeline is no derivative any more. */
static bool resolve_base(const struct batch *batch, uint32_t index, union pipeline_info *info,
                         struct arena *arena)
{
    const struct info_layout *layout = &info_layouts[batch->call.kind];
    VkPipeline *base = (VkPipeline *)((char *)info + layout->base_handle_offset);
    int32_t *base_index = (int32_t *)((char *)info + layout->base_index_offset);
    struct key *key = &batch->keys[index];
    if (!(key->flags & VK_PIPELINE_CREATE_DERIVATIVE_BIT) || *base ||
        (uint32_t)*base_index >= index)
        return true;

    *base = batch->pipelines[*base_index];
    *base_index = -1;
    if (*base)
        return true;
    key->flags &= ~(uint64_t)VK_PIPELINE_CREATE_DERIVATIVE_BIT;
    return pipeline_set_flags(info, key->flags, arena);
}

static VkResult create_at(const struct batch *batch, uint32_t index)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    union pipeline_info info;
    memcpy(&info, info_at(batch, index), info_layouts[batch->call.kind].size);
    if (!resolve_base(batch, index, &info, &arena))
        return VK_ERROR_OUT_OF_HOST_MEMORY;

    const struct key *key = &batch->keys[index];
    return key->is_compiled ? pipeline_create(&batch->call, &info, key, &batch->pipelines[index])
                            : pipeline_pass_on(&batch->call, 1, &info, &batch->pipelines[index]);
}

/* Takes note of what later pipelines need to know of the one at @index, if it was created. */
static void remember(const struct batch *batch, uint32_t index)
{
    const struct key *key = &batch->keys[index];
    if (batch->call.operation || !batch->pipelines[index])
        return;
    own_cache_note(batch->call.own, key);
    if ((key->flags & VK_PIPELINE_CREATE_LIBRARY_BIT_KHR) && !key->unknown)
        objects_add_library(batch->call.device, batch->pipelines[index], &key->digest);
}

/* As a driver does, this goes on after a failure unless that pipeline asked otherwise, and an error
 * outranks VK_PIPELINE_COMPILE_REQUIRED. */
static VkResult create_each(const struct batch *batch)
{
    VkResult result = VK_SUCCESS;
    for (uint32_t i = 0; i < batch->count; i++)
        batch->pipelines[i] = VK_NULL_HANDLE;
    for (uint32_t i = 0; i < batch->count; i++) {
        VkResult r = create_at(batch, i);
        remember(batch, i);
        if (r == VK_SUCCESS)
            continue;
        result = result < 0 ? result : r;
        if (batch->keys[i].flags & VK_PIPELINE_CREATE_EARLY_RETURN_ON_FAILURE_BIT)
            break;
    }
    return result;
}

/* Why the whole batch goes to the driver as it is, or NULL. */
static const char *refusal_of(const struct batch *batch)
{
    const struct pipeline_call *call = &batch->call;
    if (call->operation)
        return "the operation is deferred";
    if (call->cache && !call->own)
        return REASON_NO_MEMORY;
    for (uint32_t i = 0; i < batch->count; i++)
        if (batch->keys[i].unknown)
            return batch->keys[i].unknown;
    return own_cache_refusal(call->own);
}

static VkResult create_with_keys(const struct batch *batch)
{
    const char *reason = refusal_of(batch);
    if (!reason)
        return create_each(batch);
    for (uint32_t i = 0; i < batch->count; i++)
        if (batch->keys[i].is_compiled)
            service_report(EVENT_PASSED, vulkan_traits.name, reason);
    VkResult r = pipeline_pass_on(&batch->call, batch->count, batch->infos, batch->pipelines);
    for (uint32_t i = 0; i < batch->count; i++)
        remember(batch, i);
    return r;
}

static VkResult create(struct pipeline_call call, uint32_t count, const void *infos,
                       VkPipeline *ret_pipelines)
{
    call.own = own_cache_find(call.device, call.cache);
    if (call.operation)
        own_cache_lend(call.own);

    /* A driver that is left alone is no reason to start a daemon, so only a summary is told. */
    const char *reason = device_refusal(call.device, call.kind);
    CLEANUP(freep) struct key *keys = reason ? NULL : calloc(count, sizeof(*keys));
    if (!keys) {
        for (uint32_t i = 0; i < count; i++)
            event_add(EVENT_PASSED, "%s", reason ?: REASON_NO_MEMORY);
        return pipeline_pass_on(&call, count, infos, ret_pipelines);
    }

    struct batch batch = { call, count, infos, ret_pipelines, keys };
    for (uint32_t i = 0; i < count; i++)
        keys[i] = key_at(&batch, i);
    return create_with_keys(&batch);
}

VkResult batch_create_compute(VkDevice handle, VkPipelineCache cache, uint32_t count,
                              const VkComputePipelineCreateInfo *infos,
                              const VkAllocationCallbacks *allocator, VkPipeline *ret_pipelines)
{
    struct pipeline_call call = { device_of(handle), PIPELINE_COMPUTE, .cache = cache,
                                  .allocator = allocator };
    return create(call, count, infos, ret_pipelines);
}

VkResult batch_create_graphics(VkDevice handle, VkPipelineCache cache, uint32_t count,
                               const VkGraphicsPipelineCreateInfo *infos,
                               const VkAllocationCallbacks *allocator, VkPipeline *ret_pipelines)
{
    struct pipeline_call call = { device_of(handle), PIPELINE_GRAPHICS, .cache = cache,
                                  .allocator = allocator };
    return create(call, count, infos, ret_pipelines);
}

VkResult batch_create_ray_tracing(VkDevice handle, VkDeferredOperationKHR operation,
                                  VkPipelineCache cache, uint32_t count,
                                  const VkRayTracingPipelineCreateInfoKHR *infos,
                                  const VkAllocationCallbacks *allocator, VkPipeline *ret_pipelines)
{
    struct pipeline_call call = { device_of(handle), PIPELINE_RAY_TRACING, operation, cache,
                                  .allocator = allocator };
    return create(call, count, infos, ret_pipelines);
}
