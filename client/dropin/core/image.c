#include "client/dropin/core/image.h"

#include <sys/mman.h>
#include <sys/param.h>

struct image image_of_info(const struct dl_phdr_info *info)
{
    struct image image = { info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum, NULL };
    const Elf64_Phdr *dynamic = image_segment(&image, PT_DYNAMIC);
    if (dynamic)
        image.dynamic = (const Elf64_Dyn *)(image.base + dynamic->p_vaddr);
    return image;
}

const Elf64_Phdr *image_segment(const struct image *image, uint32_t type)
{
    for (size_t i = 0; i < image->segment_count; i++)
        if (image->segments[i].p_type == type)
            return &image->segments[i];
    return NULL;
}

const Elf64_Phdr *image_segment_at(const struct image *image, const void *address)
{
    for (size_t i = 0; i < image->segment_count; i++) {
        const Elf64_Phdr *segment = &image->segments[i];
        if (segment->p_type == PT_LOAD &&
            (uintptr_t)address - image->base - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

uint64_t image_value(const struct image *image, int64_t tag)
{
    for (const Elf64_Dyn *entry = image->dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

void *image_table(const struct image *image, int64_t tag)
{
    /* glibc has added the base already, unless the dynamic section is read-only. */
    uint64_t address = image_value(image, tag);
    return (void *)(address && address < image->base ? address + image->base : address);
}

const char *image_string(const struct image *image, uint64_t offset)
{
    return (const char *)image_table(image, DT_STRTAB) + offset;
}

const char *image_soname(const struct image *image)
{
    uint64_t offset = image_value(image, DT_SONAME);
    return offset ? image_string(image, offset) : "";
}

/* A GNU hash table has no count. The last symbol is at the end of the chain that starts last. */
static size_t count_by_gnu_hash(const uint32_t *table)
{
    uint32_t bucket_count = table[0];
    uint32_t first_hashed = table[1];
    const uint32_t *buckets = table + 4 + 2 * (size_t)table[2];
    const uint32_t *chains = buckets + bucket_count;

    uint32_t last = 0;
    for (uint32_t i = 0; i < bucket_count; i++)
        last = MAX(last, buckets[i]);
    if (last < first_hashed)
        return first_hashed;
    while (!(chains[last - first_hashed] & 1))
        last++;
    return (size_t)last + 1;
}

Elf64_Sym *image_symbols(const struct image *image, size_t *ret_count)
{
    const uint32_t *hash = image_table(image, DT_HASH);
    const uint32_t *gnu_hash = image_table(image, DT_GNU_HASH);
    *ret_count = hash ? hash[1] : gnu_hash ? count_by_gnu_hash(gnu_hash) : 0;
    return image_table(image, DT_SYMTAB);
}

static int visit_relocations(const struct image *image, const Elf64_Rela *table, size_t first,
                             size_t bytes, import_visitor *visit, void *context)
{
    const Elf64_Sym *symbols = image_table(image, DT_SYMTAB);
    const char *strings = image_string(image, 0);
    int r = 0;
    for (size_t i = first; table && r == 0 && i < bytes / sizeof(*table); i++) {
        const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(table[i].r_info)];
        if (symbol != symbols && symbol->st_shndx == SHN_UNDEF)
            r = visit(image, strings + symbol->st_name,
                      (uint64_t *)(image->base + table[i].r_offset), context);
    }
    return r;
}

int image_visit_imports(const struct image *image, import_visitor *visit, void *context)
{
    return visit_relocations(image, image_table(image, DT_JMPREL), 0,
                             image_value(image, DT_PLTRELSZ), visit, context)
               ?: visit_relocations(image, image_table(image, DT_RELA),
                                    image_value(image, DT_RELACOUNT), image_value(image, DT_RELASZ),
                                    visit, context);
}

/* The dynamic linker protects the pages of PT_GNU_RELRO with both ends rounded down. */
static bool is_relro(const struct image *image, uintptr_t page, uintptr_t page_mask)
{
    const Elf64_Phdr *relro = image_segment(image, PT_GNU_RELRO);
    return relro && page >= ((image->base + relro->p_vaddr) & page_mask) &&
           page < ((image->base + relro->p_vaddr + relro->p_memsz) & page_mask);
}

int image_write(const struct image *image, uint64_t *word, uint64_t value)
{
    const Elf64_Phdr *segment = image_segment_at(image, word);
    if (!segment)
        return -EFAULT;

    uintptr_t page_size = (uintptr_t)getpagesize();
    uintptr_t page = (uintptr_t)word & -page_size;
    int protection = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    bool read_only = !(segment->p_flags & PF_W) || is_relro(image, page, -page_size);

    if (read_only && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) < 0)
        return negative_errno();
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
    if (read_only)
        mprotect((void *)page, page_size, protection);
    return 0;
}
