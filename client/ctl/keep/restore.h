/* Fills an empty kept directory from the store. */
#pragma once

#include "client/ctl/keep/directory.h"

/* Counts one hit, miss or pass, and sets @directory's tree on a hit. Returns a negative code, with
 * the last error set, only for a fault that the user should hear of. @is_new says that this run
 * made the directory, which then gets its stored mode too. */
int restore_directory(jitc_client *client, struct kept_directory *directory, bool is_new);
