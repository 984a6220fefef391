#include "client/ctl/keep/restore.h"

#include "client/ctl/keep/blobs.h"
#include "client/ctl/keep/ninja.h"
#include "client/ctl/keep/scan.h"
#include "client/ctl/keep/staging.h"
#include "client/lib/result.h"

#include <fcntl.h>
#include <stdio.h>
#include <uthash.h>

/* A pack is fetched when its first block is written, and freed after its last. The packs of a large
 * file are not held for a copy of it that comes later. */
struct pack {
    UT_hash_handle hh;
    const struct block *first;
    size_t blocks_left;
    jitc_result *result;
};

struct restore {
    jitc_client *client;
    struct tree *tree;
    struct staging staging;
    struct pack *packs;
    struct arena arena;
};

static void restore_free(struct restore *restore)
{
    for (struct pack *pack = restore->packs; pack; pack = pack->hh.next)
        jitc_result_free(pack->result);
    HASH_CLEAR(hh, restore->packs);
    arena_free(&restore->arena);
    staging_end(&restore->staging);
}

static struct pack *find_pack(struct restore *restore, const struct block *block)
{
    struct pack *pack;
    HASH_FIND(hh, restore->packs, &block->pack, sizeof(block->pack), pack);
    return pack;
}

static int damaged(void)
{
    return error_set(-ENOENT, "its list of files is damaged");
}

static int count_blocks(struct restore *restore)
{
    TREE_FOR_EACH_BLOCK (restore->tree, block) {
        struct pack *pack = find_pack(restore, block);
        if (!pack) {
            if (!(pack = ARENA_NEW(&restore->arena, struct pack, 1)))
                return error_plain(-ENOMEM);
            pack->first = block;
            HASH_ADD_KEYPTR(hh, restore->packs, &block->pack, sizeof(block->pack), pack);
        }
        if (block->pack_size != pack->first->pack_size)
            return damaged();
        pack->blocks_left++;
    }
    return 0;
}

static int write_block(struct restore *restore, int fd, const struct node *node,
                       const struct block *block)
{
    struct pack *pack = find_pack(restore, block);
    int r = pack->result ? 0 : blobs_get_pack(restore->client, block, &pack->result);
    if (r < 0)
        return r;
    const char *data = (const char *)pack->result->record.binary.data + block->offset;
    for (size_t done = 0; done < block->size;) {
        ssize_t size = TEMP_FAILURE_RETRY(write(fd, data + done, block->size - done));
        if (size <= 0)
            return tree_error(restore->tree, "write", node->path);
        done += (size_t)size;
    }
    if (--pack->blocks_left == 0 || block->size == TREE_BLOCK_BYTES)
        jitc_result_free(MOVE(pack->result));
    return 0;
}

