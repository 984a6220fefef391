#pragma once

#include "proto/base/base.h"

/* Calls @work for each index below @count, taken in order, on up to @threads threads of which the
 * caller's is one. */
void parallel_for(size_t count, unsigned threads, void (*work)(void *context, size_t index),
                  void *context);
