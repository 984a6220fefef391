/* The driver's programs that hold the code of a hit, unknown to the application. */
#pragma once

#include "client/dropin/opencl/program.h"

#define REASON_REAL_PROGRAM "a call needed the real program"

/* Makes the shadow of @build from its snapshot. Returns whether the driver took it. */
bool shadow_load(struct build *build);

/* Makes the shadow of @build, a link that was served, by linking after all. From then on the shadow
 * answers every query. Returns whether the driver could. */
bool shadow_link(struct build *build);

/* Gives up the shadow of @build to the caller. Returns NULL if it has none. */
cl_program shadow_take(struct build *build);
