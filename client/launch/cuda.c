/* An NVIDIA GPU, through the driver API. The little that we use of cuda.h is declared here. */
#include <dlfcn.h>
#include <pthread.h>

#include "client/launch/gpu.h"

enum {
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
};

/* A kernel may use this much shared memory without asking the driver for more. */
#define DEFAULT_SHARED_SIZE (48 * KIB)

#define CUDA_FUNCTIONS(F)                                                                          \
    F(cuGetErrorString, int, const char **)                                                        \
    F(cuDeviceGetAttribute, int *, int, int)                                                       \
    F(cuCtxCreate_v2, void **, unsigned, int)                                                      \
    F(cuCtxDestroy_v2, void *)                                                                     \
    F(cuCtxPushCurrent_v2, void *)                                                                 \
    F(cuCtxPopCurrent_v2, void **)                                                                 \
    F(cuFuncSetAttribute, void *, int, int)

#define DECLARE(name, ...) static int (*name)(__VA_ARGS__);
CUDA_FUNCTIONS(DECLARE)

static const char *describe(int status)
{
    const char *text = NULL;
    cuGetErrorString(status, &text);
    return text;
}

static int enter(const jitc_device *device, UNUSED int *ret_saved)
{
    return cuCtxPushCurrent_v2(device->context);
}

static void leave(UNUSED int saved)
{
    cuCtxPopCurrent_v2(NULL);
}

static int allow_shared_memory(void *function, const struct dispatch *dispatch)
{
    if (dispatch->kernel->local_memory + dispatch->dynamic_local_size <= DEFAULT_SHARED_SIZE)
        return 0;
    return cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                              (int)dispatch->dynamic_local_size);
}

static struct gpu_api api = {
    .name = "CUDA",
    .describe = describe,
    .enter = enter,
    .leave = leave,
    .prepare = allow_shared_memory,
};
static bool loaded;

static void load_library(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    loaded = library != NULL;
#define RESOLVE_COMMON(ours, cuda, ...) GPU_RESOLVE(api.ours, cuda)
#define RESOLVE_OWN(name, ...) GPU_RESOLVE(name, name)
    GPU_FUNCTIONS(RESOLVE_COMMON)
    CUDA_FUNCTIONS(RESOLVE_OWN)
}

static int cuda_open(jitc_device *device)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_library);
    if (!loaded)
        return launch_fail(-ENODEV, "cannot load libcuda.so.1, which NVIDIA's driver installs");

    int gpu = 0, major = 0, minor = 0;
    device->gpu = &api;
    int status = gpu_find_first(device, &gpu)
                     ?: cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, gpu)
                     ?: cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, gpu)
                     ?: cuCtxCreate_v2(&device->context, 0, gpu)
                     ?: cuCtxPopCurrent_v2(NULL);
    snprintf(device->target, sizeof(device->target), "sm_%d", major * 10 + minor);
    return gpu_check(device, status, -ENODEV, "cannot open an NVIDIA GPU");
}

static void cuda_close(jitc_device *device)
{
    cuCtxDestroy_v2(device->context);
}

static int cuda_run(const jitc_module *module, const struct dispatch *dispatch)
{
    const jitc_kernel *kernel = dispatch->kernel;
    if (dispatch_has_offset(dispatch) && kernel->hidden_arg_count == 0)
        return launch_fail(-EINVAL, "%s must be built with --global-offset to take an offset",
                           kernel->name);
    return gpu_run(module, dispatch);
}

const struct driver cuda_driver = {
    .open = cuda_open,
    .close = cuda_close,
    .run = cuda_run,
    GPU_DRIVER_MEMBERS,
};
