#include "client/lib/batch/slab.h"

#include <stdatomic.h>
#include <sys/mman.h>

#define SLAB_BYTES (2 * MIB)
#define MAX_PIECE_BYTES (SLAB_BYTES / 6)
#define PIECE_ALIGNMENT 64

/* A huge page takes a tenth of this, unless the kernel must compact memory for it, or a hypervisor
 * has taken its memory back. Small pages are then much faster. */
#define SLOW_HUGE_PAGE_US 1000

/* This is Linux 5.14's MADV_POPULATE_WRITE, which glibc 2.28 has no name for. */
#define ADVICE_POPULATE_WRITE 23

struct slab {
    atomic_uint references;
    size_t used;
};

static char *map_aligned(void)
{
    char *area =
        mmap(NULL, 2 * SLAB_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED)
        return NULL;
    size_t before = SLAB_BYTES - (uintptr_t)area % SLAB_BYTES;
    munmap(area, before);
    if (before < SLAB_BYTES)
        munmap(area + before + SLAB_BYTES, SLAB_BYTES - before);
    return area + before;
}

static struct slab *slab_new(struct slabs *slabs)
{
    struct slab *slab = (struct slab *)map_aligned();
    if (!slab)
        return NULL;
    uint64_t started_us = clock_us(CLOCK_THREAD_CPUTIME_ID);
    madvise(slab, SLAB_BYTES, slabs->huge_pages_are_slow ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
    madvise(slab, SLAB_BYTES, ADVICE_POPULATE_WRITE);
    *slab = (struct slab){ .references = 1, .used = PIECE_ALIGNMENT };
    if (clock_us(CLOCK_THREAD_CPUTIME_ID) - started_us > SLOW_HUGE_PAGE_US)
        slabs->huge_pages_are_slow = true;
    return slab;
}

void slab_give_back(struct slab *slab, void *piece, size_t size)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t start = (size_t)((char *)piece - (char *)slab);
    size_t first = ALIGN_UP(start, page), end = (start + size) / page * page;
    if (first < end) {
        /* Otherwise the kernel would fill the hole again, to make the huge page whole. */
        madvise(slab, SLAB_BYTES, MADV_NOHUGEPAGE);
        madvise((char *)slab + first, end - first, MADV_DONTNEED);
    }
    if (--slab->references == 0)
        munmap(slab, SLAB_BYTES);
}

void slabs_finish(struct slabs *slabs)
{
    struct slab *slab = MOVE(slabs->current);
    if (slab)
        slab_give_back(slab, (char *)slab + slab->used, SLAB_BYTES - slab->used);
}

void *slabs_take(struct slabs *slabs, size_t size, struct slab **ret_slab)
{
    slabs->asked_bytes += size;
    if (slabs->asked_bytes < SLAB_BYTES || size > MAX_PIECE_BYTES)
        return NULL;

    struct slab *slab = slabs->current;
    if (!slab || slab->used + size > SLAB_BYTES) {
        /* The little that is left of a full slab is not worth splitting its huge page for. */
        if (slab)
            slab_give_back(slab, slab, 0);
        slab = slabs->current = slab_new(slabs);
    }
    if (!slab)
        return NULL;

    void *piece = (char *)slab + slab->used;
    slab->used += ALIGN_UP(size, PIECE_ALIGNMENT);
    slab->references++;
    *ret_slab = slab;
    return piece;
}
