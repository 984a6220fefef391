/* A built program as it is stored: its binaries, and what the driver said about it. */
#pragma once

#include "client/dropin/opencl/answers.h"

struct binary {
    struct span bytes;
};

struct kernel_snapshot {
    const char *name;
    struct answers answers;
};

struct snapshot {
    struct binary *binaries; /* one for each device */
    size_t binary_count;
    bool is_executable; /* else a compiled object or a library */
    struct answers answers;
    int32_t kernels_status; /* drivers differ in whether an object has no kernels, or is an error */
    struct kernel_snapshot *kernels; /* in the order of clCreateKernelsInProgram() */
    size_t kernel_count;
};

extern const struct schema snapshot_schema;

bool snapshot_would_be_executable(cl_program program, struct devices devices);

/* These ask the driver about @program, which is built for all of its @devices. The first fills in
 * the binaries alone. They return whether the driver gave everything. */
bool snapshot_take_binaries(cl_program program, struct devices devices, struct arena *arena,
                            struct snapshot *snapshot);
bool snapshot_take(cl_program program, struct devices devices, struct arena *arena,
                   struct snapshot *ret_snapshot);

/* Makes a program of the binaries, built if it is an executable. Returns NULL if the driver
 * refuses them. */
cl_program snapshot_load(const struct snapshot *snapshot, cl_context context,
                         struct devices devices, const char *options);

/* Links the programs that snapshot_load() makes of @objects. Returns NULL on any failure. */
cl_program snapshot_link(const struct snapshot *objects, size_t count, cl_context context,
                         struct devices devices, const char *options);

/* Returns NULL if there is none. */
const struct kernel_snapshot *snapshot_kernel(const struct snapshot *snapshot, const char *name);
