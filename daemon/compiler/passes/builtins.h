/* Builtin libraries: bitcode that stays open in the worker, and is linked a function at a time. */
#pragma once

#include "proto/base/base.h"

#include <llvm-c/Core.h>

#define BUILTINS_MAX_LIBRARIES 8
#define BUILTINS_MAX_CONSTANTS 12

struct compilation;

/* An integer variable that a library leaves for its user to define. */
struct builtin_constant {
    const char *name;
    uint64_t value;
    /* If this is not NULL, only functions whose names start with it see the value. */
    const char *only_for;
};

/* Each list ends at its first empty element. */
struct builtins {
    /* Bitcode that lasts as long as the process. The first library to define a symbol supplies it,
     * to the program and to the other libraries alike. An overload of __jitc_NAME takes the
     * place of the same overload of NAME for the program only, so it can call that one. */
    struct span libraries[BUILTINS_MAX_LIBRARIES];
    struct builtin_constant constants[BUILTINS_MAX_CONSTANTS];
};

/* Defines what @module declares and @builtins have. The functions take on the
 * processor, features and denormal mode of the module's own. */
int builtins_link_from(struct compilation *comp, const struct builtins *builtins,
                       LLVMModuleRef module);
/* Does the same with the builtins of the compilation's target. */
int builtins_link(struct compilation *comp, LLVMModuleRef module);

/* Defines `static struct span NAME(void)`, the bytes of a file of the source or build tree, with a
 * NUL after them. Being in the executable, they are part of its identity. The object must depend
 * on the file in its module.mk, and BUILD_DIR is where the build tree is. */
#define EMBED_FILE(name, path)                                                                     \
    __asm__(".pushsection .rodata\n.balign 16\n" #name "_start:\n.incbin \"" path "\"\n" #name     \
            "_end:\n.byte 0\n.popsection");                                                        \
    __attribute__((visibility("hidden"))) extern const char name##_start[], name##_end[];          \
    static struct span name(void)                                                                  \
    {                                                                                              \
        return span_of(name##_start, (uintptr_t)name##_end - (uintptr_t)name##_start);             \
    }
