/* The layer's side of the calls that create pipelines. Each pipeline is an entry of its own, so a
 * batch is taken apart. */
#pragma once

#include "client/dropin/vulkan/api.h"

VkResult batch_create_compute(VkDevice handle, VkPipelineCache cache, uint32_t count,
                              const VkComputePipelineCreateInfo *infos,
                              const VkAllocationCallbacks *allocator, VkPipeline *ret_pipelines);
VkResult batch_create_graphics(VkDevice handle, VkPipelineCache cache, uint32_t count,
                               const VkGraphicsPipelineCreateInfo *infos,
                               const VkAllocationCallbacks *allocator, VkPipeline *ret_pipelines);
VkResult batch_create_ray_tracing(VkDevice handle, VkDeferredOperationKHR operation,
                                  VkPipelineCache cache, uint32_t count,
                                  const VkRayTracingPipelineCreateInfoKHR *infos,
                                  const VkAllocationCallbacks *allocator,
                                  VkPipeline *ret_pipelines);
