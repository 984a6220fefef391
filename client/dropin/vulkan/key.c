#include "client/dropin/vulkan/key.h"

#include "client/dropin/vulkan/chain.h"

#define UNKNOWN_STRUCT "the pipeline has a struct that jitc does not know"
#define UNKNOWN_FLAG "the pipeline has a flag that jitc does not cache"
#define UNKNOWN_STATE "the pipeline has a dynamic state that jitc does not know"
#define UNKNOWN_OBJECT "the pipeline is made from an object that jitc does not know"

#define FLAG(name) VK_PIPELINE_CREATE_##name

/* These flags are about the call, and stay out of the key. */
#define CALL_FLAGS (FAIL_ON_COMPILE | FLAG(EARLY_RETURN_ON_FAILURE_BIT) | FLAG(DERIVATIVE_BIT))

/* Among the flags that are missing here are those that capture or replay, and that put a compile
 * off. They need the driver to compile, or to keep the cache that it was given. */
/* clang-format off */
static const uint64_t known_flags = CALL_FLAGS |
    FLAG(ALLOW_DERIVATIVES_BIT) | FLAG(DISABLE_OPTIMIZATION_BIT) | FLAG(DISPATCH_BASE_BIT) |
    FLAG(VIEW_INDEX_FROM_DEVICE_INDEX_BIT) | FLAG(DESCRIPTOR_BUFFER_BIT_EXT) |
    FLAG(LIBRARY_BIT_KHR) | FLAG(LINK_TIME_OPTIMIZATION_BIT_EXT) |
    FLAG(RETAIN_LINK_TIME_OPTIMIZATION_INFO_BIT_EXT) |
    FLAG(COLOR_ATTACHMENT_FEEDBACK_LOOP_BIT_EXT) |
    FLAG(DEPTH_STENCIL_ATTACHMENT_FEEDBACK_LOOP_BIT_EXT) |
    FLAG(RENDERING_FRAGMENT_DENSITY_MAP_ATTACHMENT_BIT_EXT) |
    FLAG(RENDERING_FRAGMENT_SHADING_RATE_ATTACHMENT_BIT_KHR) |
    FLAG(NO_PROTECTED_ACCESS_BIT_EXT) | FLAG(PROTECTED_ACCESS_ONLY_BIT_EXT) |
    FLAG(RAY_TRACING_NO_NULL_ANY_HIT_SHADERS_BIT_KHR) |
    FLAG(RAY_TRACING_NO_NULL_CLOSEST_HIT_SHADERS_BIT_KHR) |
    FLAG(RAY_TRACING_NO_NULL_INTERSECTION_SHADERS_BIT_KHR) |
    FLAG(RAY_TRACING_NO_NULL_MISS_SHADERS_BIT_KHR) |
    FLAG(RAY_TRACING_SKIP_AABBS_BIT_KHR) | FLAG(RAY_TRACING_SKIP_TRIANGLES_BIT_KHR) |
    FLAG(RAY_TRACING_ALLOW_MOTION_BIT_NV) | FLAG(RAY_TRACING_OPACITY_MICROMAP_BIT_EXT);
/* clang-format on */

/* The numbers of the extensions whose dynamic states are known. One of another extension might make
 * a pointer ignored that graphics_key.c follows. */
static const uint32_t state_extensions[] = { 88,  100, 144, 165, 206, 227, 260, 268,
                                             348, 353, 378, 382, 456, 525, 583 };

static bool is_known_state(uint32_t state)
{
    for (size_t i = 0; i < COUNT_OF(state_extensions); i++)
        if (state / 1000 == 1000000 + state_extensions[i] - 1)
            return true;
    return state <= VK_DYNAMIC_STATE_STENCIL_REFERENCE;
}

void key_add_chain(struct key_writer *writer, const void *chain)
{
    if (!chain_hash(chain, &writer->state))
        writer->key.unknown = UNKNOWN_STRUCT;
}

void key_start(struct key_writer *writer, struct device *device, const void *chain, uint32_t flags)
{
    const struct flags_2_info *wider = chain_find(chain, STRUCTURE_TYPE_FLAGS_2);
    writer->device = device;
    writer->key = (struct key){ .flags = wider ? wider->flags : flags, .is_compiled = true };
    if (writer->key.flags & ~known_flags)
        writer->key.unknown = UNKNOWN_FLAG;

    hasher_init(&writer->shaders);
    hasher_init(&writer->state);
    hasher_add_u64(&writer->state, writer->key.flags & ~(uint64_t)CALL_FLAGS);
    key_add_chain(writer, chain);
}

