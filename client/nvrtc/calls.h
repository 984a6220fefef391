/* What the audit module hands to the drop-in.
 *
 * NVRTC's functions take only integers and pointers, so one signature carries them all. That needs
 * no CUDA header, and covers the functions of versions that are newer than jitc. */
#pragma once

#include "proto/base.h"

#define NVRTC_MAX_CALLS 64
#define NVRTC_MAX_ARGS 8
#define NVRTC_SUCCESS 0

typedef int nvrtc_function(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
                           uintptr_t, uintptr_t);

struct nvrtc_call {
    const char *name;
    nvrtc_function *real;
};

/* One copy of NVRTC; a process may have loaded several versions. */
struct nvrtc_library {
    struct nvrtc_call calls[NVRTC_MAX_CALLS];
    size_t call_count;
    struct compiler *_Atomic compiler; /* the drop-in's; NULL at first */
};

static inline int nvrtc_forward(const struct nvrtc_call *call, const uintptr_t args[NVRTC_MAX_ARGS])
{
    return call->real(args[0], args[1], args[2], args[3], args[4], args[5], args[6], args[7]);
}

/* The drop-in's only export, which gets each call that can concern a program. */
__attribute__((visibility("default"))) int jitc_nvrtc_call(struct nvrtc_library *library,
                                                           const struct nvrtc_call *call,
                                                           const uintptr_t args[NVRTC_MAX_ARGS]);
