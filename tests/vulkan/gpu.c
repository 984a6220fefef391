#include "tests/vulkan/gpu.h"

#include <err.h>
#include <sys/mman.h>
#include <sys/param.h>

#define MAX_DEVICES 16
#define MAX_BUFFERS 16

struct gpu gpu;

VkResult gpu_check(VkResult result, const char *call)
{
    if (result == VK_ERROR_EXTENSION_NOT_PRESENT || result == VK_ERROR_FEATURE_NOT_PRESENT)
        errx(EXIT_UNSUPPORTED, "the driver lacks an extension or a feature");
    if (result < 0)
        errx(EXIT_FAILURE, "%s failed with %d", call, result);
    return result;
}

static void find_device(void)
{
    VkPhysicalDevice devices[MAX_DEVICES];
    uint32_t count = MAX_DEVICES;
    CHECK(vkEnumeratePhysicalDevices(gpu.instance, &count, devices));
    if (count == 0)
        errx(EXIT_FAILURE, "Vulkan finds no device");
    for (uint32_t i = 0; i < count; i++) {
        VkPhysicalDeviceProperties properties;
        vkGetPhysicalDeviceProperties(gpu.physical = devices[i], &properties);
        if (properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU)
            break;
    }
}

/* The structs of a device's chain. They are made read-only, as a program's constants would be. */
struct features {
    VkBaseInStructure unknown;
    VkPhysicalDeviceFeatures2 core;
    VkPhysicalDeviceVulkan11Features v11;
    VkPhysicalDeviceVulkan12Features v12;
    VkPhysicalDeviceVulkan13Features v13;
    VkPhysicalDeviceGraphicsPipelineLibraryFeaturesEXT libraries;
    VkPhysicalDeviceRayTracingPipelineFeaturesKHR rays;
    VkPhysicalDeviceVertexAttributeDivisorFeaturesEXT divisors;

    const char *extensions[8];
    uint32_t extension_count;
};

static void add_extension(struct features *all, const char *name, void *features)
{
    all->extensions[all->extension_count++] = name;
    if (features) {
        ((VkBaseOutStructure *)features)->pNext = all->v13.pNext;
        all->v13.pNext = features;
    }
}

static void choose_features(struct features *all, unsigned needs)
{
    *all = (struct features){
        .unknown = { STRUCTURE_TYPE_UNKNOWN, (const void *)&all->core },
        .core = { TYPE(PHYSICAL_DEVICE_FEATURES_2), &all->v11 },
        .v11 = { TYPE(PHYSICAL_DEVICE_VULKAN_1_1_FEATURES), &all->v12 },
        .v12 = { TYPE(PHYSICAL_DEVICE_VULKAN_1_2_FEATURES), &all->v13,
                 .bufferDeviceAddress = !!(needs & NEED_RAY_TRACING) },
        .v13 = { TYPE(PHYSICAL_DEVICE_VULKAN_1_3_FEATURES), .dynamicRendering = true },
        .libraries = { TYPE(PHYSICAL_DEVICE_GRAPHICS_PIPELINE_LIBRARY_FEATURES_EXT), NULL, true },
        .rays = { TYPE(PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_FEATURES_KHR),
                  .rayTracingPipeline = true },
        .divisors = { TYPE(PHYSICAL_DEVICE_VERTEX_ATTRIBUTE_DIVISOR_FEATURES_EXT),
                      .vertexAttributeInstanceRateDivisor = true },
    };
    if (needs & NEED_ALL_FEATURES) {
        vkGetPhysicalDeviceFeatures2(gpu.physical, &all->core);
        all->core.features.robustBufferAccess = all->v13.robustImageAccess = false;
    }
    if (needs & (NEED_LIBRARIES | NEED_RAY_TRACING))
        add_extension(all, VK_KHR_PIPELINE_LIBRARY_EXTENSION_NAME, NULL);
    if (needs & NEED_LIBRARIES)
        add_extension(all, VK_EXT_GRAPHICS_PIPELINE_LIBRARY_EXTENSION_NAME, &all->libraries);
    if (needs & NEED_DIVISORS)
        add_extension(all, VK_EXT_VERTEX_ATTRIBUTE_DIVISOR_EXTENSION_NAME, &all->divisors);
    if (needs & NEED_RAY_TRACING) {
        add_extension(all, VK_KHR_DEFERRED_HOST_OPERATIONS_EXTENSION_NAME, NULL);
        add_extension(all, VK_KHR_ACCELERATION_STRUCTURE_EXTENSION_NAME, NULL);
        add_extension(all, VK_KHR_RAY_TRACING_PIPELINE_EXTENSION_NAME, &all->rays);
    }
}

