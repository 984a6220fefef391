/* What CUDA's driver and HIP's runtime have in common, which is their calls for memory, modules and
 * launches. Each library is loaded at run time, so that jitc builds without it. */
#pragma once

#include "client/launch/device.h"

#define GPU_ERROR_INVALID_VALUE 1

/* Each row has our name of a function, CUDA's, HIP's, and the parameters. */
#define GPU_FUNCTIONS(F)                                                                           \
    F(init, cuInit, hipInit, unsigned)                                                             \
    F(get_device, cuDeviceGet, hipDeviceGet, int *, int)                                           \
    F(get_name, cuDeviceGetName, hipDeviceGetName, char *, int, int)                               \
    F(synchronize, cuCtxSynchronize, hipDeviceSynchronize, void)                                   \
    F(allocate, cuMemAlloc_v2, hipMalloc, uint64_t *, size_t)                                      \
    F(release, cuMemFree_v2, hipFree, uint64_t)                                                    \
    F(fill, cuMemsetD8_v2, hipMemsetD8, uint64_t, unsigned char, size_t)                           \
    F(write, cuMemcpyHtoD_v2, hipMemcpyHtoD, uint64_t, const void *, size_t)                       \
    F(read, cuMemcpyDtoH_v2, hipMemcpyDtoH, void *, uint64_t, size_t)                              \
    F(load, cuModuleLoadData, hipModuleLoadData, void **, const void *)                            \
    F(unload, cuModuleUnload, hipModuleUnload, void *)                                             \
    F(get_function, cuModuleGetFunction, hipModuleGetFunction, void **, void *, const char *)      \
    F(launch, cuLaunchKernel, hipModuleLaunchKernel, void *, unsigned, unsigned, unsigned,         \
      unsigned, unsigned, unsigned, unsigned, void *, void **, void **)

/* Calls return a status, which is 0 for success. */
struct gpu_api {
    const char *name;
    uintptr_t end_of_launch_parameters;
    const char *(*describe)(int status);

    /* Makes @device the calling thread's, and then gives the thread back what it had. */
    int (*enter)(const jitc_device *device, int *ret_saved);
    void (*leave)(int saved);

    /* May be NULL. Readies the driver's @function for @dispatch. */
    int (*prepare)(void *function, const struct dispatch *dispatch);

#define GPU_MEMBER(ours, cuda, hip, ...) int (*ours)(__VA_ARGS__);
    GPU_FUNCTIONS(GPU_MEMBER)
};

/* For a function that has the library's handle in `library`, and clears `loaded` on a failure. */
#define GPU_RESOLVE(pointer, symbol)                                                               \
    loaded = loaded && ((pointer) = (__typeof__(pointer))dlsym(library, #symbol));

/* Returns 0, or @code with the driver's words for @status. */
int gpu_check(const jitc_device *device, int status, int code, const char *what);

/* Starts the driver, and gives its first device and that one's name. Returns the driver's status.
 */
int gpu_find_first(jitc_device *device, int *ret_number);

int gpu_allocate(jitc_buffer *buffer);
void gpu_release(jitc_buffer *buffer);
int gpu_write(const jitc_buffer *buffer, size_t offset, const void *from, size_t size);
int gpu_read(const jitc_buffer *buffer, size_t offset, void *to, size_t size);
int gpu_load(jitc_module *module, struct span binary);
void gpu_unload(jitc_module *module);
int gpu_run(const jitc_module *module, const struct dispatch *dispatch);

#define GPU_DRIVER_MEMBERS                                                                         \
    .allocate = gpu_allocate, .release = gpu_release, .write = gpu_write, .read = gpu_read,        \
    .load = gpu_load, .unload = gpu_unload
