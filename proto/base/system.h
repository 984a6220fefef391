/* What jitc uses of Linux beyond the oldest system that it is built for: glibc 2.28, with the
 * headers of Linux 4.18. */
#pragma once

#include "proto/base/base.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/syscall.h>

/* System calls that came after Linux 5.0 have the same number on every architecture. */
#ifndef __NR_pidfd_open
#define __NR_pidfd_open 434
#endif
#ifndef __NR_close_range
#define __NR_close_range 436
#endif
#ifndef __NR_faccessat2
#define __NR_faccessat2 439
#endif
#ifndef __NR_landlock_create_ruleset
#define __NR_landlock_create_ruleset 444
#define __NR_landlock_restrict_self 446
#endif

#ifndef SYNC_FILE_RANGE_WRITE_AND_WAIT
#define SYNC_FILE_RANGE_WRITE_AND_WAIT                                                             \
    (SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER)
#endif

#ifndef EXFAT_SUPER_MAGIC
#define EXFAT_SUPER_MAGIC 0x2011bab0
#endif
#ifndef CEPH_SUPER_MAGIC
#define CEPH_SUPER_MAGIC 0x00c36400
#endif
#ifndef CIFS_SUPER_MAGIC
#define CIFS_SUPER_MAGIC 0xff534d42
#define SMB2_SUPER_MAGIC 0xfe534d42
#endif

/* For names and tokens that must differ between processes and machines. */
uint64_t system_random(void);

/* Closes @first and every descriptor above it. The process must have one thread. */
void system_close_from(int first);

/* fchmodat() with AT_SYMLINK_NOFOLLOW, which always fails before glibc 2.32. Returns 0 or a
 * negative code. */
int system_change_mode(int folder, const char *name, mode_t mode);

/* Where scratch files go if /tmp cannot be written, as in a container with a read-only root. */
#define SCRATCH_OF_LAST_RESORT "/dev/shm"

/* Whether this user can make files in the folder @path. */
bool system_can_write(const char *path);
