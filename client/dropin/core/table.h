/* uthash, set up to leave an item out when memory runs out, rather than end the user's process. */
#pragma once

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

/* Whether HASH_ADD() took @item. */
#define HASH_WAS_ADDED(item) ((item)->hh.tbl != NULL)
