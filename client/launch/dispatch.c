/* Turns a launch request into a dispatch, from the kernel's metadata alone. */
#include <inttypes.h>
#include <sys/param.h>

#include "client/launch/device.h"

#define CHOSEN_GROUP_SIZE 64
#define LOCAL_SIZE_MAX GIB

static uint32_t largest_divisor(uint64_t number, uint32_t limit)
{
    while (number % limit != 0)
        limit--;
    return limit;
}

static void choose_local_size(struct dispatch *dispatch)
{
    const jitc_launch_request *request = dispatch->request;
    const jitc_kernel *kernel = dispatch->kernel;
    uint32_t room = MAX(1, MIN(kernel->max_group_size, CHOSEN_GROUP_SIZE));

    for (uint32_t i = 0; i < 3; i++) {
        uint32_t *size = &dispatch->local_size[i];
        if (i >= dispatch->dimensions)
            *size = 1;
        else if (request->local_size[0])
            *size = request->local_size[i];
        else if (kernel->required_group_size[0])
            *size = kernel->required_group_size[i];
        else
            room /= *size = largest_divisor(request->global_size[i], room);
    }
}

static int check_local_size(const struct dispatch *dispatch)
{
    const jitc_kernel *kernel = dispatch->kernel;
    const uint32_t *size = dispatch->local_size;
    const uint32_t *required = kernel->required_group_size;

    if (required[0] && memcmp(required, size, sizeof(dispatch->local_size)) != 0)
        return launch_fail(-EINVAL, "%s requires work-groups of %u x %u x %u", kernel->name,
                           required[0], required[1], required[2]);

    double items = (double)size[0] * size[1] * size[2];
    if (items == 0 || items > kernel->max_group_size)
        return launch_fail(-EINVAL, "a work-group of %s has 1 to %u work-items, not %u x %u x %u",
                           kernel->name, kernel->max_group_size, size[0], size[1], size[2]);
    return 0;
}

static int plan_range(struct dispatch *dispatch)
{
    const jitc_launch_request *request = dispatch->request;
    dispatch->dimensions = request->dimensions ? request->dimensions : 1;
    if (dispatch->dimensions > 3)
        return launch_fail(-EINVAL, "a range has at most 3 dimensions");

    choose_local_size(dispatch);
    int r = check_local_size(dispatch);
    if (r < 0)
        return r;

    int64_t items = 1;
    for (uint32_t i = 0; i < 3; i++) {
        uint64_t size = i < dispatch->dimensions ? request->global_size[i] : 1;
        if (size == 0 || size % dispatch->local_size[i] != 0)
            return launch_fail(-EINVAL,
                               "the global size %" PRIu64 " is not a positive multiple of the "
                               "local size %u",
                               size, dispatch->local_size[i]);
        if (__builtin_mul_overflow(items, size, &items))
            return launch_fail(-EINVAL, "the range has more than 2^63 work-items");
        dispatch->group_count[i] = size / dispatch->local_size[i];
        dispatch->global_offset[i] = i < dispatch->dimensions ? request->global_offset[i] : 0;
    }
    return 0;
}

static int place_local(struct dispatch *dispatch, const jitc_arg *arg, const jitc_launch_arg *given)
{
    if (given->buffer || given->data || given->size == 0)
        return launch_fail(-EINVAL, "argument %s takes a size of local memory", arg->name);

    uint64_t alignment = arg->pointee_alignment ? arg->pointee_alignment : 1;
    uint64_t offset = ALIGN_UP(dispatch->dynamic_local_size, alignment);
    if (given->size > LOCAL_SIZE_MAX || offset + given->size > LOCAL_SIZE_MAX)
        return launch_fail(-EINVAL, "argument %s asks for too much local memory", arg->name);

    memcpy(dispatch->arguments + arg->offset, &(uint32_t){ (uint32_t)offset }, sizeof(uint32_t));
    dispatch->dynamic_local_size = (uint32_t)(offset + given->size);
    return 0;
}

static int place_argument(struct dispatch *dispatch, const jitc_device *device, const jitc_arg *arg,
                          const jitc_launch_arg *given)
{
    if (arg->kind == JITC_ARG_LOCAL)
        return place_local(dispatch, arg, given);
    if (given->buffer && (arg->kind != JITC_ARG_BUFFER || given->buffer->device != device))
        return launch_fail(-EINVAL, "argument %s cannot take this buffer", arg->name);

    struct span value = given->buffer ? span_of(&given->buffer->address, sizeof(uint64_t))
                                      : span_of(given->data, given->size);
    if (arg->kind == JITC_ARG_BUFFER && !value.data && value.size == 0)
        return 0;
    if (!value.data || value.size != arg->size)
        return launch_fail(-EINVAL, "argument %s takes %u bytes (%s), not %zu", arg->name,
                           arg->size, arg->type, value.data ? value.size : 0);

    memcpy(dispatch->arguments + arg->offset, value.data, value.size);
    return 0;
}

static int place_hidden_argument(struct dispatch *dispatch, const jitc_arg *arg)
{
    const struct {
        const char *name;
        const void *value;
    } known[] = {
        { "hidden_global_offset_x", &dispatch->global_offset[0] },
        { "hidden_global_offset_y", &dispatch->global_offset[1] },
        { "hidden_global_offset_z", &dispatch->global_offset[2] },
        { "hidden_grid_dims", &dispatch->dimensions },
    };
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (string_equal(arg->name, known[i].name)) {
            memcpy(dispatch->arguments + arg->offset, known[i].value, arg->size);
            return 0;
        }
    }
    return launch_fail(-ENOEXEC, "cannot supply the hidden argument %s", arg->name);
}

static int plan_arguments(struct dispatch *dispatch, const jitc_device *device)
{
    const jitc_launch_request *request = dispatch->request;
    const jitc_kernel *kernel = dispatch->kernel;
    if (request->arg_count != kernel->arg_count)
        return launch_fail(-EINVAL, "%s takes %zu arguments, not %zu", kernel->name,
                           kernel->arg_count, request->arg_count);

    int r = 0;
    dispatch->dynamic_local_size = request->extra_local;
    for (size_t i = 0; r == 0 && i < kernel->arg_count; i++)
        r = place_argument(dispatch, device, kernel->args[i], &request->args[i]);
    size_t hidden_count = device->driver->fills_hidden_arguments ? 0 : kernel->hidden_arg_count;
    for (size_t i = 0; r == 0 && i < hidden_count; i++)
        r = place_hidden_argument(dispatch, kernel->hidden_args[i]);
    return r;
}

int jitc_launch(jitc_module *module, const jitc_launch_request *request)
{
    if (!module || !request || !request->kernel)
        return launch_fail(-EINVAL, "a launch needs a module and the name of a kernel");

    const jitc_kernel *kernel = jitc_module_kernel(module, request->kernel);
    if (!kernel)
        return launch_fail(-ENOENT, "there is no kernel %s", request->kernel);

    size_t alignment = MAX(kernel->args_alignment, sizeof(void *));
    size_t size = ALIGN_UP((size_t)kernel->args_size + 1, alignment);
    CLEANUP(freep) char *arguments = aligned_alloc(alignment, size);
    if (!arguments)
        return launch_fail(-ENOMEM, "out of memory");
    memset(arguments, 0, size);

    struct dispatch dispatch = { .request = request, .kernel = kernel, .arguments = arguments };
    int r = plan_range(&dispatch);
    if (r == 0)
        r = plan_arguments(&dispatch, module->device);
    return r < 0 ? r : module->device->driver->run(module, &dispatch);
}
