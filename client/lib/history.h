/* What timestamps tell of a path's past, for a file that is named only after it was compiled. */
#pragma once

#include "proto/base/base.h"

/* Whether @path, from @directory, has led to the same unchanged file since @since_us, a time of
 * CLOCK_REALTIME_COARSE. */
bool history_is_quiet(int directory, const char *path, uint64_t since_us);
