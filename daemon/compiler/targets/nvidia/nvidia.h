/* The steps of the NVIDIA back end. */
#pragma once

#include "daemon/compiler/pipeline/compilation.h"

#define NVIDIA_WARP_SIZE 32
#define NVIDIA_MAX_GROUP_SIZE 1024
#define SMALL_ARGUMENTS_MAX 4352

/* What ptxas does differently from one generation to the next. This is the back end's state. */
struct generation {
    uint32_t small_arguments_address;
    uint32_t large_arguments_address;
    uint32_t reserved_local_memory; /* what the system takes, and a cubin counts */
};

/* Where ptxas starts a block of arguments of this @size in constant memory. It is there that they
 * are aligned, so this moves those with an alignment above 16. */
static inline uint32_t nvidia_arguments_address(const struct compilation *comp, uint32_t size)
{
    const struct generation *generation = comp->backend_state;
    return size <= SMALL_ARGUMENTS_MAX ? generation->small_arguments_address
                                       : generation->large_arguments_address;
}

/* Gives the kernels the convention of whoever will launch them, and lays out their arguments. */
int nvidia_lower(struct compilation *comp, LLVMModuleRef module);

/* A `constant` pointer can point to a buffer, which is in global memory, and constant memory holds
 * only 64 KiB. Where either matters, nvidia_lower() marks the module, and after optimization this
 * moves all that is constant to global memory. */
void nvidia_mark_constants_global(LLVMModuleRef module);
void nvidia_move_constants(LLVMModuleRef module);

/* Before the builtins are linked: gives the program's own atomics their order. */
void nvidia_order_atomics(LLVMModuleRef module);
/* After the optimizer: gives them their scope. One with a single thread's scope had to hold back
 * only the optimizer, and becomes a relaxed one for the GPU. */
void nvidia_scope_atomics(LLVMModuleRef module);

/* The same address, as a pointer to another space. */
LLVMValueRef nvidia_build_reinterpret(LLVMBuilderRef builder, LLVMValueRef pointer, unsigned space);

/* Kernels are compiled apart as far as PTX, and then merged into one text. These come before
 * the program is cut, after a unit is optimized, and at the end. */
void nvidia_spell_variables(LLVMModuleRef module);
void nvidia_isolate_unit(LLVMModuleRef unit);
void nvidia_merge_units(const struct span *texts, size_t count, struct buffer *out);

/* Merges the units into the texts to give the assembler, each with a NUL after it. */
const struct span *nvidia_group_units(const struct span *texts, size_t count, struct arena *arena,
                                      size_t *ret_count);

/* Sets what each kernel uses, from nvJitLink's report. Fails if that has the arguments elsewhere
 * than the metadata does. */
int nvidia_read_report(struct compilation *comp, const char *report);
