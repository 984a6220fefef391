#include "proto/format/file_list.h"

#include "proto/base/system.h"
#include "proto/limits.h"

#include <fcntl.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>

/* Stamps are stored, and each was trusted under the rules of its day. This number lies above the 32
 * bits of a device, so that raising it has every file read again. */
#define STAMP_RULES (UINT64_C(1) << 32)

/* clang-format off */
const char *const file_kind_names[] = { "missing", "directory", "file", "unreadable", NULL };
static const char *const trust_names[] = { "untrusted", "local", "network", NULL };

#define SCHEMA_TYPE struct file_stamp
DEFINE_SCHEMA(file_stamp_schema,
    FIELD(ENUM, trust, .names = trust_names),
    FIELD(U64, device),
    FIELD(U64, inode),
    FIELD(U64, size),
    FIELD(U64, mtime_ns),
    FIELD(U64, ctime_ns));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct file_ref
DEFINE_SCHEMA(file_ref_schema,
    FIELD(STRING, path),
    FIELD(ENUM, kind, .names = file_kind_names),
    FIELD(U32, error),
    FIELD(U32, identity),
    FIELD(DIGEST, digest),
    FIELD(STRUCT, stamp, .schema = &file_stamp_schema),
    FIELD_SPAN(contents));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct file_list
DEFINE_SCHEMA(file_list_schema,
    FIELD_LIST(STRUCT, files, count, .schema = &file_ref_schema));
#undef SCHEMA_TYPE
/* clang-format on */

static uint64_t nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void set_error(struct file_ref *file, int error)
{
    bool missing = error == ENOENT || error == ENOTDIR;
    *file = (struct file_ref){
        .path = file->path,
        .kind = missing ? FILE_MISSING : FILE_UNREADABLE,
        .error = missing ? 0 : (uint32_t)error,
    };
}

/* Fills in @file from the outcome of a stat call, which failed if @result is negative. */
static void set_status(struct file_ref *file, int result, const struct stat *status)
{
    if (result < 0 || !(S_ISREG(status->st_mode) || S_ISDIR(status->st_mode))) {
        set_error(file, result < 0 ? errno : ENOTSUP);
        return;
    }
    file->kind = S_ISREG(status->st_mode) ? FILE_REGULAR : FILE_DIRECTORY;
    file->stamp =
        (struct file_stamp){ .device = STAMP_RULES + status->st_dev, .inode = status->st_ino };
    if (file->kind == FILE_REGULAR) {
        file->stamp.size = (uint64_t)status->st_size;
        file->stamp.mtime_ns = nanoseconds(status->st_mtim);
        file->stamp.ctime_ns = nanoseconds(status->st_ctim);
    }
}

static bool stamps_equal(const struct file_stamp *a, const struct file_stamp *b)
{
    return a->device == b->device && a->inode == b->inode && a->size == b->size &&
           a->mtime_ns == b->mtime_ns && a->ctime_ns == b->ctime_ns;
}

/* A write through mmap() sets a file's times only when it finds the page clean, and writing a page
 * back makes it clean. Of the calls that do so, this one alone reaches through an overlay without
 * flushing the device. It fails where the overlay's file is in memory. */
static bool clean_local_pages(int fd)
{
    struct fiemap request = { .fm_length = 1, .fm_flags = FIEMAP_FLAG_SYNC };
    return ioctl(fd, FS_IOC_FIEMAP, &request) == 0;
}

/* The same for any other file system. tmpfs and hugetlbfs, the two that have seals, never write a
 * page back, so a mapped write there never shows. */
static bool clean_other_pages(int fd)
{
    return fcntl(fd, F_GET_SEALS) < 0 &&
           sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE_AND_WAIT) == 0;
}

/* Sees to it that the next write to a settled file changes its stamp, and returns how far that can
 * be relied on. File systems that make their files up, or lack a ctime, keep no useful stamps. */
static enum stamp_trust establish_trust(int fd)
{
    struct statfs filesystem;
    if (fstatfs(fd, &filesystem) < 0)
        return STAMP_UNTRUSTED;

    switch ((uint32_t)filesystem.f_type) {
    case EXT4_SUPER_MAGIC:
    case XFS_SUPER_MAGIC:
    case BTRFS_SUPER_MAGIC:
    case F2FS_SUPER_MAGIC:
    case OVERLAYFS_SUPER_MAGIC:
        return clean_local_pages(fd) ? STAMP_LOCAL : STAMP_UNTRUSTED;
    case PROC_SUPER_MAGIC:
    case SYSFS_MAGIC:
    case CGROUP2_SUPER_MAGIC:
    case MSDOS_SUPER_MAGIC:
    case EXFAT_SUPER_MAGIC:
    case RAMFS_MAGIC:
        return STAMP_UNTRUSTED;
    default:
        clean_other_pages(fd);
        return STAMP_ONCE_OPENED;
    }
}

