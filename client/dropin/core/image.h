/* An ELF object as the dynamic linker has mapped it. Nothing here allocates or takes a lock, so it
 * also serves inside the dynamic linker's callbacks. */
#pragma once

#include "proto/base/base.h"

#include <link.h>

struct image {
    uintptr_t base;
    const Elf64_Phdr *segments;
    size_t segment_count;
    const Elf64_Dyn *dynamic;
};

struct image image_of_info(const struct dl_phdr_info *info);

/* These return 0 or NULL for what the object lacks. */
const Elf64_Phdr *image_segment(const struct image *image, uint32_t type);
const Elf64_Phdr *image_segment_at(const struct image *image, const void *address);
uint64_t image_value(const struct image *image, int64_t tag);
void *image_table(const struct image *image, int64_t tag);

const char *image_string(const struct image *image, uint64_t offset);
const char *image_soname(const struct image *image); /* empty if it has none */
Elf64_Sym *image_symbols(const struct image *image, size_t *ret_count);

/* Calls @visit with each word that holds the address of a function from another object, until it
 * returns something other than 0. Returns that, or 0. */
typedef int import_visitor(const struct image *image, const char *name, uint64_t *word,
                           void *context);
int image_visit_imports(const struct image *image, import_visitor *visit, void *context);

/* Changes a word, even of a read-only page. Only one thread may call at a time. Returns 0 or a
 * negative code. */
int image_write(const struct image *image, uint64_t *word, uint64_t value);
