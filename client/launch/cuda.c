/* An NVIDIA GPU, through the driver API. libcuda is loaded at run time and the little that we use
 * of cuda.h is declared here, so that jitc builds without CUDA. */
#include <dlfcn.h>
#include <pthread.h>

#include "client/launch/device.h"

enum {
    CUDA_ERROR_INVALID_VALUE = 1,
    CUDA_ERROR_OUT_OF_MEMORY = 2,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
};
#define CU_LAUNCH_PARAM_BUFFER_POINTER ((void *)1)
#define CU_LAUNCH_PARAM_BUFFER_SIZE ((void *)2)

/* A kernel may use this much shared memory without asking the driver for more. */
#define DEFAULT_SHARED_SIZE (48 * KIB)

#define CUDA_FUNCTIONS(F)                                                                          \
    F(cuInit, unsigned)                                                                            \
    F(cuGetErrorString, int, const char **)                                                        \
    F(cuDeviceGet, int *, int)                                                                     \
    F(cuDeviceGetName, char *, int, int)                                                           \
    F(cuDeviceGetAttribute, int *, int, int)                                                       \
    F(cuCtxCreate_v2, void **, unsigned, int)                                                      \
    F(cuCtxDestroy_v2, void *)                                                                     \
    F(cuCtxPushCurrent_v2, void *)                                                                 \
    F(cuCtxPopCurrent_v2, void **)                                                                 \
    F(cuCtxSynchronize, void)                                                                      \
    F(cuMemAlloc_v2, uint64_t *, size_t)                                                           \
    F(cuMemFree_v2, uint64_t)                                                                      \
    F(cuMemsetD8_v2, uint64_t, unsigned char, size_t)                                              \
    F(cuMemcpyHtoD_v2, uint64_t, const void *, size_t)                                             \
    F(cuMemcpyDtoH_v2, void *, uint64_t, size_t)                                                   \
    F(cuModuleLoadData, void **, const void *)                                                     \
    F(cuModuleUnload, void *)                                                                      \
    F(cuModuleGetFunction, void **, void *, const char *)                                          \
    F(cuFuncSetAttribute, void *, int, int)                                                        \
    F(cuLaunchKernel, void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,          \
      unsigned, void *, void **, void **)

#define DECLARE(name, ...) static int (*name)(__VA_ARGS__);
CUDA_FUNCTIONS(DECLARE)

static bool loaded;

static void load_library(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    loaded = library != NULL;
#define RESOLVE(name, ...) loaded = loaded && (name = (__typeof__(name))dlsym(library, #name));
    CUDA_FUNCTIONS(RESOLVE)
}

/* Returns 0, or @code with the driver's words for @status. */
static int check(int status, int code, const char *what)
{
    if (status == 0)
        return 0;

    const char *text = NULL;
    cuGetErrorString(status, &text);
    return launch_fail(status == CUDA_ERROR_OUT_OF_MEMORY ? -ENOMEM : code,
                       "%s: %s (CUDA error %d)", what, text ? text : "unknown", status);
}

/* Makes @call in the device's context and yields its status. The thread's own context is restored.
 */
#define IN_CONTEXT(device, call)                                                                   \
    ({                                                                                             \
        int status_ = cuCtxPushCurrent_v2((device)->context);                                      \
        if (status_ == 0) {                                                                        \
            status_ = (call);                                                                      \
            cuCtxPopCurrent_v2(NULL);                                                              \
        }                                                                                          \
        status_;                                                                                   \
    })

static int cuda_open(jitc_device *device)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_library);
    if (!loaded)
        return launch_fail(-ENODEV, "cannot load libcuda.so.1, which NVIDIA's driver installs");

    int gpu = 0, major = 0, minor = 0;
    int status = cuInit(0)
                     ?: cuDeviceGet(&gpu, 0)
                     ?: cuDeviceGetName(device->name, sizeof(device->name), gpu)
                     ?: cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, gpu)
                     ?: cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, gpu)
                     ?: cuCtxCreate_v2(&device->context, 0, gpu)
                     ?: cuCtxPopCurrent_v2(NULL);
    snprintf(device->target, sizeof(device->target), "sm_%d", major * 10 + minor);
    return check(status, -ENODEV, "cannot open an NVIDIA GPU");
}