static void create_device(unsigned needs)
{
    struct features *all =
        mmap(NULL, sizeof(*all), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (all == MAP_FAILED)
        err(EXIT_FAILURE, "mmap");
    choose_features(all, needs);
    mprotect(all, sizeof(*all), PROT_READ);

    VkDeviceQueueCreateInfo queue = { TYPE(DEVICE_QUEUE_CREATE_INFO), .queueCount = 1,
                                      .pQueuePriorities = &(float){ 1 } };
    VkDeviceCreateInfo info = { TYPE(DEVICE_CREATE_INFO), .queueCreateInfoCount = 1, &queue,
                                .enabledExtensionCount = all->extension_count, all->extensions };
    if (!(needs & NEED_VERSION_1_0))
        info.pNext = needs & NEED_UNKNOWN_STRUCT ? (void *)&all->unknown : &all->core;
    CHECK(vkCreateDevice(gpu.physical, &info, NULL, &gpu.device));
    munmap(all, sizeof(*all));
}

static void create_layout(uint32_t buffer_count)
{
    VkDescriptorSetLayoutBinding bindings[MAX_BUFFERS];
    for (uint32_t i = 0; i < MAX_BUFFERS; i++)
        bindings[i] = (VkDescriptorSetLayoutBinding){ i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
                                                      VK_SHADER_STAGE_ALL, NULL };
    VkDescriptorSetLayoutCreateInfo set = { TYPE(DESCRIPTOR_SET_LAYOUT_CREATE_INFO),
                                            .bindingCount = MIN(buffer_count, MAX_BUFFERS),
                                            bindings };
    CHECK(vkCreateDescriptorSetLayout(gpu.device, &set, NULL, &gpu.set_layout));

    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(gpu.physical, &properties);
    VkPushConstantRange constants = { VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                      MIN(256, properties.limits.maxPushConstantsSize) };
    VkPipelineLayoutCreateInfo layout = { TYPE(PIPELINE_LAYOUT_CREATE_INFO), .setLayoutCount = 1,
                                          &gpu.set_layout, 1, &constants };
    CHECK(vkCreatePipelineLayout(gpu.device, &layout, NULL, &gpu.layout));
}

void gpu_open(unsigned needs, uint32_t buffer_count)
{
    VkApplicationInfo application = { TYPE(APPLICATION_INFO), .apiVersion = VK_API_VERSION_1_3 };
    VkInstanceCreateInfo info = { TYPE(INSTANCE_CREATE_INFO),
                                  .pApplicationInfo =
                                      needs & NEED_VERSION_1_0 ? NULL : &application };
    CHECK(vkCreateInstance(&info, NULL, &gpu.instance));
    find_device();
    create_device(needs);
    create_layout(buffer_count);
}

void gpu_close(void)
{
    vkDestroyPipelineLayout(gpu.device, gpu.layout, NULL);
    vkDestroyDescriptorSetLayout(gpu.device, gpu.set_layout, NULL);
    vkDestroyDevice(gpu.device, NULL);
    vkDestroyInstance(gpu.instance, NULL);
}
