#include "client/launch/guarded.h"

#include <sys/mman.h>

#include "proto/base/base.h"

#define ALIGNMENT 128
#define GUARD (64 * KIB) /* a multiple of every page size, and more than most strides */

static size_t mapped_size(size_t size)
{
    return GUARD + ALIGN_UP(size, GUARD) + GUARD;
}

static size_t block_offset(size_t size)
{
    return mapped_size(size) - GUARD - ALIGN_UP(size, ALIGNMENT);
}

void *guarded_new(size_t size)
{
    if (size > SIZE_MAX / 2)
        return NULL;

    char *map = mmap(NULL, mapped_size(size), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (map == MAP_FAILED)
        return NULL;
    if (mprotect(map + GUARD, ALIGN_UP(size, GUARD), PROT_READ | PROT_WRITE) < 0) {
        munmap(map, mapped_size(size));
        return NULL;
    }
    return map + block_offset(size);
}

void guarded_free(void *block, size_t size)
{
    if (block)
        munmap((char *)block - block_offset(size), mapped_size(size));
}
