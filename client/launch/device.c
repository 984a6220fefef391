/* Devices, buffers and modules, as far as they are the same for every driver. */
#include "client/launch/device.h"

int jitc_device_kind_of(const char *target)
{
    if (string_equal(target, "host"))
        return JITC_DEVICE_HOST;
    if (string_after(target, "sm_"))
        return JITC_DEVICE_CUDA;
    if (string_after(target, "gfx"))
        return JITC_DEVICE_HIP;
    return launch_fail(-EINVAL, "kernels can be launched on host, sm_NN and gfxNNN, not on %s",
                       target);
}

int jitc_device_open(enum jitc_device_kind kind, jitc_device **ret_device)
{
    static const struct driver *const drivers[] = {
        [JITC_DEVICE_HOST] = &host_driver,
        [JITC_DEVICE_CUDA] = &cuda_driver,
        [JITC_DEVICE_HIP] = &hip_driver,
    };
    if ((size_t)kind >= COUNT_OF(drivers))
        return launch_fail(-EINVAL, "no such kind of device");

    CLEANUP(freep) jitc_device *device = calloc(1, sizeof(*device));
    if (!device)
        return launch_fail(-ENOMEM, "out of memory");

    device->driver = drivers[kind];
    int r = device->driver->open(device);
    if (r == 0)
        *ret_device = MOVE(device);
    return r;
}

void jitc_device_close(jitc_device *device)
{
    if (device && device->driver->close)
        device->driver->close(device);
    free(device);
}

const char *jitc_device_name(const jitc_device *device)
{
    return device->name;
}

const char *jitc_device_target(const jitc_device *device)
{
    return device->target;
}

int jitc_buffer_new(jitc_device *device, const void *contents, size_t size,
                    jitc_buffer **ret_buffer)
{
    CLEANUP(freep) jitc_buffer *buffer = malloc(sizeof(*buffer));
    if (!buffer)
        return launch_fail(-ENOMEM, "out of memory");

    *buffer = (jitc_buffer){ .device = device, .size = size };
    int r = device->driver->allocate(buffer);
    if (r < 0)
        return r;

    r = contents ? jitc_buffer_write(buffer, 0, contents, size) : 0;
    if (r < 0)
        device->driver->release(buffer);
    else
        *ret_buffer = MOVE(buffer);
    return r;
}

void jitc_buffer_free(jitc_buffer *buffer)
{
    if (buffer)
        buffer->device->driver->release(buffer);
    free(buffer);
}

static int check_range(const jitc_buffer *buffer, size_t offset, size_t size)
{
    if (offset <= buffer->size && size <= buffer->size - offset)
        return 0;
    return launch_fail(-EINVAL, "%zu bytes at offset %zu lie outside a buffer of %zu", size, offset,
                       buffer->size);
}

int jitc_buffer_write(jitc_buffer *buffer, size_t offset, const void *from, size_t size)
{
    int r = check_range(buffer, offset, size);
    return r < 0 || size == 0 ? r : buffer->device->driver->write(buffer, offset, from, size);
}

int jitc_buffer_read(const jitc_buffer *buffer, size_t offset, void *to, size_t size)
{
    int r = check_range(buffer, offset, size);
    return r < 0 || size == 0 ? r : buffer->device->driver->read(buffer, offset, to, size);
}

uint64_t jitc_buffer_address(const jitc_buffer *buffer)
{
    return buffer->address;
}

int jitc_module_load(jitc_device *device, const jitc_result *result, jitc_module **ret_module)
{
    struct span binary = { 0 };
    binary.data = jitc_result_binary(result, &binary.size);
    if (binary.size == 0)
        return launch_fail(-ENOEXEC, "the result holds no binary");

    CLEANUP(freep) jitc_module *module = malloc(sizeof(*module));
    if (!module)
        return launch_fail(-ENOMEM, "out of memory");

    *module = (jitc_module){ .device = device, .program = jitc_result_program(result), .fd = -1 };
    if (!module->program)
        return launch_fail(-ENOMEM, "cannot read the result's metadata");

    int r = device->driver->load(module, binary);
    if (r == 0)
        *ret_module = MOVE(module);
    return r;
}

void jitc_module_free(jitc_module *module)
{
    if (module)
        module->device->driver->unload(module);
    free(module);
}

const jitc_kernel *jitc_module_kernel(const jitc_module *module, const char *name)
{
    for (size_t i = 0; i < module->program->kernel_count; i++) {
        const jitc_kernel *kernel = module->program->kernels[i];
        if (string_equal(kernel->name, name) || string_equal(kernel->symbol, name))
            return kernel;
    }
    return NULL;
}
