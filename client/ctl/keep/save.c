#include "client/ctl/keep/save.h"

#include "client/ctl/keep/blobs.h"
#include "client/ctl/keep/ninja.h"
#include "client/ctl/keep/packer.h"
#include "client/ctl/keep/scan.h"
#include "client/ctl/keep/staging.h"
#include "client/ctl/print.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/param.h>

/* A block is read with the start of the next, to find a path that lies across their border. */
#define READ_BYTES (TREE_BLOCK_BYTES + PATH_MAX)

struct save {
    jitc_client *client;
    struct kept_directory *directory;
    int fd;
    struct tree *tree;
    struct tree *own; /* these two are what the store has; either may be NULL */
    struct tree *latest;
    struct packer packer;
    char *contents; /* READ_BYTES */
    bool has_read_files;
};

static void save_free(struct save *save)
{
    closep(&save->fd);
    tree_free(save->tree);
    tree_free(save->own);
    tree_free(save->latest);
    packer_free(&save->packer);
    free(save->contents);
}

/* A larger directory would push its own packs, and all else, out of the store. */
static int check_size(const struct save *save)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    union message reply;
    int r = blobs_get_status(save->client, &arena, &reply);
    if (r < 0)
        return r;

    char store[PATH_MAX];
    if (realpath(reply.status.cache_directory, store) && path_below(store, save->tree->real_path))
        return error_set(-ELOOP, "it holds jitc's own store; keep the folders beside that");

    uint64_t limit = reply.status.max_bytes / 2;
    uint64_t size = 0;
    for (size_t i = 0; i < save->tree->node_count; i++)
        size += MIN(save->tree->nodes[i].size, UINT64_MAX / TREE_MAX_NODES);
    if (size > limit)
        return error_set(JITC_ERROR_LIMIT,
                         "its %s are over the limit of %s, which is half of the store's max-size",
                         show_bytes(size), show_bytes(limit));
    return 0;
}

/* Takes what an @earlier tree, which may be NULL, knows of the same unchanged file. */
static bool reuse(struct save *save, const struct tree *earlier, struct node *node)
{
    const struct node *known = tree_find(earlier, node->path);
    if (!known || !node_has_same_stamp(known, node) || known->block_count != node->block_count ||
        !string_equal(earlier->path, save->tree->path) ||
        !string_equal(earlier->real_path, save->tree->real_path))
        return false;
    node->ninja_inputs = known->ninja_inputs;
    if (!packer_has_all(&save->packer, known))
        return false;
    node->mentions = known->mentions;
    for (size_t i = 0; i < node->block_count; i++)
        node->blocks[i] = known->blocks[i];
    return true;
}

