/* Runs one program on NVIDIA's OpenCL driver twice, as that driver compiles it and as jitc does for
 * the target given, over several ranges. Fails unless the results are the same. */
#define CL_TARGET_OPENCL_VERSION 120
#include "client/include/jitc.h"
#include "proto/base/base.h"

#include <CL/cl.h>
#include <err.h>
#include <stdio.h>

#define SUMS 32

#define CL(call)                                                                                   \
    ({                                                                                             \
        cl_int status = CL_SUCCESS;                                                                \
        __auto_type value = (call);                                                                \
        if (status != CL_SUCCESS)                                                                  \
            errx(EXIT_FAILURE, "%s: OpenCL error %d", #call, status);                              \
        value;                                                                                     \
    })

static const char *source =
    "kernel void k(global uint *sums, constant uint *weights, local uint *a, char c, local uint4 "
    "*b)"
    "{"
    "    local uint own;"
    "    uint n = 0, id = get_global_id(0) + 3 * get_global_id(1) + 5 * get_global_id(2);"
    "    for (uint d = 0; d < 4; d++) {"
    "        uint values[] = { get_global_id(d), get_local_id(d), get_group_id(d),"
    "            get_global_size(d), get_local_size(d), get_num_groups(d), get_global_offset(d) };"
    "        for (uint i = 0; i < 7; i++)"
    "            atomic_add(&sums[n++], values[i] * (id + weights[i]));"
    "    }"
    "    a[get_local_id(0)] = own = get_group_id(1);"
    "    b[get_local_id(0)] = c;"
    "    barrier(CLK_LOCAL_MEM_FENCE);"
    "    atomic_add(&sums[n++], a[0] + b[0].w + own);"
    "    atomic_add(&sums[n++], get_work_dim());"
    "}"
    "kernel void say(void) { printf(\"printed %v2hld %s\\n\", (int2)(7, 8), \"ok\"); }";

/* The last two have more groups than one grid can, so the driver cuts them up. */
static const struct range {
    cl_uint dimensions;
    size_t offset[3], global[3], local[3];
} ranges[] = {
    { 1, { 0 }, { 256 }, { 64 } },
    { 1, { 9 }, { 256 }, { 64 } },
    { 2, { 5, 7 }, { 8, 1 }, { 4, 1 } },
    { 3, { 1, 2, 3 }, { 8, 6, 4 }, { 4, 3, 2 } },
    { 2, { 3, 11 }, { 2, 300000 }, { 2, 2 } },
    { 3, { 0, 0, 13 }, { 1, 2, 150000 }, { 1, 1, 2 } },
};

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static void open_device(void)
{
    cl_platform_id platforms[16];
    cl_uint count = 0;
    clGetPlatformIDs(COUNT_OF(platforms), platforms, &count);
    for (cl_uint i = 0; !device && i < count && i < COUNT_OF(platforms); i++) {
        char vendor[256] = "";
        clGetPlatformInfo(platforms[i], CL_PLATFORM_VENDOR, sizeof(vendor), vendor, NULL);
        if (strstr(vendor, "NVIDIA"))
            clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_GPU, 1, &device, NULL);
    }
    if (!device)
        errx(EXIT_FAILURE, "NVIDIA's OpenCL driver is not installed");
    context = CL(clCreateContext(NULL, 1, &device, NULL, NULL, &status));
    queue = CL(clCreateCommandQueue(context, device, 0, &status));
}

static cl_program from_jitc(const char *target)
{
    jitc_client *client;
    jitc_result *result;
    jitc_request request = JITC_REQUEST(.source = source, .source_size = strlen(source),
                                        .target = target, .flags = JITC_NVIDIA_OPENCL);
    if (jitc_open(NULL, &client) < 0 || jitc_compile(client, &request, &result) < 0)
        errx(EXIT_FAILURE, "%s", jitc_last_error());

    size_t size;
    const unsigned char *cubin = jitc_result_binary(result, &size);
    cl_program program =
        CL(clCreateProgramWithBinary(context, 1, &device, &size, &cubin, NULL, &status));
    jitc_result_free(result);
    jitc_close(client);
    return program;
}

static void run(cl_program program, const struct range *range, cl_uint sums[SUMS])
{
    cl_uint weights[] = { 1, 2, 3, 4, 5, 6, 7 };
    cl_mem buffers[] = {
        CL(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, SUMS * sizeof(*sums), sums, &status)),
        CL(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof(weights), weights, &status)),
    };
    cl_kernel kernel = CL(clCreateKernel(program, "k", &status));
    CL(status = clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffers[0]));
    CL(status = clSetKernelArg(kernel, 1, sizeof(cl_mem), &buffers[1]));
    CL(status = clSetKernelArg(kernel, 2, range->local[0] * sizeof(cl_uint), NULL));
    CL(status = clSetKernelArg(kernel, 3, 1, &(char){ 3 }));
    CL(status = clSetKernelArg(kernel, 4, range->local[0] * sizeof(cl_uint4), NULL));
    CL(status = clEnqueueNDRangeKernel(queue, kernel, range->dimensions, range->offset,
                                       range->global, range->local, 0, NULL, NULL));
    CL(status = clEnqueueReadBuffer(queue, buffers[0], CL_TRUE, 0, SUMS * sizeof(*sums), sums, 0,
                                    NULL, NULL));
    clReleaseKernel(kernel);
    clReleaseMemObject(buffers[0]);
    clReleaseMemObject(buffers[1]);
}

static int count_differences(const cl_program programs[2], const struct range *range)
{
    cl_uint sums[2][SUMS] = { 0 };
    run(programs[0], range, sums[0]);
    run(programs[1], range, sums[1]);

    int count = 0;
    for (size_t i = 0; i < SUMS; i++) {
        if (sums[0][i] != sums[1][i]) {
            warnx("range %td, sum %zu: %u from the driver's code, %u from jitc's", range - ranges,
                  i, sums[0][i], sums[1][i]);
            count++;
        }
    }
    return count;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(EXIT_FAILURE, "usage: nvidia-opencl TARGET");
    open_device();

    cl_program programs[] = { CL(clCreateProgramWithSource(context, 1, &source, NULL, &status)),
                              from_jitc(argv[1]) };
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        CL(status = clBuildProgram(programs[i], 1, &device, "", NULL, NULL));

    cl_kernel say = CL(clCreateKernel(programs[1], "say", &status));
    CL(status = clEnqueueTask(queue, say, 0, NULL, NULL));
    CL(status = clFinish(queue));

    int differences = 0;
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        differences += count_differences(programs, &ranges[i]);
    return differences ? EXIT_FAILURE : EXIT_SUCCESS;
}
