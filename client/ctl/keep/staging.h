/* Fills a kept directory wholly or not at all. The directory itself is never replaced, since it may
 * be a mount point. Its files are written to a folder inside it, and then moved up. */
#pragma once

#include "client/ctl/keep/tree.h"

struct staging {
    int directory; /* borrowed */
    int fd;        /* the folder to write to */
    char name[32];
};
#define STAGING_INIT ((struct staging){ .fd = -1 })

/* Takes the lock that orders the restores and stores of the directory @fd, until @fd is closed.
 * Gives up after a minute, because the holder may have been stopped. */
void staging_lock(int fd);

/* Whether the directory @fd is empty. If another run is filling it, this waits for that; if one
 * was killed, this finishes or undoes its work. After a true answer, the caller holds the lock. */
bool staging_claim(int fd);

/* These set the last error on a failure. A commit fails if the directory is no longer empty. */
int staging_begin(struct staging *staging, int directory);
int staging_commit(struct staging *staging);

/* Removes the folder unless it was committed. Suits CLEANUP(). */
void staging_end(struct staging *staging);
