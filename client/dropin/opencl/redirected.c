/* The way into the layer where the loader knows no layers, as the one that comes with CUDA does
 * not. The preloaded module redirects that loader's own functions. */
#include "client/dropin/core/calls.h"
#include "client/dropin/opencl/layer.h"

#include <dlfcn.h>
#include <pthread.h>

#define ENTRY_OF(function) { #function, offsetof(cl_icd_dispatch, function) },

static const struct entry {
    const char *name;
    size_t offset;
} entries[] = { OPENCL_CALLS(ENTRY_OF) };

/* For each of the library's calls, the layer's function or NULL. */
static any_function *layered[COUNT_OF(entries)];
static any_function *const unlayered[COUNT_OF(entries)];

static size_t offset_of(const char *name)
{
    const struct entry *entry = entries;
    while (!string_equal(entry->name, name))
        entry++;
    return entry->offset;
}

static bool is_layers_loader(const struct redirected_library *library)
{
    Dl_info theirs, ours;
    return dladdr((const void *)library->calls[0].real, &theirs) &&
           dladdr((const void *)next_layer->clRetainKernel, &ours) &&
           theirs.dli_fbase == ours.dli_fbase;
}

/* A loader that knows layers has started this one by now, and then calls it by itself. */
static any_function *const *start_layer(const struct redirected_library *library)
{
    static cl_icd_dispatch loader;
    if (next_layer && !is_layers_loader(library))
        layer_report_second_loader();
    if (next_layer || library->call_count > COUNT_OF(entries))
        return unlayered;
    for (size_t i = 0; i < library->call_count; i++)
        memcpy((char *)&loader + offset_of(library->calls[i].name),
               (const void *)&library->calls[i].real, sizeof(any_function *));

    cl_uint count;
    const cl_icd_dispatch *layer;
    if (!loader.clGetKernelArgInfo ||
        clInitLayer(sizeof(loader) / sizeof(void *), &loader, &count, &layer) != CL_SUCCESS)
        return unlayered;
    for (size_t i = 0; i < library->call_count; i++)
        memcpy((void *)&layered[i], (const char *)layer + offset_of(library->calls[i].name),
               sizeof(any_function *));
    return layered;
}

EXPORT adapter_function jitc_opencl_call;
uintptr_t jitc_opencl_call(struct redirected_library *library, const struct redirected_call *call,
                           const uintptr_t args[MAX_CALL_ARGS])
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (!library->state) {
        pthread_mutex_lock(&lock);
        if (!library->state)
            library->state = (void *)start_layer(library);
        pthread_mutex_unlock(&lock);
    }
    any_function *function = library->state == layered ? layered[call - library->calls] : NULL;
    return call_with(function ?: call->real, args);
}
