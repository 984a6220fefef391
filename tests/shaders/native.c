#include "tests/shaders/native.h"

#include <err.h>

static void check(int r)
{
    if (r < 0)
        errx(EXIT_FAILURE, "%s", jitc_launch_error());
}

static jitc_buffer *upload(jitc_device *device, const void *data, size_t size)
{
    jitc_buffer *buffer = NULL;
    check(jitc_buffer_new(device, data, size, &buffer));
    return buffer;
}

/* @resources and @buffers start at the binding's first element. */
static void pass_binding(jitc_device *device, const struct resource *resources,
                         jitc_buffer *const *buffers, jitc_launch_arg *args)
{
    const jitc_binding *binding = resources->binding;

    if (binding->size_arg >= 0)
        args[binding->size_arg] =
            (jitc_launch_arg){ .data = &resources->descriptor.size, .size = sizeof(uint64_t) };
    if (resource_is_block(resources) && !resource_type_has(resources, "[")) {
        args[binding->arg].buffer = buffers[0];
        return;
    }

    jitc_descriptor *descriptors = ARENA_NEW(&work_arena, jitc_descriptor, binding->count);
    for (uint32_t i = 0; i < binding->count; i++) {
        descriptors[i] = resources[i].descriptor;
        descriptors[i].address = buffers[i] ? jitc_buffer_address(buffers[i]) : 0;
    }
    args[binding->arg].buffer = upload(device, descriptors, binding->count * sizeof(*descriptors));
}

static void pass_push_constants(const jitc_kernel *kernel, struct work *work,
                                const jitc_buffer *first, jitc_launch_arg *args)
{
    if (work->address_offset >= 0)
        memcpy(work->push + work->address_offset, &(uint64_t){ jitc_buffer_address(first) },
               sizeof(uint64_t));

    for (size_t i = 0; i < kernel->binding_count; i++) {
        const jitc_binding *binding = kernel->bindings[i];
        if (binding->used && string_equal(binding->kind, "push_constant"))
            args[binding->arg] =
                (jitc_launch_arg){ .data = work->push, .size = kernel->args[binding->arg]->size };
    }
}

void native_dispatch(jitc_device *device, const jitc_result *shader, struct work *work)
{
    const jitc_kernel *kernel = jitc_result_program(shader)->kernels[0];
    jitc_launch_arg *args = ARENA_NEW(&work_arena, jitc_launch_arg, kernel->arg_count);
    jitc_buffer *buffers[MAX_RESOURCES] = { 0 };
    struct resource *resources = work->resources;

    for (size_t i = 0; i < work->resource_count; i++)
        if (resources[i].data)
            buffers[i] = upload(device, resources[i].data, resources[i].descriptor.size);
    for (size_t i = 0; i < work->resource_count; i++)
        if (resources[i].element == 0)
            pass_binding(device, &resources[i], &buffers[i], args);
    pass_push_constants(kernel, work, buffers[0], args);

    jitc_launch_request request = {
        .kernel = kernel->symbol, .args = args, .arg_count = kernel->arg_count, .dimensions = 3
    };
    for (int i = 0; i < 3; i++)
        request.global_size[i] = (uint64_t)work->groups[i] * kernel->required_group_size[i];

    jitc_module *module = NULL;
    check(jitc_module_load(device, shader, &module));
    check(jitc_launch(module, &request));
    for (size_t i = 0; i < work->resource_count; i++)
        if (buffers[i])
            check(jitc_buffer_read(buffers[i], 0, resources[i].data, resources[i].descriptor.size));
    jitc_module_free(module);
}
