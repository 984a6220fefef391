/* The layer's place in a device's chain of layers, and what it has learnt of the driver. */
#pragma once

#include "client/dropin/core/compiler.h"
#include "client/dropin/vulkan/features.h"

/* The device's calls that the layer takes, each with the function that does. */
#define DEVICE_CALLS(X)                                                                            \
    X(DestroyDevice, device_destroy)                                                               \
    X(CreateShaderModule, objects_create_module)                                                   \
    X(DestroyShaderModule, objects_destroy_module)                                                 \
    X(CreateDescriptorSetLayout, objects_create_set_layout)                                        \
    X(DestroyDescriptorSetLayout, objects_destroy_set_layout)                                      \
    X(CreatePipelineLayout, objects_create_layout)                                                 \
    X(DestroyPipelineLayout, objects_destroy_layout)                                               \
    X(CreateRenderPass, objects_create_pass)                                                       \
    X(CreateRenderPass2, objects_create_pass_2)                                                    \
    X(CreateRenderPass2KHR, objects_create_pass_2_khr)                                             \
    X(DestroyRenderPass, objects_destroy_pass)                                                     \
    X(DestroyPipeline, objects_destroy_pipeline)                                                   \
    X(CreatePipelineCache, own_cache_create)                                                       \
    X(DestroyPipelineCache, own_cache_destroy)                                                     \
    X(GetPipelineCacheData, own_cache_get_data)                                                    \
    X(MergePipelineCaches, own_cache_merge)                                                        \
    X(CreateComputePipelines, batch_create_compute)                                                \
    X(CreateGraphicsPipelines, batch_create_graphics)                                              \
    X(CreateRayTracingPipelinesKHR, batch_create_ray_tracing)

enum pipeline_kind { PIPELINE_COMPUTE, PIPELINE_GRAPHICS, PIPELINE_RAY_TRACING, PIPELINE_KINDS };

#define REASON_NO_CODE "the driver's cache holds no code"

struct device {
    struct handle record;
    VkDevice handle;
    PFN_vkGetDeviceProcAddr next_address;
    struct {
#define NEXT_CALL(name, function) PFN_vk##name name;
        DEVICE_CALLS(NEXT_CALL)
#undef NEXT_CALL
    } next;

    /* Why all of this device's pipelines are left to the driver, or NULL. */
    const char *refusal;
    struct features features;
    struct compiler *compiler;
    struct digest identity;      /* of the program, the device, and what it was created with */
    bool has_unseen_cache_users; /* a call that the layer does not take may use a pipeline cache */

    struct handles objects;
    _Atomic bool has_given_code[PIPELINE_KINDS];
    _Atomic unsigned empty_count[PIPELINE_KINDS];
};

extern const struct compiler_traits vulkan_traits;

struct device *device_of(VkDevice handle);

/* Takes note of whether the driver put code in its cache for a complete pipeline. */
void device_note_result(struct device *device, enum pipeline_kind kind, bool has_code);

/* Why the driver is left alone with pipelines of @kind, or NULL. */
const char *device_refusal(const struct device *device, enum pipeline_kind kind);

VkResult device_create(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                       const VkAllocationCallbacks *allocator, VkDevice *ret_device);
void device_destroy(VkDevice handle, const VkAllocationCallbacks *allocator);
