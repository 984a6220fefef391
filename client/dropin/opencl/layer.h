/* The OpenCL layer.
 *
 * The application's handle is always the driver's own program, made from its source. On a hit that
 * program is left unbuilt, and a shadow is made from the stored binary. Kernels come from the
 * shadow, and what the driver would answer differently for a binary is answered as it was when the
 * source was built. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#include "proto/base/base.h"

#include <CL/cl_layer.h>

/* The next layer, or the loader. */
extern const cl_icd_dispatch *next_layer;

typedef void CL_CALLBACK build_callback(cl_program program, void *user_data);

enum call_kind { CALL_BUILD, CALL_COMPILE, CALL_LINK };

struct devices {
    const cl_device_id *ids;
    cl_uint count;
};

static inline bool devices_equal(struct devices a, struct devices b)
{
    return span_equal(span_of(a.ids, a.count * sizeof(*a.ids)),
                      span_of(b.ids, b.count * sizeof(*b.ids)));
}

/* Tells the summary that the calls through one of the loaders pass the layer by. */
void layer_report_second_loader(void);

/* The calls that the layer takes over. */
__typeof__(clBuildProgram) layer_build_program;
__typeof__(clCompileProgram) layer_compile_program;
__typeof__(clLinkProgram) layer_link_program;
__typeof__(clGetContextInfo) layer_get_context_info;
__typeof__(clCreateProgramWithSource) layer_create_program;
__typeof__(clRetainProgram) layer_retain_program;
__typeof__(clReleaseProgram) layer_release_program;
__typeof__(clGetProgramInfo) layer_get_program_info;
__typeof__(clGetProgramBuildInfo) layer_get_build_info;
__typeof__(clCreateKernel) layer_create_kernel;
__typeof__(clCreateKernelsInProgram) layer_create_kernels;
__typeof__(clCloneKernel) layer_clone_kernel;
__typeof__(clRetainKernel) layer_retain_kernel;
__typeof__(clReleaseKernel) layer_release_kernel;
__typeof__(clGetKernelInfo) layer_get_kernel_info;
__typeof__(clGetKernelArgInfo) layer_get_arg_info;
void *layer_get_extension(const char *name);
__typeof__(clGetExtensionFunctionAddressForPlatform) layer_get_platform_extension;
