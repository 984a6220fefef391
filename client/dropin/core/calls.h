/* What the preloaded module hands to an adapter.
 *
 * The functions that it redirects take and return only integers and pointers, so one signature
 * carries them all. That needs no vendor's header, and covers versions that are newer than jitc. */
#pragma once

#include "proto/base/base.h"

#define EXPORT __attribute__((visibility("default")))

/* A list of strings that ends in NULL, for the tables that describe compilers. */
#define LIST(...) ((const char *const[]){ __VA_ARGS__, NULL })

#define MAX_CALL_ARGS 9

/* The functions of an OpenCL loader that the layer takes over or calls. */
/* clang-format off */
#define OPENCL_CALLS(X)                                                                            \
    X(clBuildProgram) X(clCloneKernel) X(clCompileProgram) X(clCreateKernel)                       \
    X(clCreateKernelsInProgram) X(clCreateProgramWithBinary) X(clCreateProgramWithSource)          \
    X(clEnqueueNDRangeKernel) X(clGetContextInfo) X(clGetDeviceInfo) X(clGetKernelArgInfo)         \
    X(clGetKernelInfo) X(clGetPlatformInfo) X(clGetProgramBuildInfo) X(clGetProgramInfo)           \
    X(clLinkProgram) X(clReleaseKernel) X(clReleaseProgram) X(clRetainKernel) X(clRetainProgram)   \
    X(clGetExtensionFunctionAddress) X(clGetExtensionFunctionAddressForPlatform)
/* clang-format on */

typedef uintptr_t any_function(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
                               uintptr_t, uintptr_t, uintptr_t);

/* The symbol __nvJitLinkCreate_13_0 has the name "nvJitLinkCreate" and the version "_13_0". */
struct redirected_call {
    const char *symbol;
    char name[64];
    const char *version; /* empty if the symbol has none */
    any_function *real;
};

/* One copy of a library; a process may have loaded several versions. */
struct redirected_library {
    struct redirected_call *calls;
    size_t call_count;
    void *_Atomic state; /* the adapter's, and NULL at first; it is dropped at an unload */
};

/* An adapter exports a function of this type, which gets each of the calls. */
typedef uintptr_t adapter_function(struct redirected_library *library,
                                   const struct redirected_call *call,
                                   const uintptr_t args[MAX_CALL_ARGS]);

static inline uintptr_t call_with(any_function *function, const uintptr_t args[MAX_CALL_ARGS])
{
    return function(args[0], args[1], args[2], args[3], args[4], args[5], args[6], args[7],
                    args[8]);
}
