/* C lets a compiler assume that signed arithmetic does not overflow. The vendors' compilers assume
 * it too, but an older LLVM draws fewer conclusions, so a hash or a random generator that works
 * with theirs could break with ours. */
#pragma once

#include "daemon/compiler/pipeline/compilation.h"

/* Makes signed arithmetic wrap, except where it counts by one or computes an array's index. There
 * the assumption lets neighbouring accesses share an address, and an overflow is a wild access with
 * any compiler. @module is unoptimized, and has no builtins yet. */
void overflow_wrap(struct compilation *comp, LLVMModuleRef module);
