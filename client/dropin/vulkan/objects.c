#include "client/dropin/vulkan/objects.h"

#include "client/dropin/vulkan/chain.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

bool objects_find(struct device *device, VkObjectType type, const void *handle,
                  struct object *ret_object)
{
    return handles_copy(&device->objects, type, handle, ret_object, sizeof(*ret_object));
}

static void add(struct device *device, VkObjectType type, const void *handle, struct digest digest,
                uint64_t color_subpasses)
{
    struct object *object = malloc(sizeof(*object));
    if (!object)
        return;
    *object = (struct object){ .digest = digest, .color_subpasses = color_subpasses };
    if (!handles_add(&device->objects, type, handle, &object->record))
        free(object);
}

void objects_add_library(struct device *device, VkPipeline library, const struct digest *digest)
{
    add(device, VK_OBJECT_TYPE_PIPELINE, library, *digest, 0);
}

/* SHA-256 would take as long as the rest of a hit, and a collision only costs a compile. */
struct digest objects_digest_code(const VkShaderModuleCreateInfo *info)
{
    struct digest digest = { { 0 } };
    XXH128_hash_t hash = XXH3_128bits(info->pCode, info->codeSize);
    memcpy(digest.bytes, &hash, sizeof(hash));
    return digest;
}

VkResult objects_create_module(VkDevice handle, const VkShaderModuleCreateInfo *info,
                               const VkAllocationCallbacks *allocator, VkShaderModule *ret_module)
{
    struct device *device = device_of(handle);
    VkResult r = device->next.CreateShaderModule(handle, info, allocator, ret_module);
    struct hasher hasher;
    hasher_init(&hasher);
    if (r == VK_SUCCESS && info->flags == 0 && chain_hash(info->pNext, &hasher))
        add(device, VK_OBJECT_TYPE_SHADER_MODULE, *ret_module, objects_digest_code(info), 0);
    return r;
}

VkResult objects_create_set_layout(VkDevice handle, const VkDescriptorSetLayoutCreateInfo *info,
                                   const VkAllocationCallbacks *allocator,
                                   VkDescriptorSetLayout *ret_layout)
{
    struct device *device = device_of(handle);
    VkResult r = device->next.CreateDescriptorSetLayout(handle, info, allocator, ret_layout);
    if (r != VK_SUCCESS)
        return r;

    struct hasher hasher;
    hasher_init(&hasher);
    HASH_MEMBERS(&hasher, info, flags, bindingCount);
    for (uint32_t i = 0; i < info->bindingCount; i++)
        HASH_MEMBERS(&hasher, &info->pBindings[i], binding, stageFlags);
    chain_hash(info->pNext, &hasher);
    const VkDescriptorSetLayoutBindingFlagsCreateInfo *flags =
        chain_find(info->pNext, VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_BINDING_FLAGS_CREATE_INFO);
    if (flags)
        HASH_ARRAY(&hasher, flags->pBindingFlags, flags->bindingCount);
    add(device, VK_OBJECT_TYPE_DESCRIPTOR_SET_LAYOUT, *ret_layout, hasher_finish(&hasher), 0);
    return r;
}

VkResult objects_create_layout(VkDevice handle, const VkPipelineLayoutCreateInfo *info,
                               const VkAllocationCallbacks *allocator, VkPipelineLayout *ret_layout)
{
    struct device *device = device_of(handle);
    VkResult r = device->next.CreatePipelineLayout(handle, info, allocator, ret_layout);
    if (r != VK_SUCCESS)
        return r;

    struct hasher hasher;
    hasher_init(&hasher);
    HASH_MEMBERS(&hasher, info, flags, setLayoutCount);
    for (uint32_t i = 0; i < info->setLayoutCount; i++) {
        /* A library's layout may leave sets out. */
        struct object set = { 0 };
        if (info->pSetLayouts[i] &&
            !objects_find(device, VK_OBJECT_TYPE_DESCRIPTOR_SET_LAYOUT, info->pSetLayouts[i], &set))
            return r;
        hasher_update(&hasher, &set.digest, sizeof(set.digest));
    }
    HASH_ARRAY(&hasher, info->pPushConstantRanges, info->pushConstantRangeCount);
    chain_hash(info->pNext, &hasher);
    add(device, VK_OBJECT_TYPE_PIPELINE_LAYOUT, *ret_layout, hasher_finish(&hasher), 0);
    return r;
}

/* The two versions of a render pass have different structs whose members have the same names, so
 * these are macros. What compatible passes may differ in, such as layouts, is left out. */
#define HASH_REFERENCES(hasher, references, count)                                                 \
    hasher_add_u64(hasher, count);                                                                 \
    for (uint32_t n = 0; n < (count); n++)                                                         \
    hasher_add_u64(hasher, (references)[n].attachment)

