/* Memory for the results of a large batch, for which page faults would be half of the client's
 * work. A slab has its pages brought in at once, as one huge page where that is quick. */
#pragma once

#include "proto/base/base.h"

struct slab;

/* Where one batch is in its slabs. All zeros is the beginning. */
struct slabs {
    struct slab *current;
    size_t asked_bytes;
    bool huge_pages_are_slow;
};

void slabs_finish(struct slabs *slabs);

/* Returns @size bytes of *@ret_slab, or NULL if they had better come from malloc(). */
void *slabs_take(struct slabs *slabs, size_t size, struct slab **ret_slab);

/* Frees the pages that are this piece's alone, and the slab with its last piece. Any thread may. */
void slab_give_back(struct slab *slab, void *piece, size_t size);
