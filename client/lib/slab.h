/* Memory for the results of a large batch. Faulting their pages in one by one would be most of the
 * batch's time, so they get many at once. A slab is unmapped with the last result in it. */
#pragma once

#include "proto/base/base.h"

struct slab;

/* Returns @size bytes, aligned to 64, from *@current or from a new slab that replaces it, and a
 * reference to that slab. Returns NULL for a size that is better left to malloc(). */
void *slab_allocate(struct slab **current, size_t size, struct slab **ret_slab);
void slab_unref(struct slab *slab);
