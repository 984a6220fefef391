/* Takes one command of a shader compiler through the cache. */
#pragma once

#include "client/dropin/exec/tools.h"

/* Does the work of @command, whose program is @tool's and is at @path. @observer is the path of
 * OBSERVER_FILE, or NULL if that is not installed. Returns the compiler's wait status, or -1 if the
 * caller has to run the compiler after all. */
int launcher_run(const struct tool *tool, const char *path, char *const *command,
                 const char *observer);
