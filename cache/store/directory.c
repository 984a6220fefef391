#include "cache/store/directory.h"

#include "proto/base/digest.h"
#include "proto/base/system.h"

#include <fcntl.h>
#include <libgen.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#define LOCK_POLL_US (10 * US_PER_MS)

static const uint32_t network_filesystems[] = {
    NFS_SUPER_MAGIC, SMB_SUPER_MAGIC, CIFS_SUPER_MAGIC, SMB2_SUPER_MAGIC, CEPH_SUPER_MAGIC,
    AFS_SUPER_MAGIC, AFS_FS_MAGIC,    V9FS_MAGIC,       0x0bd00bd0, /* Lustre */
    0x47504653,                                                     /* GPFS */
    0x19830326,                                                     /* BeeGFS */
    0xaad7aaea,                                                     /* PanFS */
    0x18031977,                                                     /* WekaFS */
};

/* A directory that is yet to be made will be where its nearest ancestor is. */
static const char *nearest_existing(const char *path, struct arena *arena)
{
    char *at = arena_strdup(arena, path);
    while (at && access(at, F_OK) < 0 && strlen(at) > 1)
        at = dirname(at);
    return at ?: path;
}

static bool is_on_network(const char *path)
{
    struct statfs filesystem = { 0 };
    statfs(path, &filesystem);
    for (size_t i = 0; i < COUNT_OF(network_filesystems); i++)
        if ((uint32_t)filesystem.f_type == network_filesystems[i])
            return true;
    return false;
}

/* Another user may have made this name in the temporary directory first, so its owner is checked.
 */
static bool make_private(const char *path)
{
    struct stat status;
    mkdir(path, 0700);
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           (status.st_mode & 077) == 0;
}

static const char *find_scratch(void)
{
    const char *places[] = { secure_getenv("TMPDIR") ?: "", "/var/tmp", "/tmp" };
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (places[i][0] == '/' && system_can_write(places[i]) && !is_on_network(places[i]))
            return places[i];
    return SCRATCH_OF_LAST_RESORT;
}

static const char *stand_in_for(const char *wanted, struct arena *arena)
{
    struct digest name = digest_of(wanted, strlen(wanted));
    char *path = arena_printf(arena, "%s/jitc-%u-%.16s", find_scratch(), (unsigned)geteuid(),
                              digest_format(&name).text);
    if (!path || make_private(path))
        return path;

    /* If mkdtemp() fails, locking the directory will fail too, and that failure is reported. */
    path = arena_printf(arena, "%s.XXXXXX", path);
    return path ? mkdtemp(path) ?: path : NULL;
}

const char *directory_choose(const char *wanted, struct arena *arena, const char **ret_obstacle)
{
    *ret_obstacle = "there is no cache directory";
    if (!*wanted)
        return stand_in_for(wanted, arena);

    CLEANUP(freep) char *here = wanted[0] == '/' ? NULL : getcwd(NULL, 0);
    const char *path = arena_printf(arena, "%s%s%s", here ? here : "", here ? "/" : "", wanted);
    if (!path)
        return NULL;

    /* A directory that exists and cannot be written may hold entries, and is served as it is. */
    const char *nearest = nearest_existing(path, arena);
    if (is_on_network(nearest))
        *ret_obstacle = " is on a network file system";
    else if (!string_equal(nearest, path) && !system_can_write(nearest))
        *ret_obstacle = " cannot be made";
    else
        *ret_obstacle = NULL;
    return *ret_obstacle ? stand_in_for(path, arena) : path;
}

uint64_t directory_room(const char *path)
{
    struct statfs filesystem = { 0 };
    statfs(path, &filesystem);
    uint64_t size = filesystem.f_blocks * (uint64_t)filesystem.f_bsize;
    return filesystem.f_type == TMPFS_MAGIC && size > 0 ? size / 4 : UINT64_MAX;
}

static int make_directories(const char *path)
{
    CLEANUP(freep) char *copy = strdup(path);
    if (!copy)
        return -ENOMEM;
    for (char *slash = copy; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(copy, 0700);
        *slash = '/';
    }
    return mkdir(path, 0700) < 0 && errno != EEXIST ? negative_errno() : 0;
}

int directory_lock(const char *path, uint64_t wait_us, pid_t *ret_holder)
{
    int r = make_directories(path);
    if (r < 0)
        return r;
    CLEANUP(closep) int directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return negative_errno();
    CLEANUP(closep)
    int fd = openat(directory, "lock", O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0)
        return negative_errno();

    /* The kernel names the holder of this kind of lock, so no pid file can go stale or fail to be
     * written; and children do not inherit it. */
    for (uint64_t deadline = now_us() + wait_us;; usleep(LOCK_POLL_US)) {
        struct flock lock = { .l_type = F_WRLCK };
        if (fcntl(fd, F_SETLK, &lock) == 0)
            return MOVE_FD(fd);
        if ((errno != EAGAIN && errno != EACCES) || fcntl(fd, F_GETLK, &lock) < 0)
            return negative_errno();
        if (lock.l_type != F_UNLCK && now_us() >= deadline) {
            *ret_holder = lock.l_pid;
            return -EBUSY;
        }
    }
}

bool directory_trusts(const char *path)
{
    struct stat status;
    return lstat(path, &status) < 0 || status.st_uid == geteuid() || status.st_uid == 0;
}
