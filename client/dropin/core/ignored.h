/* The lookups of a compiler that say nothing about a build: those in a driver's own cache, and
 * those that ask the kernel about the machine. */
#pragma once

#include "proto/base/base.h"

bool path_is_ignored(const char *path);
