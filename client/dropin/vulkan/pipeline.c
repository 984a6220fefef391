#include "client/dropin/vulkan/pipeline.h"

#include "client/dropin/core/cached.h"
#include "client/dropin/core/service.h"
#include "client/dropin/vulkan/chain.h"

#include <stdio.h>

#define CACHE_HIT VK_PIPELINE_CREATION_FEEDBACK_APPLICATION_PIPELINE_CACHE_HIT_BIT
#define FEEDBACK VK_STRUCTURE_TYPE_PIPELINE_CREATION_FEEDBACK_CREATE_INFO

#define INCOMPLETE "the driver needed code that the entry lacks"

/* Pipelines that the driver tells apart and their key does not are added to one entry, so that they
 * do not displace each other. The entry stops growing after this many. */
#define MAX_ADDITIONS 16

struct stored {
    struct span data;
    uint32_t additions;
};

/* clang-format off */
#define SCHEMA_TYPE struct stored
DEFINE_SCHEMA(vulkan_stored_schema,
    FIELD_SPAN(data),
    FIELD(U32, additions));
#undef SCHEMA_TYPE
/* clang-format on */

struct creation {
    const struct pipeline_call *call;
    const struct key *key;
    struct cached_build build;
    struct stored stored;   /* what was found; all zeros on a miss */
    VkPipelineCache single; /* the cache that has only this pipeline */
};

static void creation_free(struct creation *creation)
{
    cached_free(&creation->build);
    if (creation->single)
        own_cache_absorb(creation->call->own, creation->call->device, creation->single);
}

bool pipeline_set_flags(union pipeline_info *info, uint64_t flags, struct arena *arena)
{
    if (!chain_find(info->pNext, STRUCTURE_TYPE_FLAGS_2)) {
        info->flags = (VkPipelineCreateFlags)flags;
        return true;
    }
    struct flags_2_info *wider = chain_copy_to(&info->pNext, STRUCTURE_TYPE_FLAGS_2, arena);
    if (wider)
        wider->flags = flags;
    return wider;
}

static VkResult call_driver(const struct pipeline_call *call, VkPipelineCache cache, uint32_t count,
                            const void *infos, VkPipeline *ret_pipelines)
{
    const struct device *device = call->device;
    switch (call->kind) {
    case PIPELINE_COMPUTE:
        return device->next.CreateComputePipelines(device->handle, cache, count, infos,
                                                   call->allocator, ret_pipelines);
    case PIPELINE_GRAPHICS:
        return device->next.CreateGraphicsPipelines(device->handle, cache, count, infos,
                                                    call->allocator, ret_pipelines);
    default:
        return device->next.CreateRayTracingPipelinesKHR(
            device->handle, call->operation, cache, count, infos, call->allocator, ret_pipelines);
    }
}

VkResult pipeline_pass_on(const struct pipeline_call *call, uint32_t count, const void *infos,
                          VkPipeline *ret_pipelines)
{
    own_cache_enter(call->own);
    VkResult r = call_driver(call, call->cache, count, infos, ret_pipelines);
    own_cache_leave(call->own);
    return r;
}

/* Creates the pipeline if the driver can do so from the program's own cache, without a compile. */
static bool create_from_own_cache(struct creation *creation, union pipeline_info info,
                                  VkPipeline *ret_pipeline)
{
    const struct pipeline_call *call = creation->call;
    uint64_t flags =
        creation->key->flags | (call->device->features.can_probe ? FAIL_ON_COMPILE : 0);
    return own_cache_may_have(call->own, creation->key) &&
           pipeline_set_flags(&info, flags, &creation->build.arena) &&
           pipeline_pass_on(call, 1, &info, ret_pipeline) == VK_SUCCESS;
}

/* Gets the entry or its lease, and makes a cache of what there is. */
static const char *find(struct creation *creation)
{
    struct cached_build *build = &creation->build;
    struct device *device = creation->call->device;
    struct hasher hasher;
    const char *reason = cached_start_key(build, 0, &hasher);
    if (reason)
        return reason;

    hasher_update(&hasher, &device->identity, sizeof(device->identity));
    hasher_update(&hasher, &creation->key->digest, sizeof(creation->key->digest));
    struct digest key = hasher_finish(&hasher);
    reason = cached_load_value(build, &key, &vulkan_stored_schema, &creation->stored);
    if (reason)
        return reason;

    VkPipelineCacheCreateInfo info = { .sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                       .initialDataSize = creation->stored.data.size,
                                       .pInitialData = creation->stored.data.data };
    VkPipelineCache single;
    if (device->next.CreatePipelineCache(device->handle, &info,
                                         own_cache_allocator(creation->call->own), &single) < 0)
        return REASON_NO_MEMORY;
    creation->single = single;
    return NULL;
}

/* Creates the pipeline with the cache of its own. Sets *ret_is_hit if the driver says that it found
 * the pipeline there. The program is not told so, because it was not in the program's cache. */
