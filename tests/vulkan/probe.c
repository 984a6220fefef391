/* Creates pipelines in the ways that Vulkan allows, and prints what a program can see of that.
 *
 * Usage: vulkan-probe SCENARIO [NUMBER] */
#include "tests/vulkan/recipes.h"
#include "tests/vulkan/results.h"

#include <err.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/param.h>

#define NO_COMPILE VK_PIPELINE_CREATE_FAIL_ON_PIPELINE_COMPILE_REQUIRED_BIT
#define CACHE_HIT VK_PIPELINE_CREATION_FEEDBACK_APPLICATION_PIPELINE_CACHE_HIT_BIT
#define CACHE_FILE "pipeline-cache"
#define DANGLING ((const void *)8)

static uint32_t number = 1;

static void show(const char *what, VkResult result, VkPipeline *pipelines, size_t count)
{
    printf("%s: %s,", what, result == VK_SUCCESS ? "success" : "compile required");
    for (size_t i = 0; i < count; i++) {
        printf(pipelines[i] ? " made" : " none");
        vkDestroyPipeline(gpu.device, pipelines[i], NULL);
    }
    printf("\n");
}

static void create(const char *what, const struct recipe *recipe, VkPipelineCache cache)
{
    VkPipeline pipeline;
    show(what, recipe_create(recipe, cache, NULL, &pipeline), &pipeline, 1);
}

static void create_compute(const char *what, uint32_t factor, VkPipelineCreateFlags flags,
                           VkPipelineCache cache)
{
    struct recipe recipe;
    recipe_compute(&recipe, factor);
    recipe.compute.flags = flags;
    create(what, &recipe, cache);
}

static void compute(void)
{
    for (uint32_t i = 1; i <= number; i++)
        create_compute("compute", i, 0, NULL);
}

static VkRenderPass new_pass(VkFormat format, uint32_t color_count)
{
    VkAttachmentDescription attachment = { .format = format,
                                           VK_SAMPLE_COUNT_1_BIT,
                                           VK_ATTACHMENT_LOAD_OP_CLEAR,
                                           .finalLayout = VK_IMAGE_LAYOUT_GENERAL };
    VkSubpassDescription subpass = { .colorAttachmentCount = color_count,
                                     &(VkAttachmentReference){ 0, VK_IMAGE_LAYOUT_GENERAL } };
    VkRenderPassCreateInfo info = { TYPE(RENDER_PASS_CREATE_INFO), .attachmentCount = color_count,
                                    &attachment, 1, &subpass };
    VkRenderPass pass;
    CHECK(vkCreateRenderPass(gpu.device, &info, NULL, &pass));
    return pass;
}

static void create_in_pass(const char *what, struct recipe *recipe, VkRenderPass pass)
{
    recipe->graphics.pNext = NULL;
    recipe->graphics.renderPass = pass;
    create(what, recipe, NULL);
    vkDestroyRenderPass(gpu.device, pass, NULL);
}

/* The first five have the same shaders and other code. The last has the code of the one before. */
static void graphics(void)
{
    struct recipe recipe;
    recipe_graphics(&recipe, number);
    create("dynamic rendering", &recipe, NULL);
    recipe.attachment.colorWriteMask = 1;
    create("red only", &recipe, NULL);
    recipe.binding.inputRate = VK_VERTEX_INPUT_RATE_INSTANCE;
    create("instanced", &recipe, NULL);
    create_in_pass("floats", &recipe, new_pass(VK_FORMAT_R32G32B32A32_SFLOAT, 1));
    create_in_pass("halves", &recipe, new_pass(VK_FORMAT_R16G16B16A16_SFLOAT, 1));
    recipe.raster.depthBiasEnable = true;
    create_in_pass("depth bias", &recipe, new_pass(VK_FORMAT_R16G16B16A16_SFLOAT, 1));
}

static void ignored_pointers(void)
{
    struct recipe recipe;
    recipe_graphics(&recipe, 1);
    recipe.graphics.pTessellationState = DANGLING;
    recipe.graphics.pDepthStencilState = DANGLING;
    recipe.graphics.pColorBlendState = DANGLING;
    recipe.graphics.basePipelineIndex = 1000;
    create_in_pass("no attachments", &recipe, new_pass(PICTURE_FORMAT, 0));

    recipe.raster.rasterizerDiscardEnable = true;
    recipe.graphics.pViewportState = DANGLING;
    recipe.graphics.pMultisampleState = DANGLING;
    create_in_pass("discarding", &recipe, new_pass(PICTURE_FORMAT, 1));
}

static void version_1_0(void)
{
    struct recipe recipe;
    compute();
    recipe_graphics(&recipe, 1);
    create_in_pass("graphics", &recipe, new_pass(PICTURE_FORMAT, 1));
}

