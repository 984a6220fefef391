/* Name expressions, and the names that kernels are listed under. */
#pragma once

#include "daemon/compiler/pipeline/compilation.h"

/* Makes the compilation's source take the address of each expression, which instantiates templates.
 * This must come before any file is looked up. */
int names_add_to_source(struct compilation *comp);

/* Lists the lowered names and the kernels in comp->program, and exports what was named. */
int names_collect(struct compilation *comp, LLVMModuleRef module);
