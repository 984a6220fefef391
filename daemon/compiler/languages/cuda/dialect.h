/* CUDA and HIP are dialects of one language. A source is compiled as NVRTC or hiprtc would, with a
 * prelude that needs no file of the client's. If that fails it may be one with host code, and is
 * compiled as nvcc or hipcc would, with the host's headers. */
#pragma once

#include "daemon/compiler/languages/clang/clang.h"

struct dialect {
    const char *name;    /* for clang's -x, and in the names of its preludes */
    const char *backend; /* the only one that it can be compiled for */
    const char *refusal; /* of any other target */

    const char *directory;      /* where the vendor installs its headers */
    const char *runtime_header; /* one that tells whether they are there */
    const char *advice;         /* what to install for them */

    /* Adds the arguments that a prelude depends on, or fails at a wrong option. */
    int (*add_args)(struct compilation *comp, struct clang_args *args);
    /* Applies the options that clang has no argument for. May be NULL. */
    void (*finish)(struct compilation *comp, LLVMModuleRef module);
};

/* Refuses @option, which asks for relocatable code, for an output that nothing can link to. */
int dialect_check_relocatable(struct compilation *comp, const char *option);

/* A front end's hooks. */
int dialect_compile(struct compilation *comp, const struct dialect *dialect,
                    LLVMModuleRef *ret_module);
int dialect_describe(struct compilation *comp, const struct dialect *dialect);