/* RADV compiles a divisor into the code, and the layer's key does not have it. */
static void divisors(void)
{
    for (uint32_t i = 0; i < number; i++) {
        struct recipe recipe;
        recipe_graphics(&recipe, 1);
        recipe.binding.inputRate = VK_VERTEX_INPUT_RATE_INSTANCE;
        recipe.input.pNext = &(VkPipelineVertexInputDivisorStateCreateInfoEXT){
            TYPE(PIPELINE_VERTEX_INPUT_DIVISOR_STATE_CREATE_INFO_EXT), NULL, 1,
            &(VkVertexInputBindingDivisorDescriptionEXT){ 0, 2 + i }
        };
        create("divisor", &recipe, NULL);
    }
}

/* The second of three pipelines derives from the first. */
static void create_batch(const char *what, VkPipelineCreateFlags first_flags)
{
    struct recipe recipes[3];
    VkComputePipelineCreateInfo infos[3];
    VkPipeline pipelines[3];
    for (uint32_t i = 0; i < 3; i++) {
        recipe_compute(&recipes[i], 1 + i);
        infos[i] = recipes[i].compute;
        pipelines[i] = (VkPipeline)1;
    }
    infos[0].flags = VK_PIPELINE_CREATE_ALLOW_DERIVATIVES_BIT | first_flags;
    infos[1].flags = VK_PIPELINE_CREATE_DERIVATIVE_BIT;
    show(what, CHECK(vkCreateComputePipelines(gpu.device, NULL, 3, infos, NULL, pipelines)),
         pipelines, 3);
}

static void batch(void)
{
    create_batch("batch", 0);
}

static void batch_without_compile(void)
{
    create_batch("early return", NO_COMPILE | VK_PIPELINE_CREATE_EARLY_RETURN_ON_FAILURE_BIT);
    create_batch("going on", NO_COMPILE);
}

static void inline_module(void)
{
    struct recipe recipe;
    VkShaderModuleCreateInfo code = recipe_code(SHADER_COMPUTE);
    recipe_compute(&recipe, 1);
    create("module", &recipe, NULL);
    recipe.compute.stage.module = NULL;
    recipe.compute.stage.pNext = &code;
    create("inline", &recipe, NULL);
}

static void libraries(void)
{
    struct recipe recipe;
    recipe_graphics(&recipe, number);
    VkPipeline linked[] = { recipe_link(&recipe, 0),
                            recipe_link(&recipe,
                                        VK_PIPELINE_CREATE_LINK_TIME_OPTIMIZATION_BIT_EXT) };
    show("linked", VK_SUCCESS, linked, 2);
}

static void ray_tracing(void)
{
    struct recipe recipe;
    recipe_ray_tracing(&recipe, number);
    create("ray tracing", &recipe, NULL);

    VkDeferredOperationKHR operation;
    VkPipeline pipeline;
    CHECK(GPU_CALL(vkCreateDeferredOperationKHR)(gpu.device, NULL, &operation));
    VkResult r = CHECK(GPU_CALL(vkCreateRayTracingPipelinesKHR)(
        gpu.device, operation, NULL, 1, &recipe.ray_tracing, NULL, &pipeline));
    while (r == VK_OPERATION_DEFERRED_KHR || r == VK_THREAD_IDLE_KHR)
        r = CHECK(GPU_CALL(vkDeferredOperationJoinKHR)(gpu.device, operation));
    show("deferred", CHECK(GPU_CALL(vkGetDeferredOperationResultKHR)(gpu.device, operation)),
         &pipeline, 1);
    GPU_CALL(vkDestroyDeferredOperationKHR)(gpu.device, operation, NULL);
}

static void unknown(void)
{
    struct recipe recipe;
    VkBaseInStructure item = { .sType = STRUCTURE_TYPE_UNKNOWN };
    recipe_compute(&recipe, 1);
    recipe.compute.pNext = &item;
    create("on the pipeline", &recipe, NULL);
    recipe_graphics(&recipe, 1);
    recipe.raster.pNext = &item;
    create("on its state", &recipe, NULL);
    create_compute("statistics", 1, VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR, NULL);
}

/* An allocator whose blocks have a header, so that a block which strays to or from free() crashes.
 */
#define BLOCK_HEADER 256
static _Atomic long block_count;

static void *allocate_block(UNUSED void *context, size_t size, UNUSED size_t alignment,
                            UNUSED VkSystemAllocationScope scope)
{
    block_count++;
    return (char *)memalign(BLOCK_HEADER, BLOCK_HEADER + size) + BLOCK_HEADER;
}

