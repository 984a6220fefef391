/* The headers that CUDA and HIP have in the worker. */
#pragma once

#include "daemon/compiler/pipeline/files.h"
#include "daemon/compiler/pipeline/inventory.h"

#define PRELUDES TOOLCHAIN_HEADERS "/device"
/* Without the host's headers: clang's, and stand-ins for the C library's and the runtimes'. */
#define STAND_INS TOOLCHAIN_HEADERS "/device/stand-ins"
/* Without the host's headers: what must come before the user's own copy of NVIDIA's headers. */
#define WRAPPERS TOOLCHAIN_HEADERS "/device/wrappers"

void device_headers_load(struct inventory *inventory);

/* The folder that has all of clang's headers. */
const char *device_headers_of_clang(void);

/* One of clang's headers that could not be read, or NULL. */
const char *device_headers_missing(void);
