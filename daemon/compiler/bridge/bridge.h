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
    BRIDGE_CLANG_CHECK,      /* nothing but diagnostics */
    BRIDGE_CLANG_TOKENS,     /* calls of on_token(), from the preprocessor alone */
};

enum bridge_token_kind {
    BRIDGE_TOKEN_OTHER,
    BRIDGE_TOKEN_IDENTIFIER,
    BRIDGE_TOKEN_STATIC,
    BRIDGE_TOKEN_INLINE,
    BRIDGE_TOKEN_PUNCTUATION,
    BRIDGE_TOKEN_PRAGMA, /* its text is the rest of the line */
    BRIDGE_TOKEN_FILE,   /* another file begins, or an includer goes on; it has no text */
};

struct bridge_token {
    enum bridge_token_kind kind;
    const char *text;
    size_t size;
    size_t identifier; /* numbers the different identifiers from 0, as they first appear */
    /* This holds all else that a warning can depend on: spacing, indentation, macros and system
     * headers. */
    uint32_t setting;
};

/* Changes to declarations that clang has no argument for. */
enum bridge_clang_change {
    /* A union with members that have padding, and whatever holds it, is passed through memory. */
    BRIDGE_PASS_UNIONS_IN_MEMORY = 1,
    /* C99's plain `inline` defines the function, weakly. */
    BRIDGE_DEFINE_INLINE_FUNCTIONS = 2,
    /* The source's static __device__ and __constant__ variables are marked as used. */
    BRIDGE_KEEP_DEVICE_VARIABLES = 4,
    /* No code is made for a device function that nothing calls. */
    BRIDGE_SKIP_UNUSED_DEVICE_FUNCTIONS = 8,
    /* clang takes what NVRTC does, as tolerance.cpp lists it. The module needs
       bridge_restore_asm(). */
    BRIDGE_TOLERATE_AS_NVRTC = 16,
    /* A variable outside functions is __device__ unless it says otherwise. */
    BRIDGE_DEFAULT_TO_DEVICE_VARIABLES = 32,
    /* The module has its kernels and exports in the source's order, then what they reach, and
     * nothing else. It is then the same whether or not headers were precompiled. */
    BRIDGE_SETTLE_ORDER = 64,
};

struct bridge_word {
    const char *text;
    size_t size;
};

/* Follows the preprocessor through the start of a source. A definition is loose if it is a -D or
 * -U, or stands in the source outside any #if. */
struct bridge_observer {
    void *context;
    void (*on_start)(void *context);
    /* Gets, once, each identifier whose being a macro matters: all that are read, other than in
     * the bodies of definitions and as the names of loose ones. */
    void (*on_name)(void *context, struct bridge_word name);
    /* Gets the pragmas of the whole source, however far the rest is followed. */
    void (*on_pragma)(void *context, struct bridge_word line);
    /* __has_include has found no file of this name. */
    void (*on_absent)(void *context, struct bridge_word name);
    /* An included file has ended, and the source goes on at @offset, which is 0 after the command
     * line. @tokens counts all so far. Returns whether to follow further. */
    bool (*on_return)(void *context, size_t offset, size_t tokens);
};

/* How to go on from a chain of precompiled headers that the caller has checked. */
struct bridge_resumption {
    uint32_t counter; /* the next __COUNTER__ */
    /* The source is read from the first of these, and after each definition from the next. */
    const size_t *offsets;
    size_t offset_count;
    /* Gives the path by which the file at @path was first found, or NULL if that is @path. It gets
     * the input's context. */
    const char *(*first_path)(void *context, const char *path);
};

struct bridge_clang_input {
    enum bridge_clang_action action;
    unsigned changes;        /* enum bridge_clang_change */
    const char *const *args; /* of "clang -cc1" */
    size_t n_args;
    LLVMContextRef llvm;
    /* clang sees no file system but this callback, which returns 0 or a negative errno. */
    int (*read_file)(void *context, const char *path, struct bridge_file *ret);
    void *context;
    /* May be NULL. Gets the clang::CodeGenerator of a source without errors, while the AST lives.
     */
    void (*inspect)(void *code_generator);
    const struct bridge_observer *observer;     /* may be NULL */
    const struct bridge_resumption *resumption; /* may be NULL */
    /* The files that the precompiled headers were made from, in order. */
    const char *const *precompiled_paths;
    size_t precompiled_path_count;
    /* May be NULL. Says whether to pass over the body of a function. */
    bool (*skips_body)(void *context, const char *name);
    void (*on_token)(void *context, const struct bridge_token *token);
};

