#include "proto/base/system.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>

uint64_t system_random(void)
{
    uint64_t number = clock_us(CLOCK_REALTIME) ^ (uint64_t)getpid() << 40;
    while (getrandom(&number, sizeof(number), 0) < 0 && errno == EINTR)
        continue;
    return number;
}

void system_close_from(int first)
{
    DIR *list = syscall(__NR_close_range, first, ~0U, 0) < 0 ? opendir("/proc/self/fd") : NULL;
    if (!list)
        return;
    for (const struct dirent *entry; (entry = readdir(list));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd >= first && fd != dirfd(list))
            close(fd);
    }
    closedir(list);
}

bool system_can_write(const char *path)
{
    return eaccess(path, W_OK | X_OK) == 0;
}

int system_change_mode(int folder, const char *name, mode_t mode)
{
    struct stat status;
    CLEANUP(closep) int fd = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) < 0)
        return negative_errno();
    if (S_ISLNK(status.st_mode))
        return -EOPNOTSUPP;

    char path[32];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    return chmod(path, mode) < 0 ? negative_errno() : 0;
}
