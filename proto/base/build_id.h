/* The GNU build ID of an ELF object. Nothing here allocates. */
#pragma once

#include "proto/base/base.h"

#include <link.h>

/* Finds the ID in @notes, the bytes of a PT_NOTE segment whose p_align is @alignment. The bytes may
 * be damaged or cut short. The result points into them, and its data is NULL if there is no ID. */
struct span build_id_in_notes(struct span notes, size_t alignment);

/* The same for an object that is loaded at @base, given its program headers. */
struct span build_id_of_loaded(uintptr_t base, const ElfW(Phdr) * segments, size_t count);
