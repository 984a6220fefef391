/* One directory that `jitcctl run --keep-dir` carries. */
#pragma once

#include "client/ctl/keep/tree.h"

/* The name under which kept directories are counted and listed. */
#define KEEP_DRIVER "keep-dir"

struct kept_directory {
    const char *path;      /* absolute, as the program would spell it */
    const char *real_path; /* with links resolved */

    /* A tree is stored under both keys; keys.h says what they cover. */
    struct digest latest_key;
    struct digest own_key;

    struct tree *tree; /* what was last restored or stored; NULL if nothing was */
};
