/* Asks the HIP runtime for a device's target, without its headers. */
#pragma once

#include "proto/base/base.h"

#include <dlfcn.h>
#include <stdio.h>

#define HIP_TARGET_BYTES 64

/* hipDeviceProp_t differs between versions. In each, it is smaller than this, and the first text
 * after the device's name and UUID is gcnArchName. */
#define HIP_PROPERTIES_BYTES 8192
#define HIP_PROPERTIES_NAME_BYTES 288

/* Writes a target such as "gfx90a:sramecc+:xnack-", and returns whether there is one. @runtime is a
 * handle of libamdhip64. */
static inline bool hip_device_target(void *runtime, int device, char target[HIP_TARGET_BYTES])
{
    _Alignas(max_align_t) char properties[HIP_PROPERTIES_BYTES] = "";
    int (*get_properties)(void *, int) =
        dlsym(runtime, "hipGetDevicePropertiesR0600") ?: dlsym(runtime, "hipGetDeviceProperties");
    if (!get_properties || get_properties(properties, device) != 0)
        return false;
    const char *name = memmem(properties + HIP_PROPERTIES_NAME_BYTES,
                              sizeof(properties) - HIP_PROPERTIES_NAME_BYTES, "gfx", 3);
    return name && snprintf(target, HIP_TARGET_BYTES, "%s", name) < HIP_TARGET_BYTES;
}
