/* Runs the work-items of host work-groups, one group at a time, on the calling thread. */
#pragma once

#include <signal.h>
#include <stddef.h>

#include "proto/abi/host_abi.h"

struct work_group;

struct work_group_plan {
    host_kernel *kernel;
    const void *arguments;
    struct host_context context; /* with all that the launch's work-items have in common */
    size_t static_local_size;
    size_t dynamic_local_size;
    size_t stack_size;
};

/* @plan must outlive the result. */
struct work_group *work_group_new(const struct work_group_plan *plan);
void work_group_free(struct work_group *group);

/* Runs the group with this linear @index. Returns 0, -ENOMEM, or -EFAULT once a work-item has
 * trapped or faulted, after which only work_group_describe_fault() and _free() may be called. */
int work_group_run(struct work_group *group, uint64_t index);

/* The cause, the work-item and its source frames, as lines of text that the caller frees. */
char *work_group_describe_fault(const struct work_group *group, const char *kernel_name);

/* A signal handler calls this. If its thread is in a work-item, that group ends and the call does
 * not return. */
void work_group_fault(const siginfo_t *signal);
