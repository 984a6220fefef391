/* libjitc-launch: runs the kernels of a jitc result on the CPU or on an NVIDIA or AMD GPU.
 *
 * Calls return 0 or a negated errno value, and jitc_launch_error() then says what went wrong. Any
 * thread may call, and launches may run side by side. A device outlives its modules and buffers.
 * Each _free and _close accepts NULL. */
#ifndef JITC_LAUNCH_H
#define JITC_LAUNCH_H

#include <stdio.h>

#include "jitc-printf.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct jitc_device jitc_device;
typedef struct jitc_buffer jitc_buffer;
typedef struct jitc_module jitc_module;

/* This thread's last failure, in words. It may have several lines and quote the kernel's source. */
JITC_API const char *jitc_launch_error(void);

enum jitc_device_kind {
    JITC_DEVICE_HOST,
    JITC_DEVICE_CUDA, /* the first that CUDA_VISIBLE_DEVICES leaves, through libcuda.so.1 */
    JITC_DEVICE_HIP   /* the first that HIP_VISIBLE_DEVICES leaves, through libamdhip64 */
};

/* Returns the kind of device that runs the code for @target, or -EINVAL. */
JITC_API int jitc_device_kind_of(const char *target);

/* Returns -ENODEV if there is no such device, or no driver for it. */
JITC_API int jitc_device_open(enum jitc_device_kind kind, jitc_device **ret_device);
JITC_API void jitc_device_close(jitc_device *device);
JITC_API const char *jitc_device_name(const jitc_device *device);
/* What to compile for: "host", "sm_90", "gfx90a:sramecc+:xnack-". */
JITC_API const char *jitc_device_target(const jitc_device *device);

/* Makes @size bytes of global memory that hold a copy of @contents, or zeros if that is NULL. */
JITC_API int jitc_buffer_new(jitc_device *device, const void *contents, size_t size,
                             jitc_buffer **ret_buffer);
JITC_API void jitc_buffer_free(jitc_buffer *buffer);
JITC_API int jitc_buffer_write(jitc_buffer *buffer, size_t offset, const void *from, size_t size);
JITC_API int jitc_buffer_read(const jitc_buffer *buffer, size_t offset, void *to, size_t size);
/* The pointer by which kernels know the buffer. */
JITC_API uint64_t jitc_buffer_address(const jitc_buffer *buffer);

/* @result must outlive the module. Returns -ENOEXEC if the device cannot load it. */
JITC_API int jitc_module_load(jitc_device *device, const jitc_result *result,
                              jitc_module **ret_module);
JITC_API void jitc_module_free(jitc_module *module);
/* The kernel with this name or symbol, or NULL. */
JITC_API const jitc_kernel *jitc_module_kernel(const jitc_module *module, const char *name);

/* A buffer; or a value of @size bytes at @data; or, with neither, @size bytes of local memory. All
 * zeros is a null pointer. */
typedef struct jitc_launch_arg {
    const jitc_buffer *buffer;
    const void *data;
    size_t size;
} jitc_launch_arg;

typedef struct jitc_launch_request {
    const char *kernel;
    const jitc_launch_arg *args; /* one for each of the kernel's, in order */
    size_t arg_count;

    uint32_t dimensions; /* 1 to 3; 0 is 1 */
    uint64_t global_size[3];
    uint64_t global_offset[3]; /* on CUDA, only with --global-offset; not on HIP */
    uint32_t local_size[3];    /* zeros: the size that the kernel requires, or else any that fits */
    uint32_t extra_local;      /* bytes for CUDA's and HIP's extern __shared__ arrays */

    /* The rest is for the host. A GPU's driver prints to standard output by itself. */
    uint32_t threads;         /* that share the work-groups; 0 is 1, the caller's */
    FILE *printf_output;      /* written when the kernel ends, even by a fault; NULL is stdout */
    uint32_t printf_capacity; /* bytes of values; 0 is 1 MiB */
    uint32_t *printf_dropped; /* if not NULL, gets the number of calls that found no room */
} jitc_launch_request;

/* Runs a kernel and waits for it. Returns -ENOENT for an unknown kernel, -EINVAL for arguments or
 * sizes that do not fit it, and -EFAULT if it trapped, failed an assertion or faulted. After a
 * fault, a CUDA device must be closed, and ROCm may end the process.
 *
 * HIP returns -ENOTSUP for a global offset, several local arguments, OpenCL's printf, images,
 * samplers, pipes and queues. Its ranges have three dimensions, so get_work_dim() is 3. */
JITC_API int jitc_launch(jitc_module *module, const jitc_launch_request *request);

/* Installs handlers for SIGSEGV, SIGBUS, SIGILL and SIGFPE, so that a bad access by a host kernel
 * fails its launch instead of ending the process. Other faults go to the earlier handlers. */
JITC_API void jitc_launch_catch_faults(void);

#ifdef __cplusplus
}
#endif

#endif
