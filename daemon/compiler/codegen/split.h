/* Cuts a program into units that are compiled apart. How it is cut depends on the program alone,
 * and a kernel's unit holds nothing of the others, nor of where the source came from. */
#pragma once

#include "daemon/compiler/pipeline/compilation.h"

/* Marks, in a unit, the declaration of a variable that another unit defines. */
#define SPLIT_SHARED_MARK "jitc.shared"

struct split {
    LLVMModuleRef module;
    const struct target *target;
    size_t unit_count;
    LLVMValueRef *functions; /* those exported; if the program is cut, each has a unit */
    size_t function_count;
    LLVMValueRef *variables; /* those exported or shared, which together have the last unit */
    size_t variable_count;
    bool is_cut;
};

/* Changes @module, which is then good only for split_unit(). */
struct split split_plan(struct compilation *comp, LLVMModuleRef module);

/* Returns the bitcode of a unit. */
LLVMMemoryBufferRef split_unit(const struct split *split, size_t index);

/* The kernel that @unit was cut out for, or NULL for the unit of a whole program or its variables.
 */
LLVMValueRef split_kernel_of(LLVMModuleRef unit);