#define HASH_PASS(hasher, info, color_subpasses)                                                   \
    HASH_MEMBERS(hasher, info, flags, attachmentCount);                                            \
    for (uint32_t i = 0; i < (info)->attachmentCount; i++)                                         \
        HASH_MEMBERS(hasher, &(info)->pAttachments[i], flags, samples);                            \
    for (uint32_t i = 0; i < (info)->subpassCount; i++) {                                          \
        __auto_type subpass = &(info)->pSubpasses[i];                                              \
        HASH_REFERENCES(hasher, subpass->pInputAttachments, subpass->inputAttachmentCount);        \
        HASH_REFERENCES(hasher, subpass->pColorAttachments, subpass->colorAttachmentCount);        \
        HASH_REFERENCES(hasher, subpass->pDepthStencilAttachment,                                  \
                        subpass->pDepthStencilAttachment ? 1u : 0u);                               \
        for (uint32_t n = 0; i < 64 && n < subpass->colorAttachmentCount; n++)                     \
            if (subpass->pColorAttachments[n].attachment != VK_ATTACHMENT_UNUSED)                  \
                color_subpasses |= UINT64_C(1) << i;                                               \
    }                                                                                              \
    chain_hash((info)->pNext, hasher)

VkResult objects_create_pass(VkDevice handle, const VkRenderPassCreateInfo *info,
                             const VkAllocationCallbacks *allocator, VkRenderPass *ret_pass)
{
    struct device *device = device_of(handle);
    VkResult r = device->next.CreateRenderPass(handle, info, allocator, ret_pass);
    if (r != VK_SUCCESS)
        return r;

    struct hasher hasher;
    uint64_t color_subpasses = 0;
    hasher_init(&hasher);
    HASH_PASS(&hasher, info, color_subpasses);
    const VkRenderPassMultiviewCreateInfo *views =
        chain_find(info->pNext, VK_STRUCTURE_TYPE_RENDER_PASS_MULTIVIEW_CREATE_INFO);
    if (views)
        HASH_ARRAY(&hasher, views->pViewMasks, views->subpassCount);
    add(device, VK_OBJECT_TYPE_RENDER_PASS, *ret_pass, hasher_finish(&hasher), color_subpasses);
    return r;
}

static void add_pass_2(struct device *device, const VkRenderPassCreateInfo2 *info,
                       VkRenderPass pass)
{
    struct hasher hasher;
    uint64_t color_subpasses = 0;
    hasher_init(&hasher);
    HASH_PASS(&hasher, info, color_subpasses);
    for (uint32_t i = 0; i < info->subpassCount; i++) {
        hasher_add_u64(&hasher, info->pSubpasses[i].viewMask);
        chain_hash(info->pSubpasses[i].pNext, &hasher);
    }
    add(device, VK_OBJECT_TYPE_RENDER_PASS, pass, hasher_finish(&hasher), color_subpasses);
}

#define DEFINE_CREATE_PASS_2(function, call)                                                       \
    VkResult function(VkDevice handle, const VkRenderPassCreateInfo2 *info,                        \
                      const VkAllocationCallbacks *allocator, VkRenderPass *ret_pass)              \
    {                                                                                              \
        struct device *device = device_of(handle);                                                 \
        VkResult r = device->next.call(handle, info, allocator, ret_pass);                         \
        if (r == VK_SUCCESS)                                                                       \
            add_pass_2(device, info, *ret_pass);                                                   \
        return r;                                                                                  \
    }

DEFINE_CREATE_PASS_2(objects_create_pass_2, CreateRenderPass2)
DEFINE_CREATE_PASS_2(objects_create_pass_2_khr, CreateRenderPass2KHR)

#define DEFINE_DESTROY(function, name, type)                                                       \
    void function(VkDevice handle, Vk##name object, const VkAllocationCallbacks *allocator)        \
    {                                                                                              \
        struct device *device = device_of(handle);                                                 \
        free(handles_remove(&device->objects, VK_OBJECT_TYPE_##type, object));                     \
        device->next.Destroy##name(handle, object, allocator);                                     \
    }

DEFINE_DESTROY(objects_destroy_module, ShaderModule, SHADER_MODULE)
DEFINE_DESTROY(objects_destroy_set_layout, DescriptorSetLayout, DESCRIPTOR_SET_LAYOUT)
DEFINE_DESTROY(objects_destroy_layout, PipelineLayout, PIPELINE_LAYOUT)
DEFINE_DESTROY(objects_destroy_pass, RenderPass, RENDER_PASS)
DEFINE_DESTROY(objects_destroy_pipeline, Pipeline, PIPELINE)
