/* An AMD GPU, through the HIP runtime.
 *
 * The runtime does not pass the argument block on. It copies each explicit argument from its offset
 * in the code object's metadata, and fills in the hidden ones itself, for a range of three
 * dimensions with no offset. */
#include <pthread.h>

#include "client/launch/gpu.h"
#include "proto/abi/hip_device.h"

#define HIP_LAUNCH_PARAM_END 3

/* The newest comes first. ROCm's own packages leave their folder out of the linker's search. */
static const char *const library_names[] = {
    "libamdhip64.so.7",
    "libamdhip64.so.6",
    "/opt/rocm/lib/libamdhip64.so",
    "libamdhip64.so.5",
};

static int (*hipGetDevice)(int *);
static int (*hipSetDevice)(int);

static int enter(const jitc_device *device, int *ret_saved)
{
    return hipGetDevice(ret_saved) ?: hipSetDevice(device->number);
}

static void leave(int saved)
{
    hipSetDevice(saved);
}

static struct gpu_api api = {
    .name = "HIP",
    .end_of_launch_parameters = HIP_LAUNCH_PARAM_END,
    .enter = enter,
    .leave = leave,
};
static void *library;
static bool loaded;

static void load_library(void)
{
    for (size_t i = 0; !library && i < COUNT_OF(library_names); i++)
        library = dlopen(library_names[i], RTLD_NOW | RTLD_LOCAL);
    loaded = library != NULL;
#define RESOLVE_COMMON(ours, cuda, hip, ...) GPU_RESOLVE(api.ours, hip)
    GPU_FUNCTIONS(RESOLVE_COMMON)
    GPU_RESOLVE(api.describe, hipGetErrorString)
    GPU_RESOLVE(hipGetDevice, hipGetDevice)
    GPU_RESOLVE(hipSetDevice, hipSetDevice)
}

static int hip_open(jitc_device *device)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_library);
    if (!loaded)
        return launch_fail(-ENODEV, "cannot load libamdhip64, which is ROCm's HIP runtime");

    device->gpu = &api;
    int r = gpu_check(device, gpu_find_first(device, &device->number), -ENODEV,
                      "cannot open an AMD GPU");
    if (r == 0 && !hip_device_target(library, device->number, device->target))
        return launch_fail(-ENODEV, "the HIP runtime does not name the chip of %s", device->name);
    return r;
}

static const char *check_arguments(const jitc_kernel *kernel)
{
    size_t local_count = 0;
    for (size_t i = 0; i < kernel->arg_count; i++) {
        uint32_t kind = kernel->args[i]->kind;
        if (kind != JITC_ARG_VALUE && kind != JITC_ARG_BUFFER && kind != JITC_ARG_LOCAL)
            return "takes an image, a sampler, a pipe or a queue";
        local_count += kind == JITC_ARG_LOCAL;
    }
    /* The runtime gives each 4 bytes, and the launch's dynamic memory follows only the last. */
    if (local_count > 1)
        return "takes more than one pointer to local memory";

    /* The runtime would read the buffer's records as those of HIP's printf, which differ. */
    for (size_t i = 0; i < kernel->hidden_arg_count; i++)
        if (string_equal(kernel->hidden_args[i]->name, "hidden_printf_buffer"))
            return "calls OpenCL's printf";
    return NULL;
}

static const char *check_range(const struct dispatch *dispatch)
{
    for (size_t i = 0; i < 3; i++)
        if (dispatch->group_count[i] * dispatch->local_size[i] > UINT32_MAX)
            return "has 2^32 work-items or more in one dimension";
    return dispatch_has_offset(dispatch) ? "has a global offset" : NULL;
}

static int hip_run(const jitc_module *module, const struct dispatch *dispatch)
{
    const char *obstacle = check_arguments(dispatch->kernel) ?: check_range(dispatch);
    if (obstacle)
        return launch_fail(-ENOTSUP, "HIP cannot launch %s, which %s", dispatch->kernel->name,
                           obstacle);
    return gpu_run(module, dispatch);
}

const struct driver hip_driver = {
    .fills_hidden_arguments = true,
    .open = hip_open,
    .run = hip_run,
    GPU_DRIVER_MEMBERS,
};