/* Kinds of error that a front end can give advice on. */
enum bridge_error {
    BRIDGE_ERROR_MISSING_FILE = 1,
    BRIDGE_ERROR_UNKNOWN_NAME = 2,
    BRIDGE_ERROR_UNKNOWN_WARNING = 4, /* in a -W option */
    BRIDGE_ERROR_NEEDS_IMAGES = 8,
};

struct bridge_errors {
    unsigned count;
    unsigned kinds; /* enum bridge_error */
};

/* The caller disposes of whatever is not NULL. */
struct bridge_clang_output {
    LLVMModuleRef module;
    LLVMMemoryBufferRef precompiled;
    LLVMMemoryBufferRef log;
    struct bridge_errors errors;
    bool bad_arguments;
    uint32_t counter; /* the next __COUNTER__ after a precompiled header */
    bool may_differ;  /* the result with precompiled headers may not be that of their text */
    bool read_clock;  /* __DATE__, __TIME__ or __TIMESTAMP__ was expanded */
    bool read_path;   /* __FILE__ was expanded to the source's own path */
    bool skipped_needed_body; /* of a function that the module would have had */
    bool has_local_externs;   /* a body declares something that the rest of the source may too */
};

bool bridge_clang(const struct bridge_clang_input *input, struct bridge_clang_output *output);

/* ---- directives.cpp ---- */

struct bridge_directive {
    size_t begin, end;                /* from the "#" to the start of the next line */
    struct bridge_word name, operand; /* the first two tokens, or empty where not identifiers */
};

typedef bool bridge_directive_handler(void *context, const struct bridge_directive *directive);

/* Gives @handler the directives that @text starts with, until it returns false or other tokens
 * come. A NUL follows @text. */
void bridge_scan_directives(const char *text, size_t size, bool is_cxx,
                            bridge_directive_handler *handler, void *context);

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

/* Moves the other @modules into the first, and destroys them. Returns @count, or the index of the
 * one that failed. LLVMLinkModules2() would walk all that is linked so far for each. */
size_t bridge_link_all(const LLVMModuleRef *modules, size_t count);

/* Moves into @module what it needs of @library, and destroys @library. */
bool bridge_link_needed(LLVMModuleRef module, LLVMModuleRef library);

/* Deletes the globals that nothing exported can reach. */
void bridge_remove_dead_globals(LLVMModuleRef module);

/* Replaces the loads of @variable by @value, in the functions whose names start with @prefix, and
 * deletes the branches that are then not taken. */
void bridge_fold_loads(LLVMValueRef variable, LLVMValueRef value, const char *prefix);

void bridge_unname_types(LLVMModuleRef module);
void bridge_erase_global(LLVMValueRef global);
void bridge_erase_named_metadata(LLVMModuleRef module, const char *name);
bool bridge_address_is_taken(LLVMValueRef function);

/* The -W option that clang controls a warning of LLVM's with, such as "pass-failed". */
const char *bridge_warning_group(LLVMDiagnosticInfoRef diagnostic);

/* Turns the constant expressions through which instructions use @global into instructions. */
void bridge_expand_constant_users(LLVMValueRef global);

/* The name as a programmer wrote it. The caller frees it. */
char *bridge_demangle(const char *symbol);

/* Has @handler called, in place of LLVM's abort, when an allocation fails. */
void bridge_on_out_of_memory(void (*handler)(void));

/* ---- generator.cpp ---- */

/* LLVM's optimizer and code generator for one machine, set up once for any number of modules. One
 * thread may use it at a time. */
struct bridge_generator;

/* Takes over @machine. */
struct bridge_generator *bridge_generator_new(LLVMTargetMachineRef machine, unsigned optimization,
                                              LLVMCodeGenFileType emits);
void bridge_generator_free(struct bridge_generator *generator);

/* A function attribute that keeps the passes on functions and loops away. */
#define BRIDGE_ALREADY_OPTIMIZED "jitc-optimized"

/* Which instance of the code generator's passes emits a module. */
enum bridge_passes { BRIDGE_OWN_PASSES, BRIDGE_PASSES_TO_KEEP, BRIDGE_KEPT_PASSES };

/* These report errors to the module's context. */
void bridge_optimize(struct bridge_generator *generator, LLVMModuleRef module);
LLVMMemoryBufferRef bridge_emit(struct bridge_generator *generator, LLVMModuleRef module,
                                enum bridge_passes which);

/* ---- amdgpu.cpp ---- */

struct bridge_amd_chip {
    const char *name;
    unsigned generation;
    bool is_generic;
    bool has_wave32;
    bool has_xnack;
    bool has_sramecc;
    bool has_fast_denormals;
};

/* Gives the chips that LLVM knows, one by one. Returns false past the last. */
bool bridge_get_amd_chip(size_t index, struct bridge_amd_chip *ret_chip);

#ifdef __cplusplus
}
#endif
