/* What the machine, and the cgroups that the daemon runs in, allow it to use. */
#pragma once

#include "proto/base/base.h"

struct resources {
    uint64_t cpus;
    uint64_t memory_bytes;
};

/* Returns the soft limit of the process, which is huge if there is none. */
uint64_t resources_limit(int resource);

/* Raises one of the process's soft limits to its hard one. */
void resources_raise_limit(int resource);

/* Sheds the CPU mask and the soft limits of whoever started the daemon, such as one pinned rank of
 * an MPI job. Its cgroup still applies. */
void resources_shed_inherited(void);

struct resources resources_measure(void);

/* Lowers @resources to the limits of the cgroup v2 @group, such as "/system.slice/jitcd.service",
 * and of each one above it. The hierarchy is mounted at @root. */
void resources_apply_cgroup(struct resources *resources, const char *root, const char *group);
