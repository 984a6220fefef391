/* Lowers calls of OpenCL C's printf. Both forms check each format against its arguments first, and
 * return 0 or what compilation_reject() returned. They run before the builtins are linked. */
#pragma once

#include "daemon/compiler/pipeline/compilation.h"

/* Each call writes a record, laid out as proto/abi/printf_format.h says, to the memory that
 * `global void *__printf_alloc(uint size)` returns. Fills comp->program.printf_formats. */
int printf_lower_to_buffer(struct compilation *comp, LLVMModuleRef module);

/* Each call goes to CUDA's vprintf(), which knows no vectors and few length modifiers. */
int printf_lower_to_vprintf(struct compilation *comp, LLVMModuleRef module);
