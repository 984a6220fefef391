#include "client/ctl/file.h"

#include "client/ctl/ctl.h"
#include "proto/limits.h"

#include <sys/stat.h>

struct span file_read(const char *path)
{
    CLEANUP(buffer_free) struct buffer contents = { 0 };
    int r = file_is_standard(path) ? buffer_read_fd(&contents, STDIN_FILENO, LIMIT_SOURCE_BYTES)
                                   : buffer_read_file(&contents, path, LIMIT_SOURCE_BYTES);
    if (r == -EFBIG)
        ctl_fail(EXIT_SERVICE, "%s is over the source size limit of 64 MiB", path);
    if (r < 0)
        ctl_fail(EXIT_USAGE, "cannot read %s: %s", path, strerror(-r));
    return span_of(ctl_need(arena_adopt(&ctl_arena, MOVE(contents.data))), contents.size);
}

/* Devices, pipes and links are written through, never replaced. */
static void remove_if_regular(const char *path)
{
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISREG(status.st_mode))
        unlink(path);
}

void file_write(const char *path, struct span contents)
{
    if (file_is_standard(path)) {
        fwrite(contents.data, 1, contents.size, stdout);
        return;
    }

    /* Truncating the old file would change it under whoever has it loaded, and make ext4 flush. */
    remove_if_regular(path);
    FILE *file = fopen(path, "we");
    if (!file)
        ctl_fail(EXIT_USAGE, "cannot write %s: %s", path, strerror(errno));
    bool is_whole = fwrite(contents.data, 1, contents.size, file) == contents.size;
    if (fclose(file) != 0 || !is_whole) {
        int error = errno;
        remove_if_regular(path);
        ctl_fail(EXIT_SERVICE, "cannot write %s: %s", path, strerror(error));
    }
}

bool file_is_same(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}
