/* What CUDA and HIP need of clang and LLVM beyond the C API. */
#pragma once

#include <llvm-c/Core.h>

#ifdef __cplusplus
extern "C" {
#endif

/* An attribute with a kernel's name as a programmer would write it: "ns::scale<float>". */
#define BRIDGE_KERNEL_NAME "jitc-name"

/* Given a clang::CodeGenerator that has finished, gives each kernel its name, its cluster's size,
 * its __maxnreg__, and the metadata on its parameters that clang writes only for OpenCL. Marks the
 * variables of BRIDGE_KEEP_DEVICE_VARIABLES as initialized from outside, unless they are const. */
void bridge_annotate(void *code_generator);

/* Stands for a % in an asm statement that clang would not take. PTX has no use for it. */
#define BRIDGE_ASM_PERCENT '`'

/* Puts each of those back. */
void bridge_restore_asm(LLVMModuleRef module);

/* Deletes the variables whose names start with @prefix, and their places in llvm.used. */
void bridge_erase_variables(LLVMModuleRef module, const char *prefix);

#ifdef __cplusplus
}
#endif
