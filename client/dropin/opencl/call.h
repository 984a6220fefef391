/* The way through the cache of a call of clBuildProgram(), clCompileProgram() or clLinkProgram().
 */
#pragma once

#include "client/dropin/opencl/program.h"

struct call {
    enum call_kind kind;
    cl_program handle;  /* a link's is its result */
    cl_context context; /* the application gives it only for a link */
    struct devices devices;
    const char *options;
    cl_uint input_count; /* headers to compile with, or programs to link */
    const cl_program *inputs;
    const char **header_names;
    build_callback *callback;
    void *callback_data;
    bool was_rejected_cleanly; /* set by call_try_cache(); see struct driver_traits */
};

/* Whether any driver must refuse @call for its arguments alone. */
bool call_is_malformed(const struct call *call);

/* Sends @call to the driver as it stands. */
cl_int call_forward(struct call *call);

/* Tries @call through the cache, for the locked @program or for a link with NULL, and calls no
 * callback. Returns false if it is left to the driver, else true with its status. */
bool call_try_cache(struct call *call, struct program *program, cl_int *ret_status);

/* Counts a call that is left to the driver. */
void call_report_passed(cl_device_id device, const char *reason);