static void cuda_close(jitc_device *device)
{
    cuCtxDestroy_v2(device->context);
}

static int allocate_zeros(jitc_buffer *buffer)
{
    int status = cuMemAlloc_v2(&buffer->address, buffer->size ? buffer->size : 1);
    if (status == 0 && (status = cuMemsetD8_v2(buffer->address, 0, buffer->size)) != 0)
        cuMemFree_v2(buffer->address);
    return status;
}

static int cuda_allocate(jitc_buffer *buffer)
{
    return check(IN_CONTEXT(buffer->device, allocate_zeros(buffer)), -EIO, "cannot make a buffer");
}

static void cuda_release(jitc_buffer *buffer)
{
    IN_CONTEXT(buffer->device, cuMemFree_v2(buffer->address));
}

static int cuda_write(const jitc_buffer *buffer, size_t offset, const void *from, size_t size)
{
    return check(IN_CONTEXT(buffer->device, cuMemcpyHtoD_v2(buffer->address + offset, from, size)),
                 -EIO, "cannot write a buffer");
}

static int cuda_read(const jitc_buffer *buffer, size_t offset, void *to, size_t size)
{
    return check(IN_CONTEXT(buffer->device, cuMemcpyDtoH_v2(to, buffer->address + offset, size)),
                 -EIO, "cannot read a buffer");
}

/* The driver takes PTX as well, if it ends in a NUL. */
static int cuda_load(jitc_module *module, struct span binary)
{
    CLEANUP(freep) char *image = calloc(1, binary.size + 1);
    if (!image)
        return launch_fail(-ENOMEM, "out of memory");
    memcpy(image, binary.data, binary.size);
    return check(IN_CONTEXT(module->device, cuModuleLoadData(&module->handle, image)), -ENOEXEC,
                 "cannot load the binary");
}

static void cuda_unload(jitc_module *module)
{
    IN_CONTEXT(module->device, cuModuleUnload(module->handle));
}

static int start(const jitc_module *module, const struct dispatch *dispatch)
{
    void *function;
    int status = cuModuleGetFunction(&function, module->handle, dispatch->kernel->symbol);
    if (status == 0 &&
        dispatch->kernel->local_memory + dispatch->dynamic_local_size > DEFAULT_SHARED_SIZE)
        status = cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                    (int)dispatch->dynamic_local_size);
    if (status != 0)
        return status;

    size_t size = dispatch->kernel->args_size;
    void *block[] = { CU_LAUNCH_PARAM_BUFFER_POINTER, dispatch->arguments,
                      CU_LAUNCH_PARAM_BUFFER_SIZE, &size, NULL };
    const uint64_t *grid = dispatch->group_count;
    const uint32_t *group = dispatch->local_size;
    if ((grid[0] | grid[1] | grid[2]) > INT32_MAX)
        return CUDA_ERROR_INVALID_VALUE;
    return cuLaunchKernel(function, grid[0], grid[1], grid[2], group[0], group[1], group[2],
                          dispatch->dynamic_local_size, NULL, NULL, size ? block : NULL);
}

static int cuda_run(const jitc_module *module, const struct dispatch *dispatch)
{
    const jitc_kernel *kernel = dispatch->kernel;
    const uint64_t *offset = dispatch->global_offset;
    if ((offset[0] | offset[1] | offset[2]) != 0 && kernel->hidden_arg_count == 0)
        return launch_fail(-EINVAL, "%s must be built with --global-offset to take an offset",
                           kernel->name);

    int r = check(IN_CONTEXT(module->device, start(module, dispatch)), -EINVAL, kernel->name);
    return r < 0 ? r : check(IN_CONTEXT(module->device, cuCtxSynchronize()), -EFAULT, kernel->name);
}

const struct driver cuda_driver = {
    .open = cuda_open,
    .close = cuda_close,
    .allocate = cuda_allocate,
    .release = cuda_release,
    .write = cuda_write,
    .read = cuda_read,
    .load = cuda_load,
    .unload = cuda_unload,
    .run = cuda_run,
};
