/* Lists a kept directory, without reading its files or following its links. */
#pragma once

#include "client/ctl/keep/directory.h"

#include <dirent.h>

DEFINE_CLEANUP(DIR *, closedir)

/* Returns a descriptor, or a negative code if the path no longer leads where it did. */
int scan_open(const struct kept_directory *directory);

/* Whether @name, at the top of a kept directory, is neither a program's file nor a user's. */
bool scan_ignores(const char *name);

/* Gives a tree with no blocks. It leaves out lock files, links that lead outside, FIFOs, sockets
 * and devices. Sets the last error on a failure, which is -EAGAIN if a file vanished meanwhile. */
int scan_tree(const struct kept_directory *directory, int fd, struct tree **ret_tree);

/* Waits until any write must give a file a later ctime than it had when it was scanned. */
void scan_wait_for_tick(void);

/* Sets the last error to say that the directory is changing, and returns -EAGAIN. */
int scan_changed(void);
