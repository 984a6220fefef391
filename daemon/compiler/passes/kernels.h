/* A module's entry points. */
#pragma once

#include "daemon/compiler/pipeline/compilation.h"

/* Adds to comp->program those that the front end has not listed, with their arguments laid out as
 * the members of a struct. */
void kernels_list(struct compilation *comp, LLVMModuleRef module);

/* Makes all but the kernels and the exported variables internal, and drops what is then dead. */
void kernels_internalize_rest(struct compilation *comp, LLVMModuleRef module);
