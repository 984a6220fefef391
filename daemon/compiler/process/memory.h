/* The worker's memory cap. */
#pragma once

#include "proto/base/base.h"

/* From now on the process exits with WORKER_EXIT_MEMORY rather than use more than @bytes. */
int memory_limit(uint64_t bytes);

/* The bytes that memory_limit() was given. */
uint64_t memory_cap(void);
