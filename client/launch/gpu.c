#include "client/launch/gpu.h"

#define GPU_ERROR_OUT_OF_MEMORY 2
#define LAUNCH_PARAMETER_BUFFER ((void *)1)
#define LAUNCH_PARAMETER_BUFFER_SIZE ((void *)2)

int gpu_check(const jitc_device *device, int status, int code, const char *what)
{
    if (status == 0)
        return 0;
    return launch_fail(status == GPU_ERROR_OUT_OF_MEMORY ? -ENOMEM : code, "%s: %s (%s error %d)",
                       what, device->gpu->describe(status) ?: "unknown", device->gpu->name, status);
}

/* Makes @call on the device, with its table in `gpu`, and yields its status. */
#define ON_DEVICE(device, call)                                                                    \
    ({                                                                                             \
        const struct gpu_api *gpu = (device)->gpu;                                                 \
        int saved_ = 0, status_ = gpu->enter(device, &saved_);                                     \
        if (status_ == 0) {                                                                        \
            status_ = (call);                                                                      \
            gpu->leave(saved_);                                                                    \
        }                                                                                          \
        status_;                                                                                   \
    })
#define CHECK_ON_DEVICE(device, call, code, what)                                                  \
    gpu_check(device, ON_DEVICE(device, call), code, what)

int gpu_find_first(jitc_device *device, int *ret_number)
{
    const struct gpu_api *gpu = device->gpu;
    return gpu->init(0)
               ?: gpu->get_device(ret_number, 0)
               ?: gpu->get_name(device->name, sizeof(device->name), *ret_number);
}

static int allocate_zeros(const struct gpu_api *gpu, jitc_buffer *buffer)
{
    int status = gpu->allocate(&buffer->address, buffer->size ? buffer->size : 1);
    if (status == 0 && (status = gpu->fill(buffer->address, 0, buffer->size)) != 0)
        gpu->release(buffer->address);
    return status;
}

int gpu_allocate(jitc_buffer *buffer)
{
    return CHECK_ON_DEVICE(buffer->device, allocate_zeros(gpu, buffer), -EIO,
                           "cannot make a buffer");
}

void gpu_release(jitc_buffer *buffer)
{
    ON_DEVICE(buffer->device, gpu->release(buffer->address));
}

int gpu_write(const jitc_buffer *buffer, size_t offset, const void *from, size_t size)
{
    return CHECK_ON_DEVICE(buffer->device, gpu->write(buffer->address + offset, from, size), -EIO,
                           "cannot write a buffer");
}

int gpu_read(const jitc_buffer *buffer, size_t offset, void *to, size_t size)
{
    return CHECK_ON_DEVICE(buffer->device, gpu->read(to, buffer->address + offset, size), -EIO,
                           "cannot read a buffer");
}

/* A result's binary outlives the module, as HIP needs, and has the NUL that PTX needs. */
int gpu_load(jitc_module *module, struct span binary)
{
    const jitc_device *device = module->device;
    char what[sizeof(device->target) + 32];
    snprintf(what, sizeof(what), "cannot load the binary on %s", device->target);
    return CHECK_ON_DEVICE(device, gpu->load(&module->handle, binary.data), -ENOEXEC, what);
}

void gpu_unload(jitc_module *module)
{
    ON_DEVICE(module->device, gpu->unload(module->handle));
}

static int start(const struct gpu_api *gpu, const jitc_module *module,
                 const struct dispatch *dispatch)
{
    void *function;
    int status = gpu->get_function(&function, module->handle, dispatch->kernel->symbol);
    if (status == 0 && gpu->prepare)
        status = gpu->prepare(function, dispatch);
    if (status != 0)
        return status;

    size_t size = dispatch->kernel->args_size;
    void *block[] = { LAUNCH_PARAMETER_BUFFER, dispatch->arguments, LAUNCH_PARAMETER_BUFFER_SIZE,
                      &size, (void *)gpu->end_of_launch_parameters };
    const uint64_t *grid = dispatch->group_count;
    const uint32_t *group = dispatch->local_size;
    if ((grid[0] | grid[1] | grid[2]) > INT32_MAX)
        return GPU_ERROR_INVALID_VALUE;
    return gpu->launch(function, grid[0], grid[1], grid[2], group[0], group[1], group[2],
                       dispatch->dynamic_local_size, NULL, NULL, size ? block : NULL);
}

int gpu_run(const jitc_module *module, const struct dispatch *dispatch)
{
    const char *name = dispatch->kernel->name;
    int r = CHECK_ON_DEVICE(module->device, start(gpu, module, dispatch), -EINVAL, name);
    return r < 0 ? r : CHECK_ON_DEVICE(module->device, gpu->synchronize(), -EFAULT, name);
}
