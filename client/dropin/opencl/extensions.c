/* Vendors' calls that take a built program. An application gets them by name and calls the driver
 * directly, which after a hit would find the program unbuilt. So it is given functions that put the
 * shadow in its place. */
#include "client/dropin/opencl/program.h"

/* Each of these has the program as its second argument, and at most ten integers and pointers. */
/* clang-format off */
#define EXTENSIONS(X)                                                                              \
    X(clEnqueueReadGlobalVariableINTEL) X(clEnqueueWriteGlobalVariableINTEL)                       \
    X(clEnqueueReadHostPipeINTEL) X(clEnqueueWriteHostPipeINTEL)                                   \
    X(clGetDeviceFunctionPointerINTEL) X(clGetDeviceGlobalVariablePointerINTEL)                    \
    X(clGetProfileDataDeviceIntelFPGA)
/* clang-format on */

#define OTHER_PARAMETERS                                                                           \
    uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f, uintptr_t g, uintptr_t h, uintptr_t i,     \
        uintptr_t j
typedef cl_int extension_function(void *first, cl_program handle, OTHER_PARAMETERS);

/* Several drivers may have a function of one name, so that of the program's driver is looked up. */
static extension_function *resolve(const char *name, cl_program *handle)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    struct devices devices = answer_ask_devices((struct subject){ ON_PROGRAM, .object = *handle },
                                                CL_PROGRAM_DEVICES, &arena);
    if (devices.count == 0)
        return NULL;

    LOCKED_PROGRAM program = program_lock(*handle);
    *handle = program_with_code(program, *handle);
    return next_layer->clGetExtensionFunctionAddressForPlatform(driver_platform_of(devices.ids[0]),
                                                                name);
}

#define DEFINE_WRAPPER(name)                                                                       \
    static cl_int wrap_##name(void *first, cl_program handle, OTHER_PARAMETERS)                    \
    {                                                                                              \
        extension_function *real = resolve(#name, &handle);                                        \
        return real ? real(first, handle, c, d, e, f, g, h, i, j) : CL_INVALID_PROGRAM;            \
    }
EXTENSIONS(DEFINE_WRAPPER)

#define ROW_OF(name) { #name, wrap_##name },
static const struct wrapper {
    const char *name;
    extension_function *function;
} wrappers[] = { EXTENSIONS(ROW_OF) };

static void *wrapped(const char *name, void *real)
{
    for (size_t i = 0; real && i < COUNT_OF(wrappers); i++)
        if (string_equal(wrappers[i].name, name))
            return wrappers[i].function;
    return real;
}

void *layer_get_extension(const char *name)
{
    return wrapped(name, next_layer->clGetExtensionFunctionAddress(name));
}

void *layer_get_platform_extension(cl_platform_id platform, const char *name)
{
    return wrapped(name, next_layer->clGetExtensionFunctionAddressForPlatform(platform, name));
}
