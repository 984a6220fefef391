/* The kernels that are listed in a compilation's program so far, by symbol. */
#pragma once

#include "daemon/compiler/pipeline/compilation.h"

struct kernel_index;

/* It lives in the compilation's arena. */
struct kernel_index *kernel_index_new(struct compilation *comp);
jitc_kernel *kernel_index_find(const struct kernel_index *index, struct span symbol);
