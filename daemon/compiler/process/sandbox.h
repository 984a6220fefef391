/* Confines the worker once it has the toolchain in memory. */
#pragma once

#include "proto/base/base.h"

/* After this the process can compute, and use the descriptors that it has. It cannot open or name
 * a file, make a socket, start a program, or trace or signal another process. It must not have
 * started a thread yet. Gives a description for people. */
int sandbox_enter(const char **ret_description);
