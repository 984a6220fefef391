/* What can be made of a SPIR-V module, whether it is the request's source or comes from a shader
 * language. Both calls apply the request's specialization constants, describe the entry points in
 * comp->program, and return as a front end's hooks do. */
#pragma once

#include "daemon/compiler/pipeline/compilation.h"

int spirv_to_llvm(struct compilation *comp, struct span binary, LLVMModuleRef *ret_module);

/* Adds the module to @out. What shaderc has just made needs no validation for this. */
int spirv_to_spirv(struct compilation *comp, struct span binary, bool validate, struct buffer *out);
