/* Reading the ELF files that back ends make, through libelf. */
#pragma once

#include "daemon/compiler/pipeline/compilation.h"

#include <gelf.h>

DEFINE_CLEANUP(Elf *, elf_end)

/* Returns NULL unless @bytes, which it borrows, are an ELF file. */
Elf *elf_open_bytes(struct span bytes);

/* The first section of this name, or NULL. */
Elf_Scn *elf_find_section(Elf *elf, const char *name);

/* Sets each kernel's code_offset and code_size from its symbol, and its descriptor_offset if it has
 * a descriptor. */
int elf_locate_kernels(struct compilation *comp, Elf *elf);
