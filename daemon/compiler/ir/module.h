/* Small things that many steps do to an LLVM module. */
#pragma once

#include "proto/base/buffer.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>

DEFINE_CLEANUP(LLVMModuleRef, LLVMDisposeModule)
DEFINE_CLEANUP(LLVMMemoryBufferRef, LLVMDisposeMemoryBuffer)
DEFINE_CLEANUP(LLVMBuilderRef, LLVMDisposeBuilder)
DEFINE_CLEANUP(LLVMContextRef, LLVMContextDispose)
DEFINE_CLEANUP(char *, LLVMDisposeMessage)

/* Work-group and constant memory have these numbers for AMD and NVIDIA alike. */
#define ADDRESS_SPACE_LOCAL 3
#define ADDRESS_SPACE_CONSTANT 4

/* The body of these may delete the element that it is at. */
#define FOR_EACH_LLVM(type, item, first, next)                                                     \
    for (type item = (first), item##_next = NULL; item && (item##_next = next(item), true);        \
         item = item##_next)
#define FOR_EACH_FUNCTION(item, module)                                                            \
    FOR_EACH_LLVM(LLVMValueRef, item, LLVMGetFirstFunction(module), LLVMGetNextFunction)
#define FOR_EACH_VARIABLE(item, module)                                                            \
    FOR_EACH_LLVM(LLVMValueRef, item, LLVMGetFirstGlobal(module), LLVMGetNextGlobal)
#define FOR_EACH_ALIAS(item, module)                                                               \
    FOR_EACH_LLVM(LLVMValueRef, item, LLVMGetFirstGlobalAlias(module), LLVMGetNextGlobalAlias)
#define FOR_EACH_BLOCK(item, function)                                                             \
    FOR_EACH_LLVM(LLVMBasicBlockRef, item, LLVMGetFirstBasicBlock(function), LLVMGetNextBasicBlock)
#define FOR_EACH_INSTRUCTION(item, block)                                                          \
    FOR_EACH_LLVM(LLVMValueRef, item, LLVMGetFirstInstruction(block), LLVMGetNextInstruction)
#define FOR_EACH_USE(item, value)                                                                  \
    FOR_EACH_LLVM(LLVMUseRef, item, LLVMGetFirstUse(value), LLVMGetNextUse)
/* Functions, then variables, then aliases. */
#define FOR_EACH_GLOBAL(item, module)                                                              \
    FOR_EACH_LLVM(LLVMValueRef, item, module_first_global(module), module_next_global)

LLVMValueRef module_first_global(LLVMModuleRef module);
LLVMValueRef module_next_global(LLVMValueRef global);

/* The function, variable or alias of this name, or NULL. */
LLVMValueRef module_find_global(LLVMModuleRef module, const char *name);

#define WARNING_GROUPS 5

/* What the -W options say of one of clang's groups for LLVM's warnings. */
struct warning_group {
    bool is_off;
    bool is_error;
    bool is_never_error;
};

/* Where LLVM's warnings and errors go. */
struct diagnostics {
    struct buffer *log;
    bool hide_warnings;
    bool warnings_are_errors;
    struct warning_group groups[WARNING_GROUPS];
    bool failed; /* there has been an error */
};

/* Takes note of the option that is "-W" and then @text. */
void diagnostics_take_option(struct diagnostics *diagnostics, const char *text);

/* A context that reports to @diagnostics, which must outlive it. */
LLVMContextRef module_new_context(struct diagnostics *diagnostics);

/* Returns NULL, having reported to the context, if @bitcode is damaged. */
LLVMModuleRef module_read_bitcode(LLVMContextRef context, struct span bitcode);

/* Appends the module as text. */
void module_print(LLVMModuleRef module, struct buffer *out);

/* Runs a pipeline, spelled as for `opt -passes`. @machine may be NULL. */
void module_run_passes(LLVMModuleRef module, const char *passes, LLVMTargetMachineRef machine);

/* Makes a global private to its module. */
void global_internalize(LLVMValueRef global);
bool global_is_local(LLVMValueRef global);
/* Whether @global is an element of llvm.used or llvm.compiler.used, perhaps through a cast. */
bool global_is_marked_used(LLVMValueRef global);

bool function_is_kernel(LLVMValueRef function);

/* The value of a function's string attribute; its data is NULL if it has none. */
struct span function_attribute(LLVMValueRef function, const char *name);
/* Sets it, or removes it if the data of @value is NULL. */
void function_set_attribute(LLVMValueRef function, const char *name, struct span value);

/* These read, add and remove a function's attribute that has no value, such as "noinline". */
bool function_is_marked(LLVMValueRef function, const char *name);
void function_mark(LLVMValueRef function, const char *name);
void function_unmark(LLVMValueRef function, const char *name);

/* A node of metadata attached to a function or a variable, or NULL. */
LLVMMetadataRef global_metadata(LLVMValueRef global, const char *kind);

static inline const char *value_name(LLVMValueRef value)
{
    size_t size = 0;
    const char *name = LLVMGetValueName2(value, &size);
    return size > 0 ? name : "";
}

static inline unsigned attribute_kind(const char *name)
{
    return LLVMGetEnumAttributeKindForName(name, strlen(name));
}

static inline unsigned metadata_kind(LLVMContextRef context, const char *name)
{
    return LLVMGetMDKindIDInContext(context, name, (unsigned)strlen(name));
}

static inline struct span memory_buffer_span(LLVMMemoryBufferRef buffer)
{
    return span_of(LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer));
}
