/* To LLVM, `restrict` says that nothing else writes what a pointer reaches while the function runs.
 * On a GPU other work-items do, through their copies of the pointer, so LLVM would keep a stale
 * value across a barrier. */
#pragma once

#include "daemon/compiler/pipeline/compilation.h"

/* Takes `restrict` from the functions that may synchronize with other work-items, except where
 * nobody writes. The builtins must have been linked. */
void restrict_limit(struct compilation *comp, LLVMModuleRef module);
