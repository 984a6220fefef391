#include "tests/shaders/work.h"

#include "proto/base/buffer.h"

#include <err.h>
#include <sys/param.h>
#include <vulkan/vulkan.h>

#define MAX_RESULTS 4

struct arena work_arena;

static const struct format formats[] = {
    { "r8", VK_FORMAT_R8_UNORM, 1, 1, JITC_CHANNEL_UNORM, 0 },
    { "rgba8", VK_FORMAT_R8G8B8A8_UNORM, 4, 1, JITC_CHANNEL_UNORM, 0 },
    { "bgra8", VK_FORMAT_B8G8R8A8_UNORM, 4, 1, JITC_CHANNEL_UNORM, 1 },
    { "srgb8", VK_FORMAT_R8G8B8A8_SRGB, 4, 1, JITC_CHANNEL_SRGB, 0 },
    { "rgba8_snorm", VK_FORMAT_R8G8B8A8_SNORM, 4, 1, JITC_CHANNEL_SNORM, 0 },
    { "rgba8i", VK_FORMAT_R8G8B8A8_SINT, 4, 1, JITC_CHANNEL_SINT, 0 },
    { "rgba8ui", VK_FORMAT_R8G8B8A8_UINT, 4, 1, JITC_CHANNEL_UINT, 0 },
    { "rg16", VK_FORMAT_R16G16_UNORM, 2, 2, JITC_CHANNEL_UNORM, 0 },
    { "rg16i", VK_FORMAT_R16G16_SINT, 2, 2, JITC_CHANNEL_SINT, 0 },
    { "rgba16f", VK_FORMAT_R16G16B16A16_SFLOAT, 4, 2, JITC_CHANNEL_FLOAT, 0 },
    { "r32f", VK_FORMAT_R32_SFLOAT, 1, 4, JITC_CHANNEL_FLOAT, 0 },
    { "r32i", VK_FORMAT_R32_SINT, 1, 4, JITC_CHANNEL_SINT, 0 },
    { "r32ui", VK_FORMAT_R32_UINT, 1, 4, JITC_CHANNEL_UINT, 0 },
    { "rgba32f", VK_FORMAT_R32G32B32A32_SFLOAT, 4, 4, JITC_CHANNEL_FLOAT, 0 },
    { "d32f", VK_FORMAT_D32_SFLOAT, 1, 4, JITC_CHANNEL_FLOAT, 0 },
};

const struct format *work_format(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (string_equal(formats[i].name, name))
            return &formats[i];
    errx(2, "there is no format %s", name);
}

static enum jitc_language language_of(const char *path)
{
    const char *extension = strrchr(path, '.') ?: "";
    return string_equal(extension, ".spv")    ? JITC_LANGUAGE_SPIRV
           : string_equal(extension, ".hlsl") ? JITC_LANGUAGE_HLSL
                                              : JITC_LANGUAGE_GLSL;
}

const jitc_result *work_compile(const char *path, const char *target, const char *options,
                                const struct work *work)
{
    static jitc_result *results[MAX_RESULTS];
    static size_t count;
    CLEANUP(buffer_free) struct buffer source = { 0 };
    jitc_client *client = NULL;

    if (buffer_read_file(&source, path, GIB) < 0 || count == MAX_RESULTS)
        errx(EXIT_FAILURE, "%s cannot be read", path);
    if (jitc_open(NULL, &client) < 0)
        errx(EXIT_FAILURE, "%s", jitc_last_error());

    /* Vulkan is given its constants by Vulkan's own means. */
    bool is_native = !string_equal(target, "spirv");
    jitc_request request =
        JITC_REQUEST(.source = source.data, .source_size = source.size, .name = path,
                     .language = language_of(path), .target = target, .options = options,
                     .constants = work->constants,
                     .constant_count = is_native ? work->constant_count : 0);
    if (jitc_compile(client, &request, &results[count]) < 0)
        errx(EXIT_FAILURE, "%s",
             results[count] ? jitc_result_log(results[count]) : jitc_last_error());
    jitc_close(client);
    return results[count++];
}

size_t resource_level(const struct resource *resource, uint32_t level, uint32_t ret_size[3])
{
    const jitc_image *image = &resource->descriptor.image;

    ret_size[0] = MAX(image->width >> level, 1);
    ret_size[1] = MAX(image->height >> level, 1);
    ret_size[2] = resource_type_has(resource, "3D") ? MAX(image->depth >> level, 1) : image->depth;
    return (size_t)ret_size[0] * ret_size[1] * ret_size[2] * image->channels * image->channel_size;
}

void resource_shape(struct resource *resource, const struct format *format, const uint32_t size[3],
                    uint32_t levels)
{
    uint64_t row = (uint64_t)size[0] * format->channels * format->channel_size;
    uint32_t level_size[3];

    resource->format = format;
    resource->descriptor.image = (jitc_image){ size[0],
                                               size[1],
                                               size[2],
                                               levels,
                                               row,
                                               row * size[1],
                                               format->channels,
                                               format->channel_size,
                                               format->channel_type,
                                               format->bgra };
    resource->descriptor.size = 0;
    for (uint32_t level = 0; level < levels; level++)
        resource->descriptor.size += resource_level(resource, level, level_size);
}
