#pragma once

#include <llvm-c/Core.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Turns the constant expressions through which instructions use @global into instructions. */
void bridge_expand_constant_users(LLVMValueRef global);

#ifdef __cplusplus
}
#endif
