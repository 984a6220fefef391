/* What the ICD loader calls. */
#include "client/dropin/opencl/layer.h"

#include "client/dropin/core/calls.h"
#include "client/dropin/opencl/answers.h"
#include "client/lib/events.h"

#include <stdatomic.h>

/* The current Khronos loader uses these two, which Debian's headers do not have yet. */
cl_int clInitLayerWithProperties(cl_uint count, const cl_icd_dispatch *target, cl_uint *ret_count,
                                 const cl_icd_dispatch **ret_dispatch,
                                 const cl_properties *properties);
cl_int clDeinitLayer(void);

/* The loader fills in the rest from the target's table. */
static const cl_icd_dispatch dispatch = {
    .clBuildProgram = layer_build_program,
    .clCompileProgram = layer_compile_program,
    .clLinkProgram = layer_link_program,
    .clGetContextInfo = layer_get_context_info,
    .clCreateProgramWithSource = layer_create_program,
    .clRetainProgram = layer_retain_program,
    .clReleaseProgram = layer_release_program,
    .clGetProgramInfo = layer_get_program_info,
    .clGetProgramBuildInfo = layer_get_build_info,
    .clCreateKernel = layer_create_kernel,
    .clCreateKernelsInProgram = layer_create_kernels,
    .clCloneKernel = layer_clone_kernel,
    .clRetainKernel = layer_retain_kernel,
    .clReleaseKernel = layer_release_kernel,
    .clGetKernelInfo = layer_get_kernel_info,
    .clGetKernelArgInfo = layer_get_arg_info,
    .clGetExtensionFunctionAddress = layer_get_extension,
    .clGetExtensionFunctionAddressForPlatform = layer_get_platform_extension,
};

void layer_report_second_loader(void)
{
    static atomic_flag was_reported;
    if (!atomic_flag_test_and_set(&was_reported))
        event_add(EVENT_UNREACHED, "opencl: the process has a second ICD loader");
}

EXPORT cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                             size_t *param_value_size_ret)
{
    static const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    struct reply reply = { param_value_size, param_value, param_value_size_ret };
    switch (param_name) {
    case CL_LAYER_API_VERSION:
        return reply_with(reply, span_of(&version, sizeof(version)));
    case CL_LAYER_NAME:
        return reply_with(reply, span_of("jitc", sizeof("jitc")));
    default:
        return CL_INVALID_VALUE;
    }
}

EXPORT cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                          cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret)
{
    const cl_uint needed = offsetof(cl_icd_dispatch, clCloneKernel) / sizeof(void *) + 1;

    /* A process may hold two loaders, as some Python wheels bring their own. Objects from the
     * second would be sent through the first, so only one gets the layer. */
    if (!target_dispatch || !num_entries_ret || !layer_dispatch_ret || num_entries < needed)
        return CL_INVALID_VALUE;
    if (next_layer && next_layer != target_dispatch) {
        layer_report_second_loader();
        return CL_INVALID_VALUE;
    }

    next_layer = target_dispatch;
    *num_entries_ret = needed;
    *layer_dispatch_ret = &dispatch;
    return CL_SUCCESS;
}

EXPORT cl_int clInitLayerWithProperties(cl_uint count, const cl_icd_dispatch *target,
                                        cl_uint *ret_count, const cl_icd_dispatch **ret_dispatch,
                                        UNUSED const cl_properties *properties)
{
    return clInitLayer(count, target, ret_count, ret_dispatch);
}

EXPORT cl_int clDeinitLayer(void)
{
    return CL_SUCCESS;
}
