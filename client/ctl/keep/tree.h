/* What a kept directory held at one moment. A stored tree is one blob, in the encoding of
 * proto/format/schema.h. The files' contents are cut into blocks, which lie in other blobs, the
 * packs: a large block is a pack by itself, and small ones share one. */
#pragma once

#include "client/lib/error.h"
#include "proto/format/schema.h"

#include <sys/stat.h>

#define TREE_MAX_NODES 100000
#define TREE_MAX_ANCESTORS 64
#define TREE_BLOCK_BYTES (8 * MIB)

/* The set-user-ID, set-group-ID and sticky bits are never kept. */
#define TREE_MODE_BITS ACCESSPERMS

/* A kept directory has names that start with this while it is being filled; see staging.c. */
#define TREE_RESERVED_PREFIX ".jitc-fill"

struct block {
    struct digest digest;
    uint32_t size;
    struct digest pack; /* the digest of the pack's contents */
    uint32_t pack_size;
    uint32_t offset;
};

enum node_kind { NODE_DIRECTORY, NODE_FILE, NODE_LINK };

/* The paths of the kept directory that a file's contents or a link's target spell out. */
enum mention { MENTIONS_PATH = 1 << 0, MENTIONS_REAL_PATH = 1 << 1 };

struct node {
    const char *path; /* "." or, for example, "./a/b" */
    uint32_t kind;    /* enum node_kind */
    uint32_t mode;
    uint64_t mtime_s; /* a signed number */
    uint32_t mtime_ns;
    uint32_t mentions;  /* enum mention */
    const char *target; /* of a link */

    /* The rest is for files. */
    uint64_t size;
    struct block *blocks;
    size_t block_count;
    uint64_t ninja_inputs; /* see ninja.h */
    uint64_t inode;        /* with the size and the times, shows that a file was not written to */
    uint64_t ctime_ns;
};

struct tree {
    const char *path; /* where the directory was */
    const char *real_path;
    struct node *nodes; /* in the order of a depth-first walk, with names sorted */
    size_t node_count;
    struct digest *ancestors; /* the ids of the trees that it grew from, the latest first */
    size_t ancestor_count;

    struct arena arena; /* holds all of the above */
};

#define TREE_FOR_EACH_BLOCK(tree, variable)                                                        \
    for (struct node *node_ = (tree)->nodes; node_ < (tree)->nodes + (tree)->node_count; node_++)  \
        for (struct block *variable = node_->blocks;                                               \
             variable && variable < node_->blocks + node_->block_count; variable++)

struct tree *tree_new(void);
void tree_free(struct tree *tree);
DEFINE_CLEANUP(struct tree *, tree_free)

void tree_encode(const struct tree *tree, struct buffer *out);

/* @data is not trusted. No path of a tree that this returns leads out of the directory, or through
 * a link, and every block lies inside its pack. Returns 0, -EBADMSG or -ENOMEM. */
int tree_decode(struct span data, struct tree **ret_tree);

/* Covers the names, modes, times and contents of the files and links, and the directories' names
 * and modes. */
struct digest tree_id(const struct tree *tree);

/* Covers the same for a tree whose files have not been read: it changes when one is written to. */
struct digest tree_stamp(const struct tree *tree);

/* Whether the paths that the files of @tree mention are still those of their directory. */
bool tree_fits(const struct tree *tree, const char *path, const char *real_path);

/* Whether the link @node stays inside the directory, provided that all other links do. */
bool tree_contains_target(const struct tree *tree, const struct node *node);

/* Returns NULL if there is no such node. @tree may be NULL. */
const struct node *tree_find(const struct tree *tree, const char *path);

/* Sets the last error to say that @action failed on @node_path for the reason in errno. */
int tree_error(const struct tree *tree, const char *action, const char *node_path);

/* Fills in all that @status says of a node. */
void node_set_status(struct node *node, const struct stat *status);
bool node_has_same_stamp(const struct node *a, const struct node *b);

/* What follows @directory in @path, which is empty or starts with a slash; or NULL if @path is not
 * inside @directory. */
const char *path_below(const char *path, const char *directory);
