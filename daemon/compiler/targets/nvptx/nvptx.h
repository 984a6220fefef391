/* What the NVIDIA and host targets share. Front ends make the same module for both, for NVPTX: its
 * calling convention passes vectors as they are, and libclc's library for it is plain LLVM IR. */
#pragma once

#include "daemon/compiler/passes/casts.h"
#include "daemon/compiler/pipeline/files.h"
#include "daemon/compiler/pipeline/inventory.h"
#include "daemon/compiler/pipeline/kernel_index.h"

#define NVPTX_TRIPLE "nvptx64-nvidia-cuda"
#define PORTABLE_BUILTINS "libclc"
#define NVPTX_HEADERS TOOLCHAIN_HEADERS "/portable"
/* These give OpenCL C an <assert.h>, and keep it from being taken for CUDA C++. */
#define NVPTX_OPENCL_ARGS "-internal-isystem", (NVPTX_HEADERS), "-U__CUDA_ARCH__", CASTS_CLANG_ARG
#define NVPTX_LIBRARY_COUNT 3
#define NVPTX_TWIN_PREFIX "__clang_ocl_kern_imp_"

/* For `load`: finds libclc, and says in the back end's `missing` if it cannot. */
void nvptx_load(struct inventory *inventory);

/* For `configure`: sets the extensions and the libraries, with @own before libclc. */
int nvptx_configure(struct compilation *comp, struct target *target, struct span own);

/* For `prepare`: refuses images and their like, turns assertions into calls of __assertfail, and
 * works around a fault of clang. */
int nvptx_prepare(struct compilation *comp, LLVMModuleRef module);
void nvptx_keep_unions_whole(struct compilation *comp, LLVMModuleRef module);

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
