/* The objects that a pipeline is made from. Handles differ from run to run, so a key has the digest
 * of what each object was created with. */
#pragma once

#include "client/dropin/vulkan/device.h"

struct object {
    struct handle record;
    struct digest digest;
    /* For a render pass, bit N says that subpass N has color attachments. */
    uint64_t color_subpasses;
};

/* Returns false if the layer could not describe the object. */
bool objects_find(struct device *device, VkObjectType type, const void *handle,
                  struct object *ret_object);

void objects_add_library(struct device *device, VkPipeline library, const struct digest *digest);

struct digest objects_digest_code(const VkShaderModuleCreateInfo *info);

/* The layer's side of Vulkan's calls. */
VkResult objects_create_module(VkDevice handle, const VkShaderModuleCreateInfo *info,
                               const VkAllocationCallbacks *allocator, VkShaderModule *ret_module);
VkResult objects_create_set_layout(VkDevice handle, const VkDescriptorSetLayoutCreateInfo *info,
                                   const VkAllocationCallbacks *allocator,
                                   VkDescriptorSetLayout *ret_layout);
VkResult objects_create_layout(VkDevice handle, const VkPipelineLayoutCreateInfo *info,
                               const VkAllocationCallbacks *allocator,
                               VkPipelineLayout *ret_layout);
VkResult objects_create_pass(VkDevice handle, const VkRenderPassCreateInfo *info,
                             const VkAllocationCallbacks *allocator, VkRenderPass *ret_pass);
VkResult objects_create_pass_2(VkDevice handle, const VkRenderPassCreateInfo2 *info,
                               const VkAllocationCallbacks *allocator, VkRenderPass *ret_pass);
VkResult objects_create_pass_2_khr(VkDevice handle, const VkRenderPassCreateInfo2 *info,
                                   const VkAllocationCallbacks *allocator, VkRenderPass *ret_pass);
void objects_destroy_module(VkDevice handle, VkShaderModule object,
                            const VkAllocationCallbacks *allocator);
void objects_destroy_set_layout(VkDevice handle, VkDescriptorSetLayout object,
                                const VkAllocationCallbacks *allocator);
void objects_destroy_layout(VkDevice handle, VkPipelineLayout object,
                            const VkAllocationCallbacks *allocator);
void objects_destroy_pass(VkDevice handle, VkRenderPass object,
                          const VkAllocationCallbacks *allocator);
void objects_destroy_pipeline(VkDevice handle, VkPipeline object,
                              const VkAllocationCallbacks *allocator);
