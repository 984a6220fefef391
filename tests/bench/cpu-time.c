/* Prints the microseconds of CPU that the processes named by its arguments have used, with their
 * threads that have ended and the children that they have reaped. /proc alone counts in clock
 * ticks, which are longer than a hit. */
#include "proto/base/buffer.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static uint64_t own_us(pid_t pid)
{
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) < 0)
        return 0;
    return (uint64_t)used.tv_sec * 1000000 + (uint64_t)used.tv_nsec / 1000;
}

/* cutime and cstime are the 14th and 15th fields after the name. */
static uint64_t reaped_us(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%d/stat", pid);
    CLEANUP(buffer_free) struct buffer stat = { 0 };
    if (buffer_read_file(&stat, path, 4 * KIB) < 0)
        return 0;

    char *field = strrchr(stat.data, ')');
    for (int i = 0; i < 14; i++)
        field = strchr(field + 1, ' ');
    uint64_t ticks = strtoull(field, &field, 10);
    ticks += strtoull(field, NULL, 10);
    return ticks * 1000000 / (uint64_t)sysconf(_SC_CLK_TCK);
}

int main(int argc, char **argv)
{
    uint64_t total = 0;
    for (int i = 1; i < argc; i++) {
        pid_t pid = (pid_t)strtol(argv[i], NULL, 10);
        total += own_us(pid) + reaped_us(pid);
    }
    printf("%" PRIu64 "\n", total);
    return 0;
}
