/* What the launch library asks of each kind of device. */
#pragma once

#include "client/include/jitc-launch.h"
#include "proto/abi/hip_device.h"

/* A checked request, with nothing left to choose. Unused dimensions have sizes of 1. */
struct dispatch {
    const jitc_launch_request *request;
    const jitc_kernel *kernel;
    uint32_t dimensions;
    uint64_t global_offset[3];
    uint64_t group_count[3];
    uint32_t local_size[3];
    char *arguments;
    uint32_t dynamic_local_size;
};

static inline bool dispatch_has_offset(const struct dispatch *dispatch)
{
    const uint64_t *offset = dispatch->global_offset;
    return (offset[0] | offset[1] | offset[2]) != 0;
}

struct driver {
    bool fills_hidden_arguments;
    int (*open)(jitc_device *device);
    void (*close)(jitc_device *device);
    int (*allocate)(jitc_buffer *buffer); /* zeroed */
    void (*release)(jitc_buffer *buffer);
    int (*write)(const jitc_buffer *buffer, size_t offset, const void *from, size_t size);
    int (*read)(const jitc_buffer *buffer, size_t offset, void *to, size_t size);
    int (*load)(jitc_module *module, struct span binary);
    void (*unload)(jitc_module *module);
    int (*run)(const jitc_module *module, const struct dispatch *dispatch);
};

struct jitc_device {
    const struct driver *driver;
    char name[128];
    char target[HIP_TARGET_BYTES];
    const struct gpu_api *gpu; /* NULL for the host */
    void *context;             /* CUDA's */
    int number;                /* HIP's */
};

struct jitc_buffer {
    const jitc_device *device;
    uint64_t address;
    size_t size;
};

struct jitc_module {
    const jitc_device *device;
    const jitc_program *program;
    void *handle;
    int fd; /* the host's: what dlopen() read */
};

extern const struct driver host_driver;
extern const struct driver cuda_driver;
extern const struct driver hip_driver;

/* Sets what jitc_launch_error() says, and returns @code. */
PRINTF_LIKE(2) int launch_fail(int code, const char *format, ...);
