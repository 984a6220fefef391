/* Where the store lives: a directory on a local disk, with one daemon to it. */
#pragma once

#include "proto/base/arena.h"

/* Returns @wanted as an absolute path. If that is empty, cannot be made, or is on a network file
 * system, where a WAL cannot work, returns a private local directory that stands in for it, and
 * sets *ret_obstacle to words that say why when they follow @wanted. NULL if memory ran out. */
const char *directory_choose(const char *wanted, struct arena *arena, const char **ret_obstacle);

/* Returns how much a stand-in at @path may hold, or UINT64_MAX. A file system in memory is mostly
 * left to programs, which crash when /dev/shm is full. */
uint64_t directory_room(const char *path);

/* Makes @path if need be, and locks it for as long as the returned descriptor is open. Returns
 * -EBUSY, with its id in *ret_holder, if another process holds it for all of @wait_us. */
int directory_lock(const char *path, uint64_t wait_us, pid_t *ret_holder);

/* Whether @path is missing, or belongs to this user or to root. Programs run the code in the store,
 * so another user's file must not be read. */
bool directory_trusts(const char *path);
