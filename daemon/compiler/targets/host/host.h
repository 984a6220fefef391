/* The steps that turn a module for NVPTX into one for the CPU; proto/abi/host_abi.h has the
 * result's calling convention. */
#pragma once

#include <gelf.h>

#include "daemon/compiler/pipeline/compilation.h"

/* Makes each function keep a frame on the context's list, with its line if there are line tables.
 */
void host_add_tracing(struct compilation *comp, LLVMModuleRef module);

/* Makes code fail as a GPU's does: a trap ends the launch, and dividing by zero is no fault. */
void host_tame_faults(struct compilation *comp, LLVMModuleRef module);

/* Moves local variables to the context's memory, and sets each kernel's local_memory. */
int host_place_local_variables(struct compilation *comp, LLVMModuleRef module);

/* A unit's hook sees no metadata, so it leaves the size of each kernel's private variables in a
 * symbol for reflection to read. */
void host_record_stack_sizes(LLVMModuleRef module);
void host_read_stack_sizes(struct compilation *comp, Elf *elf);

/* The back end's `lower`. */
int host_lower(struct compilation *comp, LLVMModuleRef module, const char *data_layout);
