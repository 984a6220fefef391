/* The layer's side of a cl_program that was made from source or linked. */
#pragma once

#include "client/dropin/core/cached.h"
#include "client/dropin/opencl/driver.h"
#include "client/dropin/opencl/job.h"

#include <pthread.h>

/* One build, from its call for as long as its program has a use for it. */
struct build {
    struct cached_build cached;
    const struct driver *driver;
    struct digest key;
    enum call_kind kind;
    cl_context context;
    struct devices devices;
    const char *options;
    struct snapshot *objects; /* the binaries of a link's inputs */
    size_t object_count;

    struct snapshot snapshot;  /* set once it is served or stored */
    cl_program shadow;         /* see shadow.h */
    struct build *prev, *next; /* in the list of builds with a shadow */
    struct build *older;       /* in the program's list of retired builds */
};

void build_free(struct build *build);
DEFINE_CLEANUP(struct build *, build_free)

struct program {
    cl_program handle; /* with one reference of the layer's, so that it cannot be reused */
    struct buffer source;
    _Atomic unsigned users; /* the application's references, kernels, and calls under way */
    _Atomic unsigned kernel_count;

    pthread_mutex_t lock; /* recursive, since a context's error callback may call back */
    struct build *served;
    struct build *retired; /* no longer served, but kernels may still be theirs */
    struct build *object;  /* an object that the driver built, for the keys of links */
    bool is_linked;
    uint64_t job; /* the helper's, for the last build; or 0 */

    /* For a call that is sent to the shadow, but has to report the program. */
    build_callback *callback;
    void *callback_data;

    UT_hash_handle hh;
};

/* Starts to follow @handle, of which the application has one reference. Returns it locked, as
 * program_lock() does. */
struct program *program_add(cl_program handle);

/* Returns NULL if the layer does not follow @handle. */
struct program *program_lock(cl_program handle);
void program_unlock(struct program *program);
DEFINE_CLEANUP(struct program *, program_unlock)
#define LOCKED_PROGRAM CLEANUP(program_unlockp) struct program *

/* Makes the real program answer again. */
void program_retire_served(struct program *program);

/* Counts one user less, and frees @program after the last. */
void program_drop(struct program *program);

/* The source of @program without the random constant that PyOpenCL appends. The constant is never
 * used, and is there to get past drivers' caches, which may overlook an edited header. */
struct span program_stable_source(const struct program *program);

/* The driver's program that has the code: the shadow, or else @handle. @program may be NULL. */
cl_program program_with_code(const struct program *program, cl_program handle);
