/* Name expressions, and the names that kernels are listed under. */
#pragma once

#include "daemon/compiler/pipeline/compilation.h"

/* Makes the job's source take the address of each expression, which instantiates templates. This
 * must come before any file is looked up. */
int names_add_to_source(struct job *job);

/* Lists the lowered names and the kernels in job->program, and exports what was named. */
int names_collect(struct job *job, LLVMModuleRef module);
