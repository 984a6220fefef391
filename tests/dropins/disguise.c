/* An OpenCL layer that sits below jitc's and makes PoCL act like other drivers. DISGUISE says how:
 *
 * - "rocm": it has ROCm's names, and writes any binary that it is given to ./given.bin.
 * - "rocm-5": it has those names and takes binaries. As in ROCm 5.6 to 6.0, OpenCL C 1.x has
 *   uniform work-groups only if it is built from source or with an option. A launch prints the
 *   global size that the kernel would see. DISGUISE_VERSION replaces the driver's version.
 * - "thread": it builds on a thread of its own, where its file lookups are not seen.
 * - "picky": it refuses every binary.
 * - "lenient": it reports success for a build of a program that has kernels.
 *
 * With DISGUISE_SPOILS set, it also gives binaries that it will not take back. */
#define CL_TARGET_OPENCL_VERSION 300
#include "proto/base/base.h"

#include <CL/cl_layer.h>
#include <pthread.h>
#include <stdio.h>

#define EXPORT __attribute__((visibility("default")))

static const cl_icd_dispatch *next_layer;
static cl_program last_binary;
static bool is_uniform, code_assumes_uniform; /* of the last build */

static bool is(const char *disguise)
{
    return string_equal(getenv("DISGUISE") ?: "", disguise);
}

static bool is_rocm(void)
{
    return is("rocm") || is("rocm-5");
}

static cl_int say(const char *text, size_t capacity, void *value, size_t *ret_size)
{
    if (value)
        snprintf(value, capacity, "%s", text);
    if (ret_size)
        *ret_size = strlen(text) + 1;
    return CL_SUCCESS;
}

static cl_int platform_info(cl_platform_id platform, cl_platform_info query, size_t capacity,
                            void *value, size_t *ret_size)
{
    if (is_rocm() && query == CL_PLATFORM_NAME)
        return say("AMD Accelerated Parallel Processing", capacity, value, ret_size);
    return next_layer->clGetPlatformInfo(platform, query, capacity, value, ret_size);
}

static cl_int device_info(cl_device_id device, cl_device_info query, size_t capacity, void *value,
                          size_t *ret_size)
{
    if (is_rocm() && query == CL_DEVICE_NAME)
        return say("gfx90a:sramecc+:xnack-", capacity, value, ret_size);
    if (is_rocm() && query == CL_DRIVER_VERSION)
        return say(getenv("DISGUISE_VERSION") ?: "3590.0 (HSA1.1,LC)", capacity, value, ret_size);
    return next_layer->clGetDeviceInfo(device, query, capacity, value, ret_size);
}

static cl_program from_binary(cl_context context, cl_uint count, const cl_device_id *devices,
                              const size_t *sizes, const unsigned char **binaries,
                              cl_int *ret_statuses, cl_int *ret_status)
{
    if (!is("rocm") && !is("picky"))
        return last_binary = next_layer->clCreateProgramWithBinary(
                   context, count, devices, sizes, binaries, ret_statuses, ret_status);

    FILE *file = fopen("given.bin", "w");
    if (!file || fwrite(binaries[0], sizes[0], 1, file) != 1 || fclose(file) != 0)
        abort();
    return NULL;
}

static cl_int program_info(cl_program program, cl_program_info query, size_t capacity, void *value,
                           size_t *ret_size)
{
    cl_int status = next_layer->clGetProgramInfo(program, query, capacity, value, ret_size);
    if (status == CL_SUCCESS && query == CL_PROGRAM_BINARIES && value && getenv("DISGUISE_SPOILS"))
        **(char **)value = '?';
    return status;
}

struct build_call {
    cl_program program;
    const char *options;
    cl_int status;
};

static void *call_driver(void *context)
{
    struct build_call *call = context;
    call->status = next_layer->clBuildProgram(call->program, 0, NULL, call->options, NULL, NULL);
    return NULL;
}

static cl_int build(cl_program program, UNUSED cl_uint count, UNUSED const cl_device_id *devices,
                    const char *options, UNUSED void(CL_CALLBACK *callback)(cl_program, void *),
                    UNUSED void *data)
{
    struct build_call call = { program, options, CL_OUT_OF_RESOURCES };
    code_assumes_uniform = !strstr(options ?: "", "-cl-std=CL3");
    is_uniform = strstr(options ?: "", "-cl-uniform-work-group-size") ||
                 (code_assumes_uniform && program != last_binary);
    pthread_t thread;
    if (!is("thread"))
        call_driver(&call);
    else if (pthread_create(&thread, NULL, call_driver, &call) == 0)
        pthread_join(thread, NULL);
    return is("lenient") && call.status == CL_INVALID_OPERATION ? CL_SUCCESS : call.status;
}

/* Without uniform groups, ROCm makes groups of 256. Code that assumes them counts the whole ones.
 */
static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                     const size_t *offset, const size_t *global_size, const size_t *local_size,
                     cl_uint wait_count, const cl_event *wait_list, cl_event *ret_event)
{
    size_t seen = code_assumes_uniform && !is_uniform && !local_size ? *global_size / 256 * 256
                                                                     : *global_size;
    if (is("rocm-5"))
        printf("global size %zu, uniform %d\n", seen, is_uniform);
    return next_layer->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global_size,
                                              local_size, wait_count, wait_list, ret_event);
}

EXPORT cl_int clGetLayerInfo(UNUSED cl_layer_info param_name, UNUSED size_t param_value_size,
                             void *param_value, UNUSED size_t *param_value_size_ret)
{
    *(cl_layer_api_version *)param_value = CL_LAYER_API_VERSION_100;
    return CL_SUCCESS;
}

EXPORT cl_int clInitLayer(UNUSED cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                          cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret)
{
    static const cl_icd_dispatch dispatch = {
        .clGetPlatformInfo = platform_info,
        .clGetDeviceInfo = device_info,
        .clCreateProgramWithBinary = from_binary,
        .clGetProgramInfo = program_info,
        .clBuildProgram = build,
        .clEnqueueNDRangeKernel = launch,
    };
    next_layer = target_dispatch;
    *num_entries_ret = sizeof(dispatch) / sizeof(void *);
    *layer_dispatch_ret = &dispatch;
    return CL_SUCCESS;
}