struct key key_finish(struct key_writer *writer)
{
    writer->key.shaders = hasher_finish(&writer->shaders);
    hasher_update(&writer->state, &writer->key.shaders, sizeof(writer->key.shaders));
    writer->key.digest = hasher_finish(&writer->state);
    return writer->key;
}

struct object key_add_object(struct key_writer *writer, struct hasher *hasher, VkObjectType type,
                             const void *handle)
{
    struct object object = { 0 };
    if (handle && objects_find(writer->device, type, handle, &object))
        hasher_update(hasher, &object.digest, sizeof(object.digest));
    else if (handle && !writer->key.unknown)
        writer->key.unknown = UNKNOWN_OBJECT;
    return object;
}

/* Only the bytes that the entries name are defined. */
static void hash_constants(struct hasher *hasher, const VkSpecializationInfo *constants)
{
    hasher_add_u64(hasher, constants ? constants->mapEntryCount : 0);
    for (uint32_t i = 0; constants && i < constants->mapEntryCount; i++) {
        const VkSpecializationMapEntry *entry = &constants->pMapEntries[i];
        HASH_MEMBERS(hasher, entry, constantID, constantID);
        if (entry->offset <= constants->dataSize &&
            entry->size <= constants->dataSize - entry->offset)
            hasher_add(hasher, (const char *)constants->pData + entry->offset, entry->size);
    }
}

void key_add_stages(struct key_writer *writer, const VkPipelineShaderStageCreateInfo *stages,
                    uint32_t count)
{
    writer->key.stage_count = count;
    for (uint32_t i = 0; i < count; i++) {
        const VkPipelineShaderStageCreateInfo *stage = &stages[i];
        const VkShaderModuleCreateInfo *inline_module =
            stage->module ? NULL
                          : chain_find(stage->pNext, VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
        key_add_chain(writer, stage->pNext);
        key_add_object(writer, &writer->shaders, VK_OBJECT_TYPE_SHADER_MODULE, stage->module);
        if (inline_module) {
            struct digest code = objects_digest_code(inline_module);
            hasher_update(&writer->shaders, &code, sizeof(code));
        }
        HASH_MEMBERS(&writer->shaders, stage, flags, stage);
        hasher_add_string(&writer->shaders, stage->pName);
        hash_constants(&writer->shaders, stage->pSpecializationInfo);
    }
}

void key_add_libraries(struct key_writer *writer, const VkPipelineLibraryCreateInfoKHR *libraries)
{
    for (uint32_t i = 0; libraries && i < libraries->libraryCount; i++)
        key_add_object(writer, &writer->shaders, VK_OBJECT_TYPE_PIPELINE, libraries->pLibraries[i]);
}

void key_add_dynamic_state(struct key_writer *writer, const VkPipelineDynamicStateCreateInfo *state)
{
    if (!state)
        return;
    key_add_chain(writer, state->pNext);
    HASH_ARRAY(&writer->state, state->pDynamicStates, state->dynamicStateCount);
    for (uint32_t i = 0; i < state->dynamicStateCount; i++)
        if (!is_known_state(state->pDynamicStates[i]))
            writer->key.unknown = UNKNOWN_STATE;
}

struct key key_of_compute(struct device *device, const VkComputePipelineCreateInfo *info)
{
    struct key_writer writer;
    key_start(&writer, device, info->pNext, info->flags);
    key_add_stages(&writer, &info->stage, 1);
    key_add_object(&writer, &writer.state, VK_OBJECT_TYPE_PIPELINE_LAYOUT, info->layout);
    return key_finish(&writer);
}

struct key key_of_ray_tracing(struct device *device, const VkRayTracingPipelineCreateInfoKHR *info)
{
    struct key_writer writer;
    key_start(&writer, device, info->pNext, info->flags);
    key_add_stages(&writer, info->pStages, info->stageCount);
    key_add_libraries(&writer, info->pLibraryInfo);
    key_add_dynamic_state(&writer, info->pDynamicState);
    key_add_object(&writer, &writer.state, VK_OBJECT_TYPE_PIPELINE_LAYOUT, info->layout);
    hasher_add_u64(&writer.state, info->maxPipelineRayRecursionDepth);
    for (uint32_t i = 0; i < info->groupCount; i++) {
        key_add_chain(&writer, info->pGroups[i].pNext);
        HASH_MEMBERS(&writer.state, &info->pGroups[i], type, intersectionShader);
    }
    if (info->pLibraryInterface) {
        key_add_chain(&writer, info->pLibraryInterface->pNext);
        HASH_MEMBERS(&writer.state, info->pLibraryInterface, maxPipelineRayPayloadSize,
                     maxPipelineRayHitAttributeSize);
    }
    return key_finish(&writer);
}
