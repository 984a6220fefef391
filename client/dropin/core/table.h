/* uthash for a guest: running out of memory leaves the item out, rather than ending the process. */
#pragma once

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

/* Whether HASH_ADD() took @item. */
#define HASH_WAS_ADDED(item) ((item)->hh.tbl != NULL)
