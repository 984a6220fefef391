/* The process that does one job. It is the only one to load the driver, which may crash. */
#pragma once

#include "client/dropin/opencl/job.h"

/* The helper is this process if its argument is this word. */
#define REBUILD_ARGUMENT "rebuild"

/* This descriptor is a file that has the job at first, and after a success the snapshot. */
#define REBUILD_FD (STDERR_FILENO + 1)

enum rebuild_status { REBUILD_DONE, REBUILD_FAILED, REBUILD_STALLED, REBUILD_OTHER_DRIVER };

enum rebuild_status rebuild(void);
