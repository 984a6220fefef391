/* One pipeline's way through the cache. An entry is the data of a VkPipelineCache with which that
 * pipeline alone was created. */
#pragma once

#include "client/dropin/vulkan/graphics_key.h"
#include "client/dropin/vulkan/own_cache.h"

/* One call of a program that creates pipelines. */
struct pipeline_call {
    struct device *device;
    enum pipeline_kind kind;
    VkDeferredOperationKHR operation;
    VkPipelineCache cache;
    struct own_cache *own; /* the record of @cache */
    const VkAllocationCallbacks *allocator;
};

/* The layer's copy of one pipeline's struct. */
union pipeline_info {
    struct {
        VkStructureType sType;
        const void *pNext;
        VkPipelineCreateFlags flags;
    };
    VkComputePipelineCreateInfo compute;
    VkGraphicsPipelineCreateInfo graphics;
    VkRayTracingPipelineCreateInfoKHR ray_tracing;
};

/* Sets the flags wherever @info has them. Returns whether there was memory for that. */
bool pipeline_set_flags(union pipeline_info *info, uint64_t flags, struct arena *arena);

/* Has the driver create pipelines as the program asked, without the cache. */
VkResult pipeline_pass_on(const struct pipeline_call *call, uint32_t count, const void *infos,
                          VkPipeline *ret_pipelines);

/* Creates one pipeline through the cache, and counts it. */
VkResult pipeline_create(const struct pipeline_call *call, const union pipeline_info *info,
                         const struct key *key, VkPipeline *ret_pipeline);
