/* Zeroed memory between inaccessible pages, so that a kernel that runs off its end faults instead
 * of damaging the process. */
#pragma once

#include <stddef.h>

/* The block ends as close to the guard as OpenCL's alignment of 128 bytes allows. If a larger power
 * of two divides @size, up to a page, it is aligned to that. */
void *guarded_new(size_t size);
void guarded_free(void *block, size_t size);
