/* Whether a compile used __DATE__ or __TIME__. NVRTC reads the clock in every compile, so watching
 * it does not tell. For a text that may use them, it compiles a copy of the program with a false
 * time. */
#pragma once

#include "client/dropin/core/watch.h"

/* Takes the watch of a program that has just been compiled. */
bool clock_was_unused(struct watch *watch);