/* Comparing the stamp also shows that no link on the way has led to another file. */
static int open_file(const struct save *save, const struct node *node)
{
    CLEANUP(closep)
    int fd =
        openat(save->fd, node->path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return errno == ENOENT ? scan_changed() : tree_error(save->tree, "read", node->path);
    struct node now = { 0 };
    node_set_status(&now, &status);
    return node_has_same_stamp(&now, node) ? MOVE_FD(fd) : scan_changed();
}

/* The kernel refuses a read lease on a file that any process has open for writing. Closing the file
 * ends the lease. */
static int check_closed(const struct save *save, const struct node *node)
{
    CLEANUP(closep) int fd = open_file(save, node);
    if (fd < 0)
        return fd;
    return fcntl(fd, F_SETLEASE, F_RDLCK) < 0 && errno == EAGAIN ? scan_changed() : 0;
}

static bool mentions(struct span contents, const char *path)
{
    return memmem(contents.data, contents.size, path, strlen(path));
}

static int read_block(struct save *save, int fd, struct node *node, size_t index)
{
    uint64_t start = index * TREE_BLOCK_BYTES;
    struct span read = span_of(save->contents, MIN(node->size - start, READ_BYTES));
    for (size_t done = 0; done < read.size;) {
        ssize_t size = pread(fd, save->contents + done, read.size - done, (off_t)(start + done));
        if (size <= 0)
            return size == 0 ? scan_changed() : tree_error(save->tree, "read", node->path);
        done += (size_t)size;
    }
    node->mentions |= (mentions(read, save->tree->path) ? MENTIONS_PATH : 0) |
                      (mentions(read, save->tree->real_path) ? MENTIONS_REAL_PATH : 0);
    return packer_add(&save->packer, span_of(read.data, MIN(read.size, TREE_BLOCK_BYTES)),
                      &node->blocks[index]);
}

static int read_file(struct save *save, struct node *node)
{
    CLEANUP(closep) int fd = open_file(save, node);
    int r = MIN(fd, 0);
    for (size_t i = 0; r == 0 && i < node->block_count; i++)
        r = read_block(save, fd, node, i);
    if (r == 0 && ninja_is_input_list(node) && !node->ninja_inputs)
        node->ninja_inputs = ninja_inputs(save->tree, save->fd, node);
    return r;
}

/* Gives every file its blocks. Nothing is stored until all changed files are seen to be closed. */
static int read_changes(struct save *save)
{
    struct tree *tree = save->tree;
    CLEANUP(array_free) ARRAY(struct node *) changed = { 0 };
    for (struct node *node = tree->nodes; node < tree->nodes + tree->node_count; node++) {
        if (node->kind != NODE_FILE)
            continue;
        node->block_count = howmany(node->size, TREE_BLOCK_BYTES);
        node->blocks = ARENA_NEW(&tree->arena, struct block, node->block_count + 1);
        if (!node->blocks)
            return error_plain(-ENOMEM);
        if (reuse(save, save->directory->tree, node) || reuse(save, save->own, node) ||
            reuse(save, save->latest, node))
            continue;
        int r = check_closed(save, node) ?: error_plain(ARRAY_ADD(&changed, node) ? 0 : -ENOMEM);
        if (r < 0)
            return r;
    }

    save->has_read_files = changed.count > 0;
    save->contents = malloc(READ_BYTES);
    int r = error_plain(save->contents ? 0 : -ENOMEM);
    for (size_t i = 0; r == 0 && i < changed.count; i++)
        r = read_file(save, changed.items[i]);
    return r ?: packer_finish(&save->packer, tree);
}

static int check_unchanged(const struct save *save)
{
    CLEANUP(tree_freep) struct tree *now = NULL;
    int r = scan_tree(save->directory, save->fd, &now);
    if (r < 0)
        return r;
    struct digest before = tree_stamp(save->tree), after = tree_stamp(now);
    return digest_equal(&before, &after) ? 0 : scan_changed();
}

static bool has_same_stamp(const struct tree *earlier, const struct tree *tree)
{
    if (!earlier)
        return false;
    struct digest a = tree_stamp(earlier), b = tree_stamp(tree);
    return digest_equal(&a, &b);
}

/* A run that restored nothing, such as a second rank, continues the tree that has its files. */
static const struct tree *find_parent(const struct save *save)
{
    if (save->directory->tree || !save->latest)
        return save->directory->tree;
    struct digest id = tree_id(save->tree), latest_id = tree_id(save->latest);
    return digest_equal(&id, &latest_id) ? save->latest : NULL;
}

static int set_ancestors(struct tree *tree, const struct tree *parent)
{
    if (!parent)
        return 0;
    tree->ancestor_count = MIN(parent->ancestor_count + 1, TREE_MAX_ANCESTORS);
    tree->ancestors = ARENA_NEW(&tree->arena, struct digest, tree->ancestor_count);
    if (!tree->ancestors)
        return error_plain(-ENOMEM);
    tree->ancestors[0] = tree_id(parent);
    for (size_t i = 1; i < tree->ancestor_count; i++)
        tree->ancestors[i] = parent->ancestors[i - 1];
    return 0;
}

static int store(struct save *save)
{
    const struct kept_directory *directory = save->directory;
    save->own = blobs_get_tree(save->client, &directory->own_key);
    save->latest = blobs_get_tree(save->client, &directory->latest_key);
    packer_learn(&save->packer, directory->tree);
    packer_learn(&save->packer, save->own);
    packer_learn(&save->packer, save->latest);

    scan_wait_for_tick();
    int r = read_changes(save) ?: set_ancestors(save->tree, find_parent(save));
    if (r < 0 || (!save->has_read_files && has_same_stamp(save->own, save->tree) && save->latest))
        return r;
    return check_unchanged(save) ?: blobs_put_tree(save->client, directory, save->tree);
}

int save_directory(jitc_client *client, struct kept_directory *directory)
{
    CLEANUP(save_free)
    struct save save = {
        .client = client,
        .directory = directory,
        .fd = scan_open(directory),
        .packer = { .client = client, .directory = directory },
    };
    if (save.fd < 0)
        return save.fd == -ENOENT ? 0 : save.fd;

    /* Of the ranks that end together, the first reads the files and the others find them stored. */
    staging_lock(save.fd);
    int r = scan_tree(directory, save.fd, &save.tree);
    if (r < 0 || save.tree->node_count == 1 || has_same_stamp(directory->tree, save.tree))
        return r;
    r = check_size(&save) ?: store(&save);
    if (r == 0) {
        tree_free(directory->tree);
        directory->tree = MOVE(save.tree);
    }
    return r;
}
