/* Hands one pointer from a kernel down to the functions that want it, so that none needs a global.
 * Code asks for it by calling `void *__jitc_context(void)`. */
#pragma once

#include "daemon/compiler/pipeline/compilation.h"

#define CONTEXT_FUNCTION "__jitc_context"

LLVMValueRef context_build_call(LLVMBuilderRef builder);

/* Gives a last parameter to each function that asks for the context or calls one that does.
 * Afterwards only kernels ask. */
int context_pass_down(struct compilation *comp, LLVMModuleRef module);

/* Replaces the calls in @function that ask for the context with @context. */
void context_supply(LLVMValueRef function, LLVMValueRef context);