static void free_block(UNUSED void *context, void *block)
{
    block_count -= block != NULL;
    free(block ? (char *)block - BLOCK_HEADER : NULL);
}

static void *resize_block(void *context, void *old, size_t size, size_t alignment,
                          VkSystemAllocationScope scope)
{
    void *block = size ? allocate_block(context, size, alignment, scope) : NULL;
    if (block && old)
        memcpy(block, old,
               MIN(size, malloc_usable_size((char *)old - BLOCK_HEADER) - BLOCK_HEADER));
    free_block(context, old);
    return block;
}

static const VkAllocationCallbacks allocator = { .pfnAllocation = allocate_block,
                                                 resize_block,
                                                 free_block };

static VkPipelineCache new_cache(const void *data, size_t size)
{
    VkPipelineCache cache;
    VkPipelineCacheCreateInfo info = { TYPE(PIPELINE_CACHE_CREATE_INFO), .initialDataSize = size,
                                       data };
    CHECK(vkCreatePipelineCache(gpu.device, &info, &allocator, &cache));
    return cache;
}

static size_t cache_size(VkPipelineCache cache)
{
    size_t size;
    CHECK(vkGetPipelineCacheData(gpu.device, cache, &size, NULL));
    return size;
}

static void create_with_feedback(const char *what, uint32_t factor, VkPipelineCache cache)
{
    struct recipe recipe;
    recipe_compute(&recipe, factor);
    recipe.compute.pNext = &recipe.feedback_info;
    create(what, &recipe, cache);
    printf("%s\n", recipe.feedback.flags & CACHE_HIT ? "in the cache" : "not in the cache");
}

/* The first pipeline's flag has the layer pass the batch through. The second is created again. */
static void own_cache_after_batch(void)
{
    VkPipelineCache cache = new_cache(NULL, 0);
    struct recipe recipes[2];
    VkPipeline pipelines[2];
    recipe_compute(&recipes[0], 1);
    recipe_compute(&recipes[1], 2);
    VkComputePipelineCreateInfo infos[] = { recipes[0].compute, recipes[1].compute };
    infos[0].flags = VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR;
    show("batch", CHECK(vkCreateComputePipelines(gpu.device, cache, 2, infos, NULL, pipelines)),
         pipelines, 2);
    create_with_feedback("again", 2, cache);
    vkDestroyPipelineCache(gpu.device, cache, &allocator);
}

/* The driver's own cache has to have the pipeline, since the first call may not compile it. */
static void own_cache_without_compile(void)
{
    VkPipelineCache cache = new_cache(NULL, 0);
    create_compute("without a compile", 1, NO_COMPILE, cache);
    create_with_feedback("again", 1, cache);
    vkDestroyPipelineCache(gpu.device, cache, &allocator);
}

/* Keeps a cache in a file, as a game does, and creates each pipeline twice. */
static void own_cache(void)
{
    static char data[MIB];
    FILE *file = fopen(CACHE_FILE, "a+");
    if (!file)
        err(EXIT_FAILURE, CACHE_FILE);
    VkPipelineCache cache = new_cache(data, fread(data, 1, sizeof(data), file));
    for (uint32_t i = 0; i < 2 * number; i++) {
        struct recipe recipe;
        VkPipeline pipeline;
        recipe_compute(&recipe, 1 + i / 2);
        recipe.compute.pNext = &recipe.feedback_info;
        recipe_create(&recipe, cache, &allocator, &pipeline);
        long blocks = block_count;
        vkDestroyPipeline(gpu.device, pipeline, &allocator);
        printf("factor %u: %s, %s, %s\n", recipe.factor,
               recipe.feedback.flags & VK_PIPELINE_CREATION_FEEDBACK_VALID_BIT ? "valid"
                                                                               : "not valid",
               recipe.feedback.flags & CACHE_HIT ? "in the cache" : "not in the cache",
               block_count < blocks ? "our memory" : "other memory");
    }

    VkPipelineCache merged = new_cache(NULL, 0);
    size_t size = sizeof(data);
    CHECK(vkMergePipelineCaches(gpu.device, merged, 1, &cache));
    CHECK(vkGetPipelineCacheData(gpu.device, merged, &size, data));
    if (ftruncate(fileno(file), 0) < 0 || fwrite(data, 1, size, file) != size || fclose(file) != 0)
        err(EXIT_FAILURE, CACHE_FILE);
    vkDestroyPipelineCache(gpu.device, merged, &allocator);
    vkDestroyPipelineCache(gpu.device, cache, &allocator);
    printf("%ld blocks are left\n", block_count);
}

/* A thread that stops inside the driver, at its first allocation, until it is resumed. */
struct stalled {
    struct recipe recipe;
    VkPipelineCache cache;
    sem_t has_stopped, may_resume;
    bool is_resumed;
    pthread_t thread;
};

