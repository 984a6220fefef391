#pragma once

#include "client/include/jitc-launch.h"
#include "tests/piglit/config.h"

/* Runs one case. Returns 0 if it passes; else a negative code, with the reason in @why. */
int check_case(jitc_device *device, jitc_module *module, const struct test_case *test,
               struct buffer *why);
