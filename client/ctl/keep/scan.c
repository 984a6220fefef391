#include "client/ctl/keep/scan.h"

#include "proto/base/array.h"

#include <fcntl.h>
#include <limits.h>

typedef ARRAY(const char *) path_array;

struct scan {
    struct tree *tree;
    ARRAY(struct node) nodes;
};

int scan_open(const struct kept_directory *directory)
{
    char real_path[PATH_MAX];
    if (realpath(directory->path, real_path) && !string_equal(real_path, directory->real_path))
        return error_set(-ELOOP, "its path now leads elsewhere");
    int fd = open(directory->real_path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return fd < 0 ? error_plain(negative_errno()) : fd;
}

bool scan_ignores(const char *name)
{
    return string_equal(name, ".") || string_equal(name, "..") ||
           string_equal(name, "lost+found") || string_after(name, TREE_RESERVED_PREFIX);
}

int scan_changed(void)
{
    return error_set(-EAGAIN, "a process is still writing to it");
}

void scan_wait_for_tick(void)
{
    uint64_t started_us = clock_us(CLOCK_REALTIME_COARSE);
    while (clock_us(CLOCK_REALTIME_COARSE) == started_us)
        nanosleep(&(struct timespec){ .tv_nsec = 500000 }, NULL);
}

static int fail(const struct scan *scan, const char *path)
{
    return errno == ENOENT ? scan_changed() : tree_error(scan->tree, "read", path);
}

/* PyTorch waits for as long as such a file exists, and no process would remove a restored one. */
static bool is_lock(const char *name, const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_size == 0 &&
           (string_equal(name, "lock") || string_equal(name, ".ninja_lock") ||
            string_equal(strrchr(name, '.') ?: "", ".lock"));
}

static int too_many(void)
{
    return error_set(JITC_ERROR_LIMIT, "it is over the limit of %d files and folders",
                     TREE_MAX_NODES);
}

static int add_node(struct scan *scan, struct node node)
{
    if (scan->nodes.count == TREE_MAX_NODES)
        return too_many();
    return error_plain(ARRAY_ADD(&scan->nodes, node) ? 0 : -ENOMEM);
}

static int add_link(struct scan *scan, int parent, const char *name, struct node node)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(parent, name, target, sizeof(target));
    if (length < 0)
        return fail(scan, node.path);
    node.target = arena_copy(&scan->tree->arena, target, (size_t)length);
    if (!node.target)
        return error_plain(-ENOMEM);
    if (*node.target == '/')
        node.mentions =
            path_below(node.target, scan->tree->path) ? MENTIONS_PATH : MENTIONS_REAL_PATH;
    return tree_contains_target(scan->tree, &node) ? add_node(scan, node) : 0;
}

static int compare_strings(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* Stops at the limit, so that a huge directory is refused quickly. */
static int list_paths(struct scan *scan, DIR *stream, const char *path, path_array *paths)
{
    bool is_top = string_equal(path, ".");
    for (struct dirent *entry; paths->count <= TREE_MAX_NODES;) {
        errno = 0;
        if (!(entry = readdir(stream))) {
            if (errno != 0)
                return fail(scan, path);
            break;
        }
        const char *name = entry->d_name;
        if (is_top ? !scan_ignores(name) : !string_equal(name, ".") && !string_equal(name, ".."))
            ARRAY_ADD(paths, arena_printf(&scan->tree->arena, "%s/%s", path, name));
    }
    if (paths->count > TREE_MAX_NODES)
        return too_many();
    if (paths->failed || scan->tree->arena.failed)
        return error_plain(-ENOMEM);
    if (paths->count > 0)
        qsort((void *)paths->items, paths->count, sizeof(*paths->items), compare_strings);
    return 0;
}

/* Adds what @name in @parent is, and all that is in it. */
static int add_all(struct scan *scan, int parent, const char *name, const char *path)
{
    struct stat status;
    errno = ENAMETOOLONG;
    if (strlen(path) >= PATH_MAX || fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return fail(scan, path);
    struct node node = { .path = path };
    node_set_status(&node, &status);
    if (S_ISLNK(status.st_mode))
        return add_link(scan, parent, name, node);
    if (!S_ISDIR(status.st_mode))
        return S_ISREG(status.st_mode) && !is_lock(name, &status) ? add_node(scan, node) : 0;

    CLEANUP(closep) int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    CLEANUP(closedirp) DIR *stream = fd < 0 ? NULL : fdopendir(fd);
    if (!stream)
        return fail(scan, path);
    int inner = MOVE_FD(fd);

    CLEANUP(array_free) path_array paths = { 0 };
    int r = add_node(scan, node) ?: list_paths(scan, stream, path, &paths);
    for (size_t i = 0; r == 0 && i < paths.count; i++)
        r = add_all(scan, inner, paths.items[i] + strlen(path) + 1, paths.items[i]);
    return r;
}

int scan_tree(const struct kept_directory *directory, int fd, struct tree **ret_tree)
{
    CLEANUP(tree_freep) struct tree *tree = tree_new();
    if (!tree)
        return error_plain(-ENOMEM);
    tree->path = directory->path;
    tree->real_path = directory->real_path;

    struct scan scan = { .tree = tree };
    int r = add_all(&scan, fd, ".", ".");
    tree->nodes = arena_adopt(&tree->arena, scan.nodes.items);
    tree->node_count = scan.nodes.count;
    if (r < 0 || !tree->nodes)
        return r ?: error_plain(-ENOMEM);
    *ret_tree = MOVE(tree);
    return 0;
}
