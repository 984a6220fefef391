/* What clang, lld and LLVM offer only to C++. These calls decide nothing: C types go in and out. */
#pragma once

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- clang.cpp ---- */

struct bridge_file {
    const char *data; /* followed by a NUL, and valid until clang returns */
    size_t size;
    uint64_t identity; /* equal for two paths that name one file */
};

enum bridge_clang_action {
    BRIDGE_CLANG_MODULE,     /* an unoptimized module */
    BRIDGE_CLANG_PRECOMPILE, /* a precompiled header */
    BRIDGE_CLANG_FLATTEN,    /* the source with its includes written out, between line markers */
};

struct bridge_clang_input {
    enum bridge_clang_action action;
    const char *const *args; /* of "clang -cc1" */
    size_t n_args;
    LLVMContextRef llvm;
    /* All that clang sees of a file system. Returns 0 or a negative errno. */
    int (*read_file)(void *context, const char *path, struct bridge_file *ret);
    void *context;
};

/* The caller disposes of whatever is not NULL. */
struct bridge_clang_output {
    LLVMModuleRef module;
    LLVMMemoryBufferRef bytes; /* the result of the other actions */
    LLVMMemoryBufferRef log;
    bool bad_arguments;
    bool read_clock; /* __DATE__, __TIME__ or __TIMESTAMP__ was expanded */
};

bool bridge_clang(const struct bridge_clang_input *input, struct bridge_clang_output *output);

/* ---- lld.cpp ---- */

/* Runs ld.lld. The caller disposes of *ret_log. Not reentrant. */
bool bridge_lld(const char *const *args, size_t n_args, LLVMMemoryBufferRef *ret_log);

/* ---- extract.cpp ---- */

/* Given a global that is referred to, returns the one to copy in its place, which may belong to
 * another module of the context. Clears *ret_define to have it declared only. */
typedef LLVMValueRef bridge_resolver(void *context, LLVMValueRef global, bool *ret_define);

/* Returns a new module of @roots and all that they reach, in the order in which it is reached. It
 * takes time in proportion to what is copied. The triple, the data layout, and with @with_metadata
 * the named metadata and assembly, are those of @model. Lazily loaded bodies are read as needed. */
LLVMModuleRef bridge_extract(LLVMModuleRef model, bool with_metadata, const LLVMValueRef *roots,
                             size_t n_roots, bridge_resolver *resolve, void *context);

/* ---- llvm.cpp ---- */

/* Unlike the C API's writer, this leaves out the symbol table, which only linkers read. */
LLVMMemoryBufferRef bridge_write_bitcode(LLVMModuleRef module);

/* Moves into @module what it needs of @library, and destroys @library. */
bool bridge_link_needed(LLVMModuleRef module, LLVMModuleRef library);

void bridge_erase_named_metadata(LLVMModuleRef module, const char *name);
void bridge_set_dso_local(LLVMValueRef global);
bool bridge_address_is_taken(LLVMValueRef function);

#ifdef __cplusplus
}
#endif
