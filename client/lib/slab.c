#include "client/lib/slab.h"

#include <stdatomic.h>
#include <sys/mman.h>

#define SLAB_BYTES (2 * MIB)
#define LARGEST_ITEM (SLAB_BYTES / 4)
#define ALIGNMENT 64

/* Pages are faulted in this many bytes at a time, so that they are still in the processor's cache
 * when they are filled. Huge pages are several times slower in a virtual machine that has given its
 * free ones to the host. */
#define POPULATED_BYTES (128 * KIB)

struct slab {
    _Atomic size_t references;
    size_t used;
};

static struct slab *slab_new(void)
{
    struct slab *slab =
        mmap(NULL, SLAB_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (slab == MAP_FAILED)
        return NULL;
    *slab = (struct slab){ .references = 1, .used = ALIGNMENT };
    return slab;
}

static void *take(struct slab *slab, size_t size)
{
    size_t start = slab->used;
    slab->used += size;
    size_t had = start == ALIGNMENT ? 0 : ALIGN_UP(start, POPULATED_BYTES);
    size_t needed = ALIGN_UP(slab->used, POPULATED_BYTES);
    if (needed > had)
        madvise((char *)slab + had, needed - had, MADV_POPULATE_WRITE);
    return (char *)slab + start;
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
    *ret_slab = slab;
    return take(slab, size);
}

void slab_unref(struct slab *slab)
{
    if (slab && --slab->references == 0)
        munmap(slab, SLAB_BYTES);
}
