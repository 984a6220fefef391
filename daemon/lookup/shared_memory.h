/* Memory that the daemon shares with clients, which it does not trust. */
#pragma once

#include "proto/base/base.h"

/* Maps a new memfd for writing, at @address unless that is NULL. Returns NULL if that fails;
 * *@ret_fd, which may be -1, is the caller's in any case. */
void *shared_memory_new(const char *name, void *address, uint64_t size, int *ret_fd);

/* Replaces *@fd with a descriptor through which no other user can write. */
int shared_memory_protect(int *fd);
