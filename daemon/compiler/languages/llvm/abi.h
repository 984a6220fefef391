/* A module's triple chooses among the ABIs of its target. */
#pragma once

#include "daemon/compiler/pipeline/compilation.h"

/* Sets the compilation up for the triple of @module, which is the target's own if it states none.
 * Refuses a triple, a calling convention or an intrinsic that the target does not have. */
int abi_adopt(struct compilation *comp, LLVMModuleRef module);
