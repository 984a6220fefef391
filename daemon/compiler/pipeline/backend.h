/* A back end is a family of targets that share an ABI, as a row of hooks. The pipeline is:
 *
 *     configure              -> comp->target
 *     the front end          -> a module
 *     (the kernels are listed in comp->program; all else is internalized; the dead is dropped)
 *     prepare
 *     (comp->target.builtins are linked and internalized)
 *     lower
 *     for each unit: start, (optimize), finish, (refuse undefined symbols), (emit)
 *     link
 *     reflect
 *
 * A unit is the whole program or, where the target allows it, one kernel and what it reaches.
 * Units are compiled on several threads and are cached. Every other hook runs on the main thread.
 *
 * Hooks return 0, or what compilation_reject() or compilation_fail() returned. Any but the first
 * three may be NULL. */
#pragma once

#include "daemon/compiler/passes/builtins.h"
#include "daemon/compiler/pipeline/options.h"
#include "proto/base/buffer.h"

#include <llvm-c/TargetMachine.h>

struct inventory;
struct compilation;

/* LLVM treats some unknown names as fatal, so these come from our tables, never from a client. */
struct machine {
    const char *triple;
    const char *cpu;
    const char *features; /* "+a,-b", or empty */
};

/* What a request's target and options come to. Strings are constant or in the compilation's arena.
 */
struct target {
    struct machine source;  /* what front ends make the module for */
    struct machine machine; /* what code is emitted for; if that differs, `lower` converts */
    uint32_t wave_size;
    unsigned optimization; /* 0 to 3; set before `configure` */
    LLVMCodeGenFileType emits;
    bool stays_whole;          /* the units of kernels could not be joined */
    bool constants_are_scarce; /* constant memory has no room for a copy for each kernel */
    bool passes_are_reusable;  /* they keep no pointer into the last module that they emitted */
    bool generator_remembers;  /* LLVM's output would show what its code generator did before */

    const char *const *clang_args;  /* more for clang -cc1, up to a NULL; or NULL */
    const char *const *opencl_args; /* likewise, for OpenCL C alone */
    const char *opencl_extensions;  /* changes to clang's defaults, as for -cl-ext=; or NULL */
    struct builtins builtins;
    const char *const *loader_symbols;  /* those that may stay undefined, up to a NULL; or NULL */
    const char *missing_builtin_advice; /* a note to follow an undefined builtin, or NULL */
};

/* A triple that a client's LLVM IR may have. */
struct abi {
    const char *triple;
    const char *pattern;    /* of its normalized spellings */
    const char *intrinsics; /* the prefix of the machine's own, or NULL */
    unsigned kernel_convention;
    /* For a graphics driver's triple, sets the compilation up to make what that driver loads. */
    void (*use_for_graphics)(struct compilation *comp);
};

struct backend {
    const char *name;
    const struct abi *abis;            /* up to an empty one */
    const struct option_spec *options; /* beyond the front end's */

    /* Once, before the sandbox closes and no file can be opened: initializes LLVM's target, loads
     * libraries, and lists in @inventory the targets and all that can change their results. */
    void (*load)(struct inventory *inventory);
    /* Whether a target's name is of this family, valid or not. */
    bool (*claims)(const char *target);
    int (*configure)(struct compilation *comp, struct target *target);

    /* For a target that is not reached through LLVM, this replaces all the hooks below. */
    int (*compile)(struct compilation *comp, struct buffer *binary);

    int (*prepare)(struct compilation *comp, LLVMModuleRef module);
    /* Whatever has external linkage after this is exported. */
    int (*lower)(struct compilation *comp, LLVMModuleRef module);
    /* The effect of these two is cached, so it may depend on nothing but @module. Any thread may
     * call. `finish` returns false after adding an error to @log. */
    void (*start)(LLVMModuleRef module);
    bool (*finish)(LLVMModuleRef module, struct buffer *log);
    /* For a target whose units are text that needs more than being put end to end. */
    void (*merge)(const struct span *texts, size_t count, struct buffer *out);
    /* Makes the binary of the units' objects or texts. Text has a NUL after it. */
    int (*link)(struct compilation *comp, const struct span *objects, size_t count,
                struct buffer *binary);
    /* Completes comp->program. */
    int (*reflect)(struct compilation *comp, struct span binary);
};
