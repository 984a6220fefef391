/* Compiles an OpenCL C kernel with jitc and runs it through CUDA's driver API. The program knows
 * the arguments only by name: where each goes, and how big it is, comes from the metadata.
 *
 *     cc launch-cuda.c $(pkg-config --cflags --libs jitc-client) -l:libcuda.so.1
 */
#include <err.h>
#include <jitc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* From <cuda.h>, so that the example needs NVIDIA's driver but not its toolkit. */
int cuInit(unsigned flags);
int cuDeviceGetAttribute(int *value, int attribute, int device);
int cuCtxCreate_v2(void **context, unsigned flags, int device);
int cuModuleLoadData(void **module, const void *image);
int cuModuleGetFunction(void **function, void *module, const char *name);
int cuMemAlloc_v2(uint64_t *address, size_t size);
int cuMemcpyHtoD_v2(uint64_t to, const void *from, size_t size);
int cuMemcpyDtoH_v2(void *to, uint64_t from, size_t size);
int cuLaunchKernel(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_size,
                   void *stream, void **parameters, void **extra);
#define CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR 75
#define CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR 76
#define CU_LAUNCH_PARAM_BUFFER_POINTER ((void *)1)
#define CU_LAUNCH_PARAM_BUFFER_SIZE ((void *)2)

#define CUDA(call)                                                                                 \
    do {                                                                                           \
        int status = (call);                                                                       \
        if (status != 0)                                                                           \
            errx(EXIT_FAILURE, "%s: CUDA error %d", #call, status);                                \
    } while (0)

enum { GROUPS = 4, GROUP_SIZE = 64 };

static const char source[] =
    "kernel void sum(char bias, global const float *in, local float *partial, global float *out)\n"
    "{\n"
    "    size_t i = get_local_id(0);\n"
    "    partial[i] = in[get_global_id(0)];\n"
    "    for (size_t step = get_local_size(0) / 2; step > 0; step /= 2) {\n"
    "        barrier(CLK_LOCAL_MEM_FENCE);\n"
    "        if (i < step)\n"
    "            partial[i] += partial[i + step];\n"
    "    }\n"
    "    if (i == 0)\n"
    "        out[get_group_id(0)] = partial[0] + bias;\n"
    "}\n";

struct arguments {
    const jitc_kernel *kernel;
    char *block;
    uint32_t shared_size;
};

static const jitc_arg *find_arg(const jitc_kernel *kernel, const char *name)
{
    for (size_t i = 0; i < kernel->arg_count; i++)
        if (strcmp(kernel->args[i]->name, name) == 0)
            return kernel->args[i];
    errx(EXIT_FAILURE, "%s has no argument %s", kernel->name, name);
}

static void set_value(struct arguments *arguments, const char *name, const void *value)
{
    const jitc_arg *arg = find_arg(arguments->kernel, name);
    memcpy(arguments->block + arg->offset, value, arg->size);
}

/* A `local` argument is an offset into the launch's dynamic shared memory. */
static void set_local(struct arguments *arguments, const char *name, uint32_t size)
{
    uint32_t alignment = find_arg(arguments->kernel, name)->pointee_alignment;
    uint32_t offset = (arguments->shared_size + alignment - 1) / alignment * alignment;
    set_value(arguments, name, &offset);
    arguments->shared_size = offset + size;
}

static jitc_result *compile_for_gpu(void)
{
    int major, minor;
    char target[32];
    CUDA(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0));
    CUDA(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0));
    snprintf(target, sizeof(target), "sm_%d%d", major, minor);

    jitc_client *client;
    jitc_result *result;
    jitc_request request =
        JITC_REQUEST(.source = source, .source_size = strlen(source), .target = target);
    if (jitc_open(NULL, &client) < 0 || jitc_compile(client, &request, &result) < 0)
        errx(EXIT_FAILURE, "%s", jitc_last_error());
    jitc_close(client);
    return result;
}

static void launch(const jitc_result *result, uint64_t in, uint64_t out)
{
    const jitc_kernel *kernel = jitc_result_kernel(result, "sum");
    size_t size = kernel->args_size;
    struct arguments arguments = { .kernel = kernel, .block = calloc(1, size) };
    if (!arguments.block)
        err(EXIT_FAILURE, "calloc");
    set_value(&arguments, "bias", &(char){ 1 });
    set_value(&arguments, "in", &in);
    set_value(&arguments, "out", &out);
    set_local(&arguments, "partial", GROUP_SIZE * sizeof(float));

    size_t cubin_size;
    void *module, *function;
    void *extra[] = { CU_LAUNCH_PARAM_BUFFER_POINTER, arguments.block, CU_LAUNCH_PARAM_BUFFER_SIZE,
                      &size, NULL };
    CUDA(cuModuleLoadData(&module, jitc_result_binary(result, &cubin_size)));
    CUDA(cuModuleGetFunction(&function, module, kernel->symbol));
    CUDA(cuLaunchKernel(function, GROUPS, 1, 1, GROUP_SIZE, 1, 1, arguments.shared_size, NULL, NULL,
                        extra));
    free(arguments.block);
}

int main(void)
{
    float numbers[GROUPS * GROUP_SIZE], sums[GROUPS];
    for (int i = 0; i < GROUPS * GROUP_SIZE; i++)
        numbers[i] = (float)i;

    void *context;
    uint64_t in, out;
    CUDA(cuInit(0));
    CUDA(cuCtxCreate_v2(&context, 0, 0));
    CUDA(cuMemAlloc_v2(&in, sizeof(numbers)));
    CUDA(cuMemAlloc_v2(&out, sizeof(sums)));
    CUDA(cuMemcpyHtoD_v2(in, numbers, sizeof(numbers)));

    jitc_result *result = compile_for_gpu();
    launch(result, in, out);
    jitc_result_free(result);

    CUDA(cuMemcpyDtoH_v2(sums, out, sizeof(sums)));
    for (int i = 0; i < GROUPS; i++)
        printf("%g%c", sums[i], i + 1 < GROUPS ? ' ' : '\n');
    return EXIT_SUCCESS;
}
