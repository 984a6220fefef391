#include "daemon/resources.h"

#include "proto/base/buffer.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <uv.h>

#define STACK_BYTES (8 * MIB)

/* Reads up to two numbers. "max" and a missing file both leave zeros. */
static void read_limit(const char *folder, const char *name, uint64_t ret_numbers[2])
{
    CLEANUP(buffer_free) struct buffer path = { 0 };
    CLEANUP(buffer_free) struct buffer text = { 0 };
    buffer_printf(&path, "%s/%s", folder, name);
    buffer_read_file(&text, buffer_string(&path), KIB);

    char *rest;
    ret_numbers[0] = strtoull(buffer_string(&text), &rest, 10);
    ret_numbers[1] = strtoull(rest, NULL, 10);
}

void resources_apply_cgroup(struct resources *resources, const char *root, const char *group)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof(folder), "%s%s/", root, group);

    for (char *end; (end = strrchr(folder + strlen(root), '/'));) {
        *end = '\0';
        uint64_t quota[2];
        uint64_t memory[2];
        read_limit(folder, "cpu.max", quota);
        read_limit(folder, "memory.max", memory);
        if (quota[0] > 0 && quota[1] > 0)
            resources->cpus = MIN(resources->cpus, (quota[0] + quota[1] - 1) / quota[1]);
        if (memory[0] > 0)
            resources->memory_bytes = MIN(resources->memory_bytes, memory[0]);
    }
}

uint64_t resources_limit(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

void resources_raise_limit(int resource)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0)
        setrlimit(resource, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

void resources_shed_inherited(void)
{
    cpu_set_t every_cpu;
    memset(&every_cpu, 0xff, sizeof(every_cpu));
    sched_setaffinity(0, sizeof(every_cpu), &every_cpu);

    static const int limits[] = { RLIMIT_CPU, RLIMIT_AS, RLIMIT_DATA, RLIMIT_FSIZE, RLIMIT_NPROC };
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        resources_raise_limit(limits[i]);

    /* The stack's limit is also the size of each thread's stack, so it gets the usual value. */
    struct rlimit stack;
    if (getrlimit(RLIMIT_STACK, &stack) == 0)
        setrlimit(RLIMIT_STACK,
                  &(struct rlimit){ MIN(STACK_BYTES, stack.rlim_max), stack.rlim_max });
}

struct resources resources_measure(void)
{
    /* libuv 1.44 knows the affinity mask and cgroup v1's memory limit, but nothing of v2. */
    struct resources resources = {
        .cpus = uv_available_parallelism(),
        .memory_bytes = MIN(uv_get_total_memory(), uv_get_constrained_memory() ?: UINT64_MAX),
    };

    CLEANUP(buffer_free) struct buffer groups = { 0 };
    buffer_add_string(&groups, "\n");
    buffer_read_file(&groups, "/proc/self/cgroup", MIB);
    char *unified = groups.data ? strstr(groups.data, "\n0::") : NULL;
    if (unified) {
        char *group = unified + strlen("\n0::");
        group[strcspn(group, "\n")] = '\0';
        resources_apply_cgroup(&resources, "/sys/fs/cgroup", group);
    }
    return resources;
}
