/* --compiler=jitc: jitc compiles the source, and the driver only loads the code. */
#pragma once

#include "client/dropin/opencl/program.h"

/* Gives @build its snapshot and shadow, and reports it. Returns false if jitc was not asked to
 * compile, or cannot, which it also reports. */
bool native_build(const struct program *program, struct build *build);
