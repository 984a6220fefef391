#include "client/dropin/core/image.h"

#include <sys/mman.h>
#include <sys/param.h>

struct image image_of_map(const struct link_map *map)
{
    struct image image = { .base = map->l_addr, .dynamic = map->l_ld };
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)map->l_addr;
    if (header && memcmp(header->e_ident, ELFMAG, SELFMAG) == 0) {
        image.segments = (const Elf64_Phdr *)(map->l_addr + header->e_phoff);
        image.segment_count = header->e_phnum;
    }
    return image;
}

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
