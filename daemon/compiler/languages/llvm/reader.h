/* LLVM IR that comes from a client. */
#pragma once

#include "daemon/compiler/pipeline/compilation.h"

bool ir_is_bitcode(struct span bytes);

/* Reads text or bitcode into the compilation's context, and verifies it. @name is for the log. Text
 * that states no data layout is read with @layout, unless that is NULL. */
int ir_read(struct compilation *comp, const char *name, struct span bytes, const char *layout,
            LLVMModuleRef *ret_module);
