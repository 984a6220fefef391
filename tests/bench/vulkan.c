/* Creates a compute pipeline from each SPIR-V file, as llama.cpp does at its start. Prints the
 * microseconds of wall time and of CPU that the modules and the pipelines took.
 *
 * Usage: vulkan FILE... */
#include "proto/base/buffer.h"
#include "tests/vulkan/gpu.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>

#define BUFFER_COUNT 16

static VkPipeline create(const struct buffer *code)
{
    VkShaderModuleCreateInfo module = { TYPE(SHADER_MODULE_CREATE_INFO), .codeSize = code->size,
                                        (const uint32_t *)code->data };
    VkComputePipelineCreateInfo info = {
        TYPE(COMPUTE_PIPELINE_CREATE_INFO),
        .stage = { TYPE(PIPELINE_SHADER_STAGE_CREATE_INFO), .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                   .pName = "main" },
        .layout = gpu.layout,
    };
    VkPipeline pipeline;
    CHECK(vkCreateShaderModule(gpu.device, &module, NULL, &info.stage.module));
    CHECK(vkCreateComputePipelines(gpu.device, NULL, 1, &info, NULL, &pipeline));
    vkDestroyShaderModule(gpu.device, info.stage.module, NULL);
    return pipeline;
}

int main(int argc, char **argv)
{
    struct shader {
        struct buffer code;
        VkPipeline pipeline;
    };
    CLEANUP(freep) struct shader *shaders = calloc((size_t)argc, sizeof(*shaders));
    for (int i = 1; i < argc; i++)
        if (!shaders || buffer_read_file(&shaders[i].code, argv[i], 64 * MIB) < 0)
            errx(EXIT_FAILURE, "cannot read %s", argv[i]);

    gpu_open(NEED_ALL_FEATURES, BUFFER_COUNT);
    uint64_t started_us = now_us(), cpu_us = clock_us(CLOCK_PROCESS_CPUTIME_ID);
    for (int i = 1; i < argc; i++)
        shaders[i].pipeline = create(&shaders[i].code);
    printf("%" PRIu64 " %" PRIu64 "\n", now_us() - started_us,
           clock_us(CLOCK_PROCESS_CPUTIME_ID) - cpu_us);

    for (int i = 1; i < argc; i++) {
        vkDestroyPipeline(gpu.device, shaders[i].pipeline, NULL);
        buffer_free(&shaders[i].code);
    }
    gpu_close();
    return 0;
}
