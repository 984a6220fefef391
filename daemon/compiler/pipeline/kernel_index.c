#include "daemon/compiler/pipeline/kernel_index.h"

struct kernel_index {
    size_t count;
    jitc_kernel *kernels[]; /* sorted by symbol */
};

static int compare_kernels(const void *a, const void *b)
{
    return strcmp((*(jitc_kernel *const *)a)->symbol, (*(jitc_kernel *const *)b)->symbol);
}

struct kernel_index *kernel_index_new(struct compilation *comp)
{
    size_t count = comp->program.kernel_count;
    struct kernel_index *index =
        arena_alloc(&comp->arena, 1, sizeof(*index) + count * sizeof(*index->kernels));
    for (; index->count < count; index->count++)
        index->kernels[index->count] = compilation_kernel(comp, index->count);
    qsort(index->kernels, count, sizeof(*index->kernels), compare_kernels);
    return index;
}

jitc_kernel *kernel_index_find(const struct kernel_index *index, struct span symbol)
{
    CLEANUP(freep) char *name = strndup(symbol.data, symbol.size);
    const jitc_kernel *key = &(jitc_kernel){ .symbol = name };
    jitc_kernel **found =
        bsearch(&key, index->kernels, index->count, sizeof(*index->kernels), compare_kernels);
    return found ? *found : NULL;
}
