/* Finds and reads ROCm's device libraries. */
#pragma once

#include "daemon/compiler/pipeline/inventory.h"

struct rocm {
    const char *directory; /* NULL if none was found */
    struct span opencl, ocml, ockl;
    struct span hip; /* may be empty */
};

/* Takes the device-libs setting if there is one. Otherwise it takes the first of ROCM_PATH and
 * /opt/rocm that LLVM can read and that is no older than the toolchain's own, or else those. A
 * bundled toolchain keeps to its own. Every place that is tried is watched, so a ROCm that is
 * installed later is noticed. */
struct rocm rocm_find(struct inventory *inventory);
