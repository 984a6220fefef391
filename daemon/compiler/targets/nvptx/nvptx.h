/* What the NVIDIA and host targets share. Front ends make the same module for both, for NVPTX: its
 * calling convention passes vectors as they are, and libclc's library for it is plain LLVM IR. */
#pragma once

#include "daemon/compiler/pipeline/compilation.h"
#include "daemon/compiler/pipeline/inventory.h"

#define NVPTX_TRIPLE "nvptx64-nvidia-cuda"
#define PORTABLE_BUILTINS "libclc"
#define NVPTX_LIBRARY_COUNT 3
#define NVPTX_TWIN_PREFIX "__clang_ocl_kern_imp_"

/* For `load`: finds libclc, and says in the back end's `missing` if it cannot. */
void nvptx_load(struct inventory *inventory);

/* For `configure`: sets the extensions and the libraries, with @own before libclc, and adds
 * <assert.h> to @clang_args. */
int nvptx_configure(struct compilation *comp, struct target *target, struct span own,
                    const char *const *clang_args);

/* For `prepare`: refuses images and their like, turns assertions into calls of __assertfail, and
 * works around a fault of clang. */
int nvptx_prepare(struct compilation *comp, LLVMModuleRef module);
void nvptx_keep_unions_whole(struct compilation *comp, LLVMModuleRef module);

static inline bool nvptx_is_kernel(LLVMValueRef function)
{
    return LLVMGetFunctionCallConv(function) == LLVMPTXKernelCallConv;
}

/* clang moves a kernel's body to this function, so that other kernels can call it. Returns NULL if
 * there is none. */
LLVMValueRef nvptx_twin_of(struct compilation *comp, LLVMValueRef kernel);

/* Lays out @kernel's arguments, then its hidden ones, so that they are aligned in a block at
 * @block_address. With @local_offsets, a `local` pointer is passed as a 32-bit offset. */
int nvptx_lay_out_arguments(struct compilation *comp, jitc_kernel *kernel, uint32_t block_address,
                            bool local_offsets);

/* Returns the pointer for a `local` argument's @offset into the dynamic local memory, which, as in
 * CUDA, is any variable of that address space that is only declared. */
LLVMValueRef nvptx_build_local_pointer(LLVMBuilderRef builder, LLVMValueRef offset);

/* An index finds the program's kernels by their symbols. */
struct kernel_index;
struct kernel_index *kernel_index_new(struct compilation *comp);
jitc_kernel *kernel_index_find(const struct kernel_index *index, struct span symbol);
