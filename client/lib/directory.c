#include "client/lib/directory.h"

#include "client/lib/error.h"

#include <fcntl.h>
#include <sys/stat.h>

static bool is_same(const struct directory *directory, const struct stat *status)
{
    return status->st_dev == directory->device && status->st_ino == directory->inode;
}

int directory_open(const char *path, struct directory *likely, struct directory **ret_directory)
{
    bool is_named = !string_is_empty(path);
    if (!is_named)
        path = ".";

    struct stat status = { 0 };
    if (likely && stat(path, &status) == 0 && is_same(likely, &status)) {
        *ret_directory = directory_ref(likely);
        return 0;
    }

    /* A working directory that the user may not search is no fault until a relative path is tried,
     * and that then fails as it should. */
    CLEANUP(closep) int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 ? is_named || errno != EACCES : fstat(fd, &status) < 0) {
        int r = negative_errno();
        return error_set(r, "cannot open the directory %s: %s", path, jitc_strerror(r));
    }

    struct directory *directory = malloc(sizeof(*directory));
    if (!directory)
        return error_plain(-ENOMEM);
    *directory = (struct directory){
        .fd = fd < 0 ? AT_FDCWD : MOVE_FD(fd),
        .references = 1,
        .device = status.st_dev,
        .inode = status.st_ino,
    };
    *ret_directory = directory;
    return 0;
}

struct directory *directory_ref(struct directory *directory)
{
    if (directory)
        directory->references++;
    return directory;
}

void directory_unref(struct directory *directory)
{
    if (!directory || --directory->references > 0)
        return;
    /* In the child of a fork the number may have been closed and given to something else. */
    struct stat status;
    if (fstat(directory->fd, &status) == 0 && is_same(directory, &status))
        close(directory->fd);
    free(directory);
}
