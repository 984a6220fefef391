#pragma once

#include "daemon/compiler/languages/clang/clang.h"

/* Gives what clang_compile() does, and sooner if the source is mostly functions that it does not
 * call, as one that includes a large library is. */
int large_source_compile(struct compilation *comp, const struct clang_args *args,
                         LLVMModuleRef *ret_module);
