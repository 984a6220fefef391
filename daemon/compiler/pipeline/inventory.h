/* The toolchain as the worker finds it when it starts. Front ends and back ends take what they
 * need through these calls, so that all of it is in their identity and is watched for changes.
 * The executable and the shared libraries that it is linked with are covered already. */
#pragma once

#include "daemon/compiler/pipeline/places.h"
#include "proto/wire/messages.h"

/* These come from the command line, and are NULL where the daemon has no setting. */
struct worker_settings {
    const char *device_libs;
    const char *rocm_path;
    const char *cuda_dir;
};

struct inventory {
    struct worker_settings settings;
    struct places places;
    struct arena arena; /* lasts as long as the process */
    struct toolchain toolchain;
    struct backend_info
        *backend;           /* the one being loaded, for it to describe; NULL in a front end */
    struct hasher identity; /* takes anything else that can change a result */
    size_t loaded_objects;  /* how many of the loader's have been added */
};

/* Reads a file into memory for good, with a NUL after it. Its data is NULL if it cannot be read. */
struct span inventory_read(struct inventory *inventory, const char *path);

/* Whether @path exists, for a file whose contents do not matter. */
bool inventory_exists(struct inventory *inventory, const char *path);

/* Loads a shared library for good, and adds its build ID. Returns dlopen()'s handle, or NULL. */
void *inventory_dlopen(struct inventory *inventory, const char *path);

/* Lists a target of the back end being loaded. The strings must last. */
void inventory_add_target(struct inventory *inventory, const char *name, const char *builtins,
                          uint32_t wave_size);

/* Adds the executable and the shared libraries that have been loaded since the last call. */
void inventory_add_process(struct inventory *inventory);
