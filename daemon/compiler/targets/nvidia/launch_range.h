#pragma once

#include <stdint.h>

/* What OpenCL has and a CUDA launch lacks. With --global-offset these follow a kernel's own
 * arguments, in this order. The builtins include this file too. */
struct launch_range {
    uint64_t global_offset[3];
    uint32_t dimensions;
};
