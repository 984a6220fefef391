/* clang tells LLVM that a program keeps every rule of C, and LLVM deletes the paths on which one is
 * broken. GPU code breaks some of them on purpose, and the vendors' compilers let it. These calls
 * take the assumptions back; docs/languages.md lists them. */
#pragma once

#include "daemon/compiler/pipeline/compilation.h"

/* These are the assumptions that clang can be told not to make. A branch on an uninitialized
 * variable would delete all that follows it, so variables start as zero. That would cost stores for
 * a large array, which stays in memory, where LLVM draws no such conclusion. */
#define ASSUMPTIONS_CLANG_ARGS                                                                     \
    "-fno-strict-return", "-fno-finite-loops", "-ftrivial-auto-var-init=zero",                     \
        "-ftrivial-auto-var-init-max-size=128"

/* For a module that clang has just made of a user's source. */
void assumptions_drop(struct compilation *comp, LLVMModuleRef module);

/* For any language, once the builtins are linked: lets an argument or a result be uninitialized, as
 * that of a shuffle is in the lanes that nobody reads. */
void assumptions_allow_undefined(LLVMModuleRef module);
