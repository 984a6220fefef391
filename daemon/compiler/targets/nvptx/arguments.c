/* The argument block of a kernel. */
#include <sys/param.h>

#include "daemon/compiler/ir/edit.h"
#include "daemon/compiler/targets/nvptx/nvptx.h"

#define DYNAMIC_LOCAL "__jitc_dynamic_local"
#define DYNAMIC_LOCAL_ALIGNMENT 128 /* that of long16, OpenCL's largest type */

/* The most that CUDA passes to a kernel, on GPUs since Volta. */
#define ARGUMENTS_MAX 32764

int nvptx_lay_out_arguments(struct compilation *comp, jitc_kernel *kernel, uint32_t block_address,
                            bool local_offsets)
{
    uint64_t end = block_address;
    kernel->args_alignment = 1;
    for (size_t i = 0; i < kernel->arg_count + kernel->hidden_arg_count; i++) {
        jitc_arg *arg = i < kernel->arg_count
                            ? kernel_arg(kernel, i)
                            : (jitc_arg *)kernel->hidden_args[i - kernel->arg_count];
        if (local_offsets && arg->kind == JITC_ARG_LOCAL)
            arg->size = arg->alignment = sizeof(uint32_t);
        end = ALIGN_UP(end, arg->alignment);
        arg->offset = (uint32_t)(end - block_address);
        end += arg->size;
        kernel->args_alignment = MAX(kernel->args_alignment, arg->alignment);
    }
    if (end - block_address > ARGUMENTS_MAX)
        return compilation_reject(comp, "the arguments of %s take more than %d bytes", kernel->name,
                                  ARGUMENTS_MAX);
    kernel->args_size = (uint32_t)(end - block_address);
    return 0;
}

LLVMValueRef nvptx_build_local_pointer(LLVMBuilderRef builder, LLVMValueRef offset)
{
    LLVMModuleRef module =
        LLVMGetGlobalParent(LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder)));
    LLVMTypeRef byte = LLVMInt8TypeInContext(LLVMGetBuilderContext(builder));
    LLVMValueRef memory = LLVMGetNamedGlobal(module, DYNAMIC_LOCAL);
    if (!memory) {
        memory = LLVMAddGlobalInAddressSpace(module, LLVMArrayType2(byte, 0), DYNAMIC_LOCAL,
                                             SPACE_LOCAL);
        LLVMSetAlignment(memory, DYNAMIC_LOCAL_ALIGNMENT);
    }
    return LLVMBuildGEP2(builder, byte, memory, &offset, 1, "");
}
