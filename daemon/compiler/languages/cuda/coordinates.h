/* threadIdx and its kin are variables of ordinary types in a source, and registers in a GPU. */
#pragma once

#include "daemon/compiler/pipeline/compilation.h"

/* Makes each function that uses one of them read the registers instead. */
void coordinates_lower(struct compilation *comp, LLVMModuleRef module);
