#include "client/lib/history.h"

#include "proto/format/file_list.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#define MAX_LINKS 64

static bool has_changed(const struct stat *status, uint64_t since_us)
{
    /* A new entry in a directory sets both of its times, and renaming it sets the ctime alone. */
    struct timespec changed = status->st_ctim;
    if (S_ISDIR(status->st_mode) && changed.tv_sec == status->st_mtim.tv_sec &&
        changed.tv_nsec == status->st_mtim.tv_nsec)
        return false;

    /* A file system that keeps no fractions of a second has rounded the time down. */
    uint64_t fraction_us = changed.tv_nsec ? (uint64_t)changed.tv_nsec / 1000 : FILE_SETTLE_US;
    return (uint64_t)changed.tv_sec * US_PER_S + fraction_us >= since_us;
}

static bool is_quiet(int directory, const char *path, uint64_t since_us, unsigned *links);

/* Checks the path that the symbolic link @link stands for. */
static bool target_is_quiet(int directory, const char *link, uint64_t since_us, unsigned *links)
{
    const char *slash = strrchr(link, '/');
    size_t folder_size = slash ? (size_t)(slash + 1 - link) : 0;
    CLEANUP(freep) char *joined = calloc(1, folder_size + PATH_MAX + 1);
    if (!joined || ++*links > MAX_LINKS)
        return false;
    char *target = mempcpy(joined, link, folder_size);
    return readlinkat(directory, link, target, PATH_MAX) > 0 &&
           is_quiet(directory, *target == '/' ? target : joined, since_us, links);
}

static bool is_quiet(int directory, const char *path, uint64_t since_us, unsigned *links)
{
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        CLEANUP(freep) char *prefix = strndup(path, (size_t)(end - path));
        struct stat status;
        if (!prefix || fstatat(directory, prefix, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
            has_changed(&status, since_us) ||
            (S_ISLNK(status.st_mode) && !target_is_quiet(directory, prefix, since_us, links)))
            return false;
    }
    return true;
}

bool history_is_quiet(int directory, const char *path, uint64_t since_us)
{
    return is_quiet(directory, path, since_us, &(unsigned){ 0 });
}
