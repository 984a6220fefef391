/* Runs a compute shader as jitc's native code, with the arguments that its metadata asks for. */
#pragma once

#include "client/include/jitc-launch.h"
#include "tests/shaders/work.h"

/* Leaves what it wrote in the resources' data. Exits if anything fails. */
void native_dispatch(jitc_device *device, const jitc_result *shader, struct work *work);