static VkResult create_from_single(struct creation *creation, union pipeline_info info,
                                   VkPipeline *ret_pipeline, bool *ret_is_hit)
{
    const VkPipelineCreationFeedbackCreateInfo *feedback = chain_find(info.pNext, FEEDBACK);
    uint32_t count = creation->key->stage_count;
    VkPipelineCreationFeedbackCreateInfo added;
    VkPipelineCreationFeedback *answers =
        !feedback && creation->build.result && creation->call->device->features.has_feedback
            ? ARENA_NEW(&creation->build.arena, VkPipelineCreationFeedback, 1 + count)
            : NULL;
    if (answers) {
        added = (VkPipelineCreationFeedbackCreateInfo){ FEEDBACK, info.pNext, answers, count,
                                                        answers + 1 };
        info.pNext = feedback = &added;
    }

    VkResult r = call_driver(creation->call, creation->single, 1, &info, ret_pipeline);
    VkPipelineCreationFeedback *whole = feedback ? feedback->pPipelineCreationFeedback : NULL;
    if (r != VK_SUCCESS || !whole || !(whole->flags & VK_PIPELINE_CREATION_FEEDBACK_VALID_BIT))
        return r;

    *ret_is_hit = whole->flags & CACHE_HIT;
    whole->flags &= ~CACHE_HIT;
    for (uint32_t i = 0; i < feedback->pipelineStageCreationFeedbackCount; i++)
        feedback->pPipelineStageCreationFeedbacks[i].flags &= ~CACHE_HIT;
    return r;
}

static size_t single_size(const struct creation *creation)
{
    const struct device *device = creation->call->device;
    size_t size;
    VkResult r = device->next.GetPipelineCacheData(device->handle, creation->single, &size, NULL);
    return r == VK_SUCCESS ? size : 0;
}

static bool read_single(struct creation *creation, size_t size, struct span *ret_data)
{
    const struct device *device = creation->call->device;
    void *data = arena_alloc(&creation->build.arena, 1, size);
    if (!data || device->next.GetPipelineCacheData(device->handle, creation->single, &size, data) !=
                     VK_SUCCESS)
        return false;
    *ret_data = span_of(data, size);
    return true;
}

/* After a miss. @empty_size is that of the cache before the compile. */
static const char *store(struct creation *creation, size_t empty_size)
{
    struct cached_build *build = &creation->build;
    size_t size = single_size(creation);
    bool has_code = size > empty_size;
    if (has_code || (creation->key->stage_count > 0 &&
                     !(creation->key->flags & VK_PIPELINE_CREATE_LIBRARY_BIT_KHR)))
        device_note_result(creation->call->device, creation->call->kind, has_code);
    if (!has_code)
        return REASON_NO_CODE;

    struct stored stored = { 0 };
    if (!read_single(creation, size, &stored.data) ||
        compiler_conditions(build->compiler, &build->source, &build->arena, &build->conditions) < 0)
        return REASON_NO_MEMORY;
    return cached_store(build, &vulkan_stored_schema, &stored);
}

/* After a hit. Not every driver gives feedback, so a cache that has not grown means a hit too. */
static void settle_hit(struct creation *creation, bool is_confirmed)
{
    struct cached_build *build = &creation->build;
    size_t size = is_confirmed ? 0 : single_size(creation);
    device_note_result(creation->call->device, creation->call->kind, true);
    if (size <= creation->stored.data.size) {
        cached_report_hit(build);
        return;
    }

    struct stored grown = { .additions = creation->stored.additions + 1 };
    const char *reason = NULL;
    if (grown.additions <= MAX_ADDITIONS && read_single(creation, size, &grown.data))
        reason = cached_replace(build, &vulkan_stored_schema, &grown);
    cached_report_built(build, reason ?: INCOMPLETE);
}

VkResult pipeline_create(const struct pipeline_call *call, const union pipeline_info *info,
                         const struct key *key, VkPipeline *ret_pipeline)
{
    static const char *const kind_names[] = { "compute", "graphics", "ray tracing" };
    char name[80];
    snprintf(name, sizeof(name), "%.60s: %s", program_invocation_short_name,
             kind_names[call->kind]);
    CLEANUP(creation_free)
    struct creation creation = {
        .call = call,
        .key = key,
        .build = { .traits = &vulkan_traits,
                   .compiler = call->device->compiler,
                   .name = name,
                   .is_urgent = key->flags & FAIL_ON_COMPILE },
    };
    struct cached_build *build = &creation.build;

    /* Telling the daemon would take about as long as creating the pipeline did. */
    if (create_from_own_cache(&creation, *info, ret_pipeline)) {
        event_add(EVENT_PASSED, "%s", "the program's own cache has the pipeline");
        return VK_SUCCESS;
    }

    const char *reason = find(&creation);
    if (!reason) {
        size_t empty_size = build->lease ? single_size(&creation) : 0;
        bool is_confirmed = false;
        VkResult r = create_from_single(&creation, *info, ret_pipeline, &is_confirmed);
        if (r == VK_SUCCESS) {
            if (build->lease)
                cached_report_built(build, store(&creation, empty_size));
            else
                settle_hit(&creation, is_confirmed);
            return r;
        }
        reason = r == VK_PIPELINE_COMPILE_REQUIRED ? INCOMPLETE : REASON_FAILED;
    }

    /* Whatever went wrong, the program gets the driver's answer to its own call. */
    cached_release(build);
    cached_report_built(build, reason);
    return pipeline_pass_on(call, 1, info, ret_pipeline);
}
