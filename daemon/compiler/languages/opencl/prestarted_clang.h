#pragma once

#include "daemon/compiler/languages/clang/clang.h"

/* As clang_run(), for an @input that makes a module with @args. The compilation may get a new
 * context. */
int prestarted_clang_run(struct compilation *comp, const struct clang_args *args,
                         const struct bridge_clang_input *input, LLVMModuleRef *ret_module);

/* Gets clang ready for another source with the last one's settings. */
void prestarted_clang_renew(void);