static int write_file(struct restore *restore, const struct node *node)
{
    int top = restore->staging.fd;
    CLEANUP(closep)
    int fd = openat(top, node->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    int r = fd < 0 ? tree_error(restore->tree, "write", node->path) : 0;
    for (size_t i = 0; r == 0 && i < node->block_count; i++)
        r = write_block(restore, fd, node, &node->blocks[i]);

    /* A network file system may report a full disk only now. */
    return r == 0 && close(MOVE_FD(fd)) < 0 ? tree_error(restore->tree, "write", node->path) : r;
}

static int make_node(struct restore *restore, const struct node *node)
{
    int top = restore->staging.fd;
    if (node->kind == NODE_FILE)
        return write_file(restore, node);
    int r = node->kind == NODE_LINK ? symlinkat(node->target, top, node->path)
                                    : mkdirat(top, node->path, S_IRWXU);
    return r < 0 ? tree_error(restore->tree, "make", node->path) : 0;
}

static int set_time(int top, const struct node *node)
{
    struct timespec times[] = { { .tv_nsec = UTIME_OMIT },
                                { (time_t)node->mtime_s, (long)node->mtime_ns } };
    return utimensat(top, node->path, times, AT_SYMLINK_NOFOLLOW);
}

static int finish_node(struct restore *restore, const struct node *node)
{
    int top = restore->staging.fd;
    if (ninja_is_input_list(node) && ninja_inputs(restore->tree, top, node) != node->ninja_inputs)
        return unlinkat(top, node->path, 0) < 0 ? tree_error(restore->tree, "remove", node->path)
                                                : 0;
    if (set_time(top, node) < 0 ||
        (node->kind != NODE_LINK && fchmodat(top, node->path, node->mode, 0) < 0))
        return tree_error(restore->tree, "set the time and mode of", node->path);
    return 0;
}

static int restore_tree(jitc_client *client, const struct kept_directory *directory, int fd,
                        struct tree *tree)
{
    if (!tree)
        return damaged();
    if (!tree_fits(tree, directory->path, directory->real_path))
        return error_set(-ENOENT, "its files name the other path that it was stored from");
    tree->path = directory->path;
    tree->real_path = directory->real_path;

    CLEANUP(restore_free)
    struct restore restore = { .client = client, .tree = tree, .staging = STAGING_INIT };
    int r = count_blocks(&restore) ?: staging_begin(&restore.staging, fd);
    for (size_t i = 1; r == 0 && i < tree->node_count; i++)
        r = make_node(&restore, &tree->nodes[i]);

    /* Going backwards, a directory is closed and dated after all that is in it. */
    for (size_t i = tree->node_count - 1; r == 0 && i > 0; i--)
        r = finish_node(&restore, &tree->nodes[i]);
    return r ?: staging_commit(&restore.staging);
}

/* Gives the files of @tree the stamps of their copies, so that they need not be read again. */
static void take_stamps(struct tree *tree, int fd)
{
    for (struct node *node = tree->nodes; node < tree->nodes + tree->node_count; node++) {
        struct stat status;
        struct node copy = { 0 };
        if (node->kind == NODE_FILE && fstatat(fd, node->path, &status, AT_SYMLINK_NOFOLLOW) == 0)
            node_set_status(&copy, &status);
        node->inode = copy.inode;
        node->ctime_ns = copy.ctime_ns;
    }
    scan_wait_for_tick();
}

static bool is_or_grew_from(const struct tree *tree, const struct tree *earlier)
{
    struct digest id = tree_id(tree), earlier_id = tree_id(earlier);
    return digest_equal(&id, &earlier_id) ||
           digest_is_among(&earlier_id, tree->ancestors, tree->ancestor_count);
}

/* Files of different trees are never mixed, since one's index would not match the other's data. If
 * another command stored the latest tree without having started from this command's, the command's
 * own comes first. */
static int restore_best(jitc_client *client, struct kept_directory *directory, int fd,
                        const jitc_result *found)
{
    CLEANUP(tree_freep) struct tree *latest = blobs_decode_tree(found);
    CLEANUP(tree_freep) struct tree *own = blobs_get_tree(client, &directory->own_key);
    bool is_own_first = own && !(latest && is_or_grew_from(latest, own));
    struct tree **best = is_own_first ? &own : &latest;
    struct tree **other = is_own_first ? &latest : &own;

    int r = restore_tree(client, directory, fd, *best);
    if (r == -ENOENT && *other)
        r = restore_tree(client, directory, fd, *(best = other));
    if (r == 0)
        directory->tree = MOVE(*best);
    return r;
}

int restore_directory(jitc_client *client, struct kept_directory *directory, bool is_new)
{
    CLEANUP(closep) int fd = scan_open(directory);
    if (fd < 0)
        return fd;
    if (!staging_claim(fd)) {
        jitc_count_bypass(client, KEEP_DRIVER, "the directory is not empty");
        return 0;
    }

    CLEANUP(jitc_result_freep) jitc_result *found = NULL;
    int r = blobs_get_latest(client, directory, &found);
    if (r < 0)
        return r == -ENOENT ? 0 : r;
    r = restore_best(client, directory, fd, found);
    if (r < 0) {
        char reason[ERROR_TEXT_BYTES];
        snprintf(reason, sizeof(reason), "%s", jitc_last_error());
        jitc_count_unused(client, found, r == -ENOENT ? reason : jitc_strerror(r), false);
        return r == -ENOENT || r == -EEXIST ? 0 : error_set(r, "%s", reason);
    }

    /* Both fail harmlessly on a directory that is another user's. */
    if (is_new)
        fchmod(fd, directory->tree->nodes->mode);
    set_time(fd, directory->tree->nodes);
    take_stamps(directory->tree, fd);
    return 0;
}
