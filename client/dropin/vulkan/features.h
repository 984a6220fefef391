/* The two features that the layer turns on for its own use. Neither adds a call, or changes what a
 * driver does for a program that does not use it. */
#pragma once

#include "client/dropin/vulkan/instance.h"
#include "proto/base/arena.h"

struct features {
    bool can_probe;    /* FAIL_ON_PIPELINE_COMPILE_REQUIRED may be used */
    bool has_feedback; /* creation feedback may be asked for */
};

/* Adds them to @info as far as it can. @api_version is the device's. */
struct features features_add(const struct instance *instance, VkPhysicalDevice physical,
                             uint32_t api_version, VkDeviceCreateInfo *info, struct arena *arena);
