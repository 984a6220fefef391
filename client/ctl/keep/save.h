/* Stores a kept directory as it is at one moment. */
#pragma once

#include "client/ctl/keep/directory.h"

/* Reads the files that have changed since @directory's tree, and replaces that tree. An empty
 * directory is not stored. Sets the last error on a failure, which is -EAGAIN if a file is open for
 * writing or changed meanwhile. The caller must have blocked SIGIO. */
int save_directory(jitc_client *client, struct kept_directory *directory);
