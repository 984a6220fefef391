#include "client/slab.h"

#include <stdatomic.h>
#include <sys/mman.h>

#define SLAB_BYTES (2 * MIB)
#define LARGEST_ITEM (SLAB_BYTES / 4)
#define ALIGNMENT 64

struct slab {
    _Atomic size_t references;
    size_t used;
};

/* A huge page must be aligned to its size, which mmap() does not promise. */
static struct slab *slab_new(void)
{
    char *area =
        mmap(NULL, 2 * SLAB_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED)
        return NULL;
    size_t before = ALIGN_UP((uintptr_t)area, SLAB_BYTES) - (uintptr_t)area;
    if (before > 0)
        munmap(area, before);
    munmap(area + before + SLAB_BYTES, SLAB_BYTES - before);

    struct slab *slab = (void *)(area + before);
    madvise(slab, SLAB_BYTES, MADV_HUGEPAGE);
    *slab = (struct slab){ .references = 1, .used = ALIGNMENT };
    return slab;
}

void *slab_allocate(struct slab **current, size_t size, struct slab **ret_slab)
{
    size = ALIGN_UP(size, ALIGNMENT);
    if (size > LARGEST_ITEM)
        return NULL;
    if (!*current || (*current)->used + size > SLAB_BYTES) {
        slab_unref(*current);
        *current = slab_new();
    }

    struct slab *slab = *current;
    if (!slab)
        return NULL;
    slab->references++;
    slab->used += size;
    *ret_slab = slab;
    return (char *)slab + slab->used - size;
}

void slab_unref(struct slab *slab)
{
    if (slab && --slab->references == 0)
        munmap(slab, SLAB_BYTES);
}
