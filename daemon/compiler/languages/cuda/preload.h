/* NVIDIA's headers for small floats take several times longer to parse than a kernel takes to
 * compile, so one that a source begins with is made a part of its prelude. */
#pragma once

#include "daemon/compiler/pipeline/compilation.h"

/* The last such header among the source's first lines, as long as those are only comments and
 * includes that cannot change its meaning. NULL if there is none. */
const char *preload_find(struct compilation *comp);