static void *stall(void *context, size_t size, size_t alignment, VkSystemAllocationScope scope)
{
    struct stalled *stalled = context;
    if (!stalled->is_resumed) {
        sem_post(&stalled->has_stopped);
        sem_wait(&stalled->may_resume);
        stalled->is_resumed = true;
    }
    return allocate_block(context, size, alignment, scope);
}

static void *create_stalling(void *context)
{
    struct stalled *stalled = context;
    VkAllocationCallbacks stalling = { stalled, stall, resize_block, free_block, NULL, NULL };
    VkPipeline pipeline;
    recipe_create(&stalled->recipe, stalled->cache, &stalling, &pipeline);
    vkDestroyPipeline(gpu.device, pipeline, &stalling);
    return NULL;
}

/* One thread stalls with a lease, and one with the program's cache, since the layer passes its flag
 * through. The main thread has to get on all the same. */
static void threads(void)
{
    VkPipelineCache cache = new_cache(NULL, 0);
    size_t empty_size = cache_size(cache);
    struct stalled stalled[2] = { { .cache = cache }, { .cache = cache } };
    for (uint32_t i = 0; i < 2; i++) {
        recipe_compute(&stalled[i].recipe, 1 + i);
        stalled[i].recipe.compute.flags = i ? VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR : 0;
        sem_init(&stalled[i].has_stopped, false, 0);
        sem_init(&stalled[i].may_resume, false, 0);
        pthread_create(&stalled[i].thread, NULL, create_stalling, &stalled[i]);
        sem_wait(&stalled[i].has_stopped);
    }
    create_compute("the stalled pipeline, without a compile", 1, NO_COMPILE, cache);
    create_compute("another", 3, 0, cache);
    create_compute("that again, without a compile", 3, NO_COMPILE, cache);
    cache_size(cache);
    for (uint32_t i = 0; i < 2; i++) {
        sem_post(&stalled[i].may_resume);
        pthread_join(stalled[i].thread, NULL);
    }
    for (uint32_t factor = 1; factor <= 3; factor += 2)
        create_with_feedback(cache_size(cache) > empty_size ? "from the cache" : "from nothing",
                             factor, cache);
    vkDestroyPipelineCache(gpu.device, cache, &allocator);
}

static const struct scenario {
    const char *name;
    void (*run)(void);
    unsigned needs;
    bool leaves_objects;
} scenarios[] = {
    { "compute", compute, .needs = 0 },
    { "compute-with-all-features", compute, .needs = NEED_ALL_FEATURES },
    { "graphics", graphics, .needs = 0 },
    { "ignored-pointers", ignored_pointers, .needs = 0 },
    { "version-1.0", version_1_0, .needs = NEED_VERSION_1_0 },
    { "divisors", divisors, .needs = NEED_DIVISORS },
    { "batch", batch, .needs = NEED_ALL_FEATURES },
    { "batch-without-compile", batch_without_compile, .needs = NEED_ALL_FEATURES },
    { "inline-module", inline_module, .needs = NEED_LIBRARIES },
    { "libraries", libraries, .needs = NEED_LIBRARIES },
    { "ray-tracing", ray_tracing, .needs = NEED_RAY_TRACING },
    { "unknown", unknown, .needs = 0 },
    { "own-cache", own_cache, .needs = 0 },
    { "own-cache-on-unknown-device", own_cache, .needs = NEED_UNKNOWN_STRUCT },
    { "own-cache-after-batch", own_cache_after_batch, .needs = 0 },
    { "own-cache-without-compile", own_cache_without_compile, .needs = NEED_ALL_FEATURES },
    { "threads", threads, .needs = NEED_ALL_FEATURES },
    { "dispatch", results_dispatch, 0, .leaves_objects = true },
    { "draw", results_draw, 0, .leaves_objects = true },
    { "draw-linked", results_draw_linked, NEED_LIBRARIES, .leaves_objects = true },
    { "trace", results_trace, NEED_RAY_TRACING, .leaves_objects = true },
};

int main(int argc, char **argv)
{
    if (argc > 2)
        number = (uint32_t)strtoul(argv[2], NULL, 10);
    for (size_t i = 0; argc > 1 && i < COUNT_OF(scenarios); i++) {
        if (!string_equal(scenarios[i].name, argv[1]))
            continue;
        gpu_open(scenarios[i].needs, 1);
        scenarios[i].run();
        recipes_end();
        if (!scenarios[i].leaves_objects)
            gpu_close();
        return 0;
    }
    errx(2, "usage: vulkan-probe SCENARIO [NUMBER]");
}
