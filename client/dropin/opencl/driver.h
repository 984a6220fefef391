/* Which OpenCL driver a device belongs to, and how drivers differ. */
#pragma once

#include "client/dropin/core/compiler.h"
#include "client/dropin/opencl/layer.h"

#define UNKNOWN_DRIVER_NAME "opencl"

struct driver_traits {
    const char *platform; /* how CL_PLATFORM_NAME starts */
    struct compiler_traits compiler;
    const char *const *option_variables; /* their options are added to those of every build */
    bool binary_needs_helper;            /* see deferred.h */
    /* clCreateKernelsInProgram() is safe on an object. Intel's runtime crashes. */
    bool lists_kernels_of_objects;
    bool programs_count_in_context; /* each is one of its context's references */
    /* A source that the compiler rejects leaves nothing of an earlier build, and a callback is then
     * called and changes nothing else. */
    bool rejects_cleanly;

    /* Returns jitc's name for @device, or NULL. It is NULL for a driver that takes no code of jitc.
     */
    const char *(*target_of)(cl_device_id device, struct arena *arena);
    uint32_t request_flags;

    /* Returns the options with which a binary acts as the source did with @options. It is NULL for
     * a driver that needs no others. */
    const char *(*options_for_binary)(cl_device_id device, const char *options,
                                      struct arena *arena);
};

struct driver {
    const struct driver_traits *traits;
    struct compiler *compiler; /* NULL if it cannot be identified */
    cl_platform_id platform;
    struct driver *next;
};

cl_platform_id driver_platform_of(cl_device_id device);

/* Returns NULL if memory runs out. The driver lasts as long as the process. */
const struct driver *driver_of(cl_device_id device);

/* The kinds of options.h that a build with @options has. @options may be NULL. */
unsigned driver_option_kinds(const struct driver *driver, const char *options);

/* Whether a variable is set from which @driver takes options. */
bool driver_adds_options(const struct driver *driver);

/* Adds to @key what can change the code for @device. */
void driver_hash_device(cl_device_id device, struct arena *arena, struct hasher *key);

/* Digests @device with its driver's identity and variables, so that another process can tell
 * whether it has the same. The digest is zero if the driver cannot be identified. */
struct digest driver_identify_device(cl_device_id device);
