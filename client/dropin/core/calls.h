/* What the audit module hands to a drop-in.
 *
 * The functions that it redirects take and return only integers and pointers, so one signature
 * carries them all. That needs no CUDA header, and covers versions of NVRTC newer than jitc. */
#pragma once

#include "proto/base/base.h"

#define MAX_CALLS 64
#define MAX_CALL_ARGS 9

/* The functions of an OpenCL loader that the layer takes over or calls. */
/* clang-format off */
#define OPENCL_CALLS(X)                                                                            \
    X(clBuildProgram) X(clCloneKernel) X(clCompileProgram) X(clCreateKernel)                       \
    X(clCreateKernelsInProgram) X(clCreateProgramWithBinary) X(clCreateProgramWithSource)          \
    X(clEnqueueNDRangeKernel) X(clGetContextInfo) X(clGetDeviceInfo) X(clGetKernelArgInfo)         \
    X(clGetKernelInfo) X(clGetPlatformInfo) X(clGetProgramBuildInfo) X(clGetProgramInfo)           \
    X(clLinkProgram) X(clReleaseKernel) X(clReleaseProgram) X(clRetainKernel) X(clRetainProgram)
/* clang-format on */

typedef uintptr_t any_function(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
                               uintptr_t, uintptr_t, uintptr_t);

struct redirected_call {
    const char *name;
    any_function *real;
};

/* One copy of a library; a process may have loaded several versions. */
struct redirected_library {
    struct redirected_call calls[MAX_CALLS];
    size_t call_count;
    void *_Atomic state; /* the drop-in's; NULL at first */
};

static inline uintptr_t call_with(any_function *function, const uintptr_t args[MAX_CALL_ARGS])
{
    return function(args[0], args[1], args[2], args[3], args[4], args[5], args[6], args[7],
                    args[8]);
}

/* What a drop-in exports, to get each of the calls. */
__attribute__((visibility("default"))) uintptr_t
jitc_redirected(struct redirected_library *library, const struct redirected_call *call,
                const uintptr_t args[MAX_CALL_ARGS]);
