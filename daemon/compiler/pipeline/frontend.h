/* A language is a front end that ends in an LLVM module. Hooks return 0, or what
 * compilation_reject() or compilation_fail() returned. Any but `compile` may be NULL. */
#pragma once

#include "daemon/compiler/pipeline/compilation.h"

enum builtin_library {
    LIBRARY_OPENCL = 1, /* OpenCL C's builtins, which SPIR-V is translated to as well */
    LIBRARY_VENDOR = 2, /* NVIDIA's libdevice, or ROCm's math functions */
};

struct frontend {
    unsigned calls;           /* enum builtin_library: what its modules may need */
    bool may_flush_denormals; /* where that is faster, even if no option asks for it */
    bool has_exact_sqrt;      /* unless an option says otherwise */

    /* The language's options, other than -O0 to -O3, which every language has. */
    const struct option_spec *options;
    const struct option_spec *shared_options; /* a second table, such as clang_options */

    /* As a back end's `load`; what it lists is part of every back end's identity. */
    void (*load)(struct inventory *inventory);

    /* Makes a valid, unoptimized module for comp->target.source in comp->llvm.
     *
     * A function with a kernel's or a shader's calling convention is an entry point. It is listed
     * in comp->program afterwards, from its parameters and clang's kernel_arg_* metadata, unless
     * the front end has listed a kernel with that symbol itself, which any function may be.
     * Variables are exported if they have external linkage and are not constant, or are in
     * llvm.used. */
    int (*compile)(struct compilation *comp, LLVMModuleRef *ret_module);

    /* Makes SPIR-V rather than a module, for the target "spirv". */
    int (*compile_to_spirv)(struct compilation *comp, struct buffer *spirv);

    /* For JITC_OUTPUT_DESCRIPTION: fills in comp->program, also when it rejects the source. */
    int (*describe)(struct compilation *comp);
};
