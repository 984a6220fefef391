/* The key of a graphics pipeline or library. */
#pragma once

#include "client/dropin/vulkan/key.h"

struct key key_of_graphics(struct device *device, const VkGraphicsPipelineCreateInfo *info);