bool file_stamp_is_old(const struct file_stamp *stamp, uint64_t at_us)
{
    return stamp->ctime_ns / 1000 + FILE_SETTLE_US <= at_us;
}

/* Images such as squashfs keep one time in whole seconds, which reproducible builds set to a
 * constant, so a stamp of that form proves nothing. */
static bool is_settled(const struct file_stamp *stamp, uint64_t at_us)
{
    bool has_own_ctime = stamp->ctime_ns != stamp->mtime_ns || stamp->ctime_ns % 1000000000 != 0;
    return has_own_ctime && file_stamp_is_old(stamp, at_us);
}

/* The open does not block, because the path may have become a FIFO since it was last seen. */
static int open_and_stat(int directory, struct file_ref *file)
{
    struct stat status;
    int fd = openat(directory, file->path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    set_status(file, fd < 0 ? -1 : fstat(fd, &status), &status);
    return fd;
}

void file_stat(int directory, const char *path, struct file_ref *ret_file)
{
    struct stat status;
    *ret_file = (struct file_ref){ .path = path };
    set_status(ret_file, fstatat(directory, path, &status, 0), &status);
    if (ret_file->kind == FILE_REGULAR && is_settled(&ret_file->stamp, clock_us(CLOCK_REALTIME)))
        ret_file->stamp.trust = STAMP_LOCAL;
}

/* Digests are remembered, since a process that builds many programs meets the same files in each. A
 * slot that is busy is passed over, so nothing waits, not even after a fork. */
static struct known_digest {
    atomic_flag busy;
    struct file_stamp stamp;
    struct digest digest;
} known_digests[256];

static void remember_digest(const struct file_ref *file)
{
    struct known_digest *known = &known_digests[file->stamp.inode % COUNT_OF(known_digests)];
    if (atomic_flag_test_and_set(&known->busy))
        return;
    known->stamp = file->stamp;
    known->digest = file->digest;
    atomic_flag_clear(&known->busy);
}

/* Whether the file that is open as @fd has had no write, mapped or not, since it had @stamp. */
static bool is_unwritten(int fd, const struct file_stamp *stamp)
{
    struct stat status;
    struct file_ref now = { 0 };
    if (!clean_other_pages(fd))
        return false;
    set_status(&now, fstat(fd, &status), &status);
    return stamps_equal(&now.stamp, stamp);
}

/* Gives @file, which is open as @fd, the digest from an earlier probe if that still holds. */
static bool recall_digest(int fd, struct file_ref *file)
{
    struct known_digest *known = &known_digests[file->stamp.inode % COUNT_OF(known_digests)];
    if (atomic_flag_test_and_set(&known->busy))
        return false;
    struct file_stamp stamp = known->stamp;
    struct digest digest = known->digest;
    atomic_flag_clear(&known->busy);

    if (stamp.trust == STAMP_UNTRUSTED || !stamps_equal(&stamp, &file->stamp) ||
        (stamp.trust == STAMP_ONCE_OPENED && !is_unwritten(fd, &stamp)))
        return false;
    file->stamp = stamp;
    file->digest = digest;
    return true;
}

/* Hashes what @fd yields without keeping it. */
static int hash_fd(int fd, size_t limit, struct digest *ret_digest)
{
    char block[16 * KIB];
    struct hasher hasher;
    hasher_init(&hasher);
    for (ssize_t size; (size = TEMP_FAILURE_RETRY(read(fd, block, sizeof(block)))) != 0;) {
        if (size < 0)
            return negative_errno();
        if ((size_t)size > limit)
            return -EFBIG;
        limit -= (size_t)size;
        hasher_update(&hasher, block, (size_t)size);
    }
    *ret_digest = hasher_finish(&hasher);
    return 0;
}

void file_probe(int directory, const char *path, size_t limit, struct arena *arena,
                struct file_ref *ret_file)
{
    /* Opening a device can have effects of its own, so the kind of file is checked first. */
    file_stat(directory, path, ret_file);
    if (ret_file->kind != FILE_REGULAR)
        return;

    uint64_t started_us = clock_us(CLOCK_REALTIME);
    CLEANUP(closep) int fd = open_and_stat(directory, ret_file);
    if (ret_file->kind != FILE_REGULAR)
        return;

    if (!arena && ret_file->stamp.size <= limit && recall_digest(fd, ret_file))
        return;

    /* This comes before the read: any write that the read misses must change the stamp. */
    if (is_settled(&ret_file->stamp, started_us))
        ret_file->stamp.trust = establish_trust(fd);

    CLEANUP(buffer_free) struct buffer contents = { 0 };
    int r = arena ? buffer_read_fd(&contents, fd, limit) : hash_fd(fd, limit, &ret_file->digest);
    if (r < 0) {
        set_error(ret_file, -r);
        return;
    }
    if (arena)
        ret_file->digest = digest_of(contents.data, contents.size);

    remember_digest(ret_file);

    if (arena) {
        ret_file->contents = span_of(arena_adopt(arena, MOVE(contents.data)), contents.size);
        if (!ret_file->contents.data)
            set_error(ret_file, ENOMEM);
    }
}

static bool holds_once_opened(int directory, const struct file_ref *file)
{
    struct file_ref now = { .path = file->path };
    CLEANUP(closep) int fd = open_and_stat(directory, &now);
    if (now.kind != FILE_REGULAR || !stamps_equal(&now.stamp, &file->stamp))
        return false;
    return is_unwritten(fd, &file->stamp) || (hash_fd(fd, file->stamp.size, &now.digest) == 0 &&
                                              digest_equal(&now.digest, &file->digest));
}

bool file_stamp_matches(int directory, const struct file_ref *file)
{
    struct stat status;
    struct file_ref now = { .path = file->path };
    set_status(&now, fstatat(directory, file->path, &status, 0), &status);
    return now.kind == file->kind && stamps_equal(&now.stamp, &file->stamp) &&
           (file->stamp.trust != STAMP_ONCE_OPENED || holds_once_opened(directory, file));
}

bool file_list_stamps_match(int directory, const struct file_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (!file_stamp_matches(directory, &list->files[i]))
            return false;
    return true;
}

static bool stamp_holds(int directory, const struct file_ref *file)
{
    if (file->kind == FILE_UNREADABLE ||
        (file->kind == FILE_REGULAR && file->stamp.trust == STAMP_UNTRUSTED))
        return false;
    return file_stamp_matches(directory, file);
}

bool file_list_stamps_hold(int directory, const struct file_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (!stamp_holds(directory, &list->files[i]))
            return false;
    return true;
}

static int compare_inodes(const void *left, const void *right)
{
    const struct file_ref *a = *(struct file_ref *const *)left;
    const struct file_ref *b = *(struct file_ref *const *)right;
    if (a->stamp.device != b->stamp.device)
        return a->stamp.device < b->stamp.device ? -1 : 1;
    if (a->stamp.inode != b->stamp.inode)
        return a->stamp.inode < b->stamp.inode ? -1 : 1;
    return a < b ? -1 : a > b;
}

/* Sets the identities, and *ret_changed to a file whose identity was another, if there is one. */
static int renumber(struct file_list *list, size_t *ret_changed)
{
    CLEANUP(freep) struct file_ref **sorted = calloc(list->count + 1, sizeof(*sorted));
    if (!sorted)
        return -ENOMEM;
    for (size_t i = 0; i < list->count; i++)
        sorted[i] = &list->files[i];
    qsort((void *)sorted, list->count, sizeof(*sorted), compare_inodes);

    const struct file_ref *first = NULL;
    for (size_t i = 0; i < list->count; i++) {
        struct file_ref *file = sorted[i];
        if (!first || file->stamp.inode == 0 || file->stamp.inode != first->stamp.inode ||
            file->stamp.device != first->stamp.device)
            first = file;
        if (file->identity != (size_t)(first - list->files))
            *ret_changed = (size_t)(file - list->files);
        file->identity = (uint32_t)(first - list->files);
    }
    return 0;
}

int file_list_number(struct file_list *list)
{
    size_t changed;
    return renumber(list, &changed);
}

bool file_list_holds(int directory, struct file_list *list, size_t *ret_changed)
{
    bool renewed = false;
    for (size_t i = 0; i < list->count; i++) {
        struct file_ref *file = &list->files[i];
        if (stamp_holds(directory, file))
            continue;

        struct file_ref now;
        file_probe(directory, file->path, LIMIT_INCLUDE_BYTES, NULL, &now);
        if (now.kind == FILE_UNREADABLE || now.kind != file->kind ||
            !digest_equal(&now.digest, &file->digest)) {
            *ret_changed = i;
            return false;
        }
        file->stamp = now.stamp;
        renewed = true;
    }

    size_t changed = SIZE_MAX;
    if (renewed && renumber(list, &changed) < 0)
        changed = 0;
    if (changed != SIZE_MAX)
        *ret_changed = changed;
    return changed == SIZE_MAX;
}

struct digest file_list_digest(const struct file_list *list)
{
    struct hasher hasher;
    hasher_init(&hasher);
    for (size_t i = 0; i < list->count; i++) {
        const struct file_ref *file = &list->files[i];
        hasher_add_string(&hasher, file->path);
        hasher_add_u64(&hasher, (uint64_t)file->identity << 32 | file->kind);
        hasher_update(&hasher, &file->digest, sizeof(file->digest));
    }
    return hasher_finish(&hasher);
}

void file_list_forget_stamps(struct file_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        list->files[i].stamp = (struct file_stamp){ 0 };
}

void file_list_forget_contents(struct file_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        list->files[i].contents = span_of(NULL, 0);
}
