/* The directory that a request's relative paths start from, held open from its submission so that
 * a later chdir() changes nothing. The requests of one queue share it. */
#pragma once

#include "proto/base/base.h"

#include <sys/types.h>

struct directory {
    int fd;
    unsigned references;
    dev_t device;
    ino_t inode;
};

/* Takes a reference to @path, or to the working directory if that is empty: to @likely if it is the
 * same one. Sets the thread's error text on failure. */
int directory_open(const char *path, struct directory *likely, struct directory **ret_directory);
struct directory *directory_ref(struct directory *directory);
void directory_unref(struct directory *directory);
DEFINE_CLEANUP(struct directory *, directory_unref)
