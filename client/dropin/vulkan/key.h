/* What tells one pipeline from another.
 *
 * A key only picks the entry that the driver is offered as a pipeline cache. Vulkan lets any
 * pipeline be created with any cache, so a driver looks in it by a key of its own, and compiles if
 * that is not there. A key that lacks something therefore costs a compile, and cannot give wrong
 * code. What would do harm is to follow a pointer that Vulkan says is ignored, since that may
 * dangle. */
#pragma once

#include "client/dropin/vulkan/objects.h"

struct key {
    const char *unknown; /* why the pipeline has no key, or NULL */
    struct digest digest;
    struct digest shaders; /* is the same for pipelines that differ only in state */
    uint64_t flags;
    uint32_t stage_count;
    /* This is false for a library without shaders, and for a link that does not optimize. */
    bool is_compiled;
};

struct key key_of_compute(struct device *device, const VkComputePipelineCreateInfo *info);
struct key key_of_ray_tracing(struct device *device, const VkRayTracingPipelineCreateInfoKHR *info);

/* The rest is for graphics_key.c. */

struct key_writer {
    struct device *device;
    struct key key;
    struct hasher shaders, state;
};

/* Takes the pNext and the flags of the pipeline's struct. */
void key_start(struct key_writer *writer, struct device *device, const void *chain, uint32_t flags);
struct key key_finish(struct key_writer *writer);

void key_add_chain(struct key_writer *writer, const void *chain);
void key_add_stages(struct key_writer *writer, const VkPipelineShaderStageCreateInfo *stages,
                    uint32_t count);

/* These take NULL too. An object that is missing or unknown is returned as all zeros. */
struct object key_add_object(struct key_writer *writer, struct hasher *hasher, VkObjectType type,
                             const void *handle);
void key_add_libraries(struct key_writer *writer, const VkPipelineLibraryCreateInfoKHR *libraries);
void key_add_dynamic_state(struct key_writer *writer,
                           const VkPipelineDynamicStateCreateInfo *state);
