/* The folder's name says what a later run has to do with it:
 *
 *     .jitc-filling-N   it is being written, so remove it
 *     .jitc-filled      it is complete, so move up what is left in it
 *
 * The lock does not reach other machines that share the directory. So a folder is renamed before it
 * is removed, and its writer, if it still has one, cannot commit what remains. */
#include "client/ctl/keep/staging.h"

#include "client/ctl/keep/scan.h"
#include "proto/base/system.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/file.h>

#define FILLING TREE_RESERVED_PREFIX "ing-"
#define FILLED TREE_RESERVED_PREFIX "ed"

#define LOCK_TIMEOUT_US (60 * US_PER_S)
#define LOCK_RETRY_MS 2

static int open_folder(int parent, const char *name)
{
    return openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static DIR *open_stream(int parent, const char *name)
{
    CLEANUP(closep) int fd = open_folder(parent, name);
    DIR *stream = fd < 0 ? NULL : fdopendir(fd);
    if (stream)
        fd = -1;
    return stream;
}

/* Returns NULL at the end, or if there is no @stream. */
static const char *next_name(DIR *stream)
{
    for (struct dirent *entry; stream && (entry = readdir(stream));)
        if (!string_equal(entry->d_name, ".") && !string_equal(entry->d_name, ".."))
            return entry->d_name;
    return NULL;
}

static void remove_all(int parent, const char *name)
{
    if (unlinkat(parent, name, 0) == 0)
        return;
    system_change_mode(parent, name, S_IRWXU);
    CLEANUP(closedirp) DIR *stream = open_stream(parent, name);
    for (const char *inner; (inner = next_name(stream));)
        remove_all(dirfd(stream), inner);
    unlinkat(parent, name, AT_REMOVEDIR);
}

static bool exists(int parent, const char *name)
{
    struct stat status;
    return fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

/* NFS does not know RENAME_NOREPLACE. */
static int move_without_replacing(int from, int to, const char *name)
{
    if (renameat2(from, name, to, name, RENAME_NOREPLACE) == 0)
        return 0;
    return errno != EINVAL || exists(to, name) ? -1 : renameat(from, name, to, name);
}

/* Moving a folder takes the right to write to it. */
static void move_up(int from, int to, const char *name)
{
    struct stat status;
    if (move_without_replacing(from, to, name) == 0 || errno != EACCES ||
        fstatat(from, name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
        system_change_mode(from, name, S_IRWXU) < 0)
        return;
    if (move_without_replacing(from, to, name) == 0)
        system_change_mode(to, name, status.st_mode & TREE_MODE_BITS);
}

static void move_all_up(int directory)
{
    CLEANUP(closedirp) DIR *stream = open_stream(directory, FILLED);
    if (!stream)
        return;
    for (const char *name; (name = next_name(stream));)
        move_up(dirfd(stream), directory, name);
    remove_all(directory, FILLED);
}

static void choose_name(struct staging *staging)
{
    snprintf(staging->name, sizeof(staging->name), FILLING "%08x", (uint32_t)system_random());
}

static void remove_unfinished(int directory)
{
    CLEANUP(closedirp) DIR *stream = open_stream(directory, ".");
    for (const char *name; (name = next_name(stream));) {
        struct staging taken;
        choose_name(&taken);
        if (string_after(name, FILLING) && renameat(directory, name, directory, taken.name) == 0)
            remove_all(directory, taken.name);
    }
}

static bool is_empty(int directory)
{
    CLEANUP(closedirp) DIR *stream = open_stream(directory, ".");
    for (const char *name; (name = next_name(stream));)
        if (!scan_ignores(name))
            return false;
    return stream;
}

void staging_lock(int fd)
{
    uint64_t deadline = now_us() + LOCK_TIMEOUT_US;
    while (flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK && now_us() < deadline)
        poll(NULL, 0, LOCK_RETRY_MS);
}

bool staging_claim(int fd)
{
    /* The order matters: the complete folder is there until the last name has been moved up. */
    if (!is_empty(fd) && !exists(fd, FILLED))
        return false;
    staging_lock(fd);
    move_all_up(fd);
    remove_unfinished(fd);
    return is_empty(fd);
}

int staging_begin(struct staging *staging, int directory)
{
    staging->directory = directory;
    choose_name(staging);
    if (mkdirat(directory, staging->name, S_IRWXU) < 0 ||
        (staging->fd = open_folder(directory, staging->name)) < 0)
        return error_set(negative_errno(), "cannot write to it: %s", strerror(errno));
    return 0;
}

int staging_commit(struct staging *staging)
{
    if (!is_empty(staging->directory) ||
        renameat(staging->directory, staging->name, staging->directory, FILLED) < 0)
        return error_set(-EEXIST, "another process wrote to it first");
    closep(&staging->fd);
    move_all_up(staging->directory);
    return 0;
}

void staging_end(struct staging *staging)
{
    if (staging->fd >= 0)
        remove_all(staging->directory, staging->name);
    closep(&staging->fd);
}
