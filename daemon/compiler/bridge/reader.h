/* What reading a client's LLVM IR needs beyond the C API. */
#pragma once

#include <llvm-c/Core.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* These return a verified module or NULL, where the C API would end the process at an invalid one
 * with debug information. The caller disposes of *ret_log in either case. */
LLVMModuleRef bridge_read_ir_text(LLVMContextRef context, LLVMMemoryBufferRef text,
                                  const char *default_layout, LLVMMemoryBufferRef *ret_log);
LLVMModuleRef bridge_read_ir_bitcode(LLVMContextRef context, LLVMMemoryBufferRef bitcode,
                                     LLVMMemoryBufferRef *ret_log);

/* Whether only one kind of machine has this intrinsic. */
bool bridge_is_target_intrinsic(LLVMValueRef function);

/* A type of the module's that has another size or other offsets under @layout, or NULL. */
LLVMTypeRef bridge_find_type_that_moves(LLVMModuleRef module, const char *layout);

/* For flags that are numbers. One that is cleared stays, as 0. */
bool bridge_module_flag_is_set(LLVMModuleRef module, const char *name);
void bridge_clear_module_flag(LLVMModuleRef module, const char *name);

/* The caller frees it. */
char *bridge_data_layout(const char *triple);

#ifdef __cplusplus
}
#endif
