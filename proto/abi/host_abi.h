/* The calling convention of the host target, shared by the launch library and, compiled as
 * OpenCL C, by the builtins inside generated code.
 *
 * A kernel is a function that runs one work-item. It reads its arguments from a block laid out as
 * the metadata says, and finds everything else in the context, so generated code has no state. */
#pragma once

#include <stdint.h>

#define HOST_SUBGROUP_SIZE 8

/* A position in the source. The strings belong to the shared object. */
struct host_site {
    const char *function;
    const char *file;
    uint32_t line; /* 0 if the source has no line tables */
};

/* Code built with --trace links one of these, on its own stack, for each active function. */
struct host_frame {
    const struct host_frame *caller;
    const struct host_site *site;
};

/* What the lanes of a subgroup brought to one call. */
struct host_exchange {
    uint32_t active; /* bit i: lane i took part */
    uint32_t values[HOST_SUBGROUP_SIZE];
};

enum host_space { HOST_GLOBAL, HOST_LOCAL, HOST_PRIVATE };

struct host_context {
    const struct host_frame *frame; /* innermost; first, since traced code links its frames here */
    char *static_local;             /* the work-group's local variables */
    char *dynamic_local;            /* what the offsets in `local` arguments count from */

    uint64_t global_offset[3];
    uint64_t group_count[3];
    uint64_t group_id[3];
    uint32_t local_size[3];
    uint32_t local_id[3];
    uint32_t dimensions;

    uint32_t *printf_buffer;  /* as printf_format.h describes */
    uint32_t *printf_dropped; /* counts the calls that did not fit */

    /* Returns once every unfinished work-item of the group has called it. */
    void (*barrier)(struct host_context *context);
    /* Returns once no lane of the subgroup can still reach @site. The lanes that wait at the
     * smallest site go on together, so a front end decides the order of reconvergence. */
    const struct host_exchange *(*exchange)(struct host_context *context, uint32_t site,
                                            uint32_t value);
    /* Ends the launch and does not return. Both are null unless an assertion failed. */
    void (*trap)(struct host_context *context, const char *assertion, const struct host_site *site);
    enum host_space (*space_of)(struct host_context *context, const void *pointer);
};

typedef void host_kernel(const void *arguments, struct host_context *context);
