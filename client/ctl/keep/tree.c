#include "client/ctl/keep/tree.h"

#include <limits.h>

#define NS_PER_S 1000000000

/* clang-format off */
static const char *const kind_names[] = { "directory", "file", "link", NULL };
static const char *const mention_names[] = { "path", "real_path", NULL };

#define SCHEMA_TYPE struct block
DEFINE_SCHEMA(tree_block_schema,
    FIELD(DIGEST, digest),
    FIELD(U32, size),
    FIELD(DIGEST, pack),
    FIELD(U32, pack_size),
    FIELD(U32, offset));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct node
DEFINE_SCHEMA(tree_node_schema,
    FIELD(STRING, path),
    FIELD(ENUM, kind, .names = kind_names),
    FIELD(U32, mode),
    FIELD(U64, mtime_s),
    FIELD(U32, mtime_ns),
    FIELD(FLAGS, mentions, .names = mention_names),
    FIELD(STRING, target),
    FIELD(U64, size),
    FIELD_LIST(STRUCT, blocks, block_count, .schema = &tree_block_schema),
    FIELD(U64, ninja_inputs),
    FIELD(U64, inode),
    FIELD(U64, ctime_ns));
#undef SCHEMA_TYPE

#define SCHEMA_TYPE struct tree
DEFINE_SCHEMA(tree_schema,
    FIELD(STRING, path),
    FIELD(STRING, real_path),
    FIELD_LIST(STRUCT, nodes, node_count, .schema = &tree_node_schema),
    FIELD_LIST(DIGEST, ancestors, ancestor_count));
#undef SCHEMA_TYPE
/* clang-format on */

struct tree *tree_new(void)
{
    return calloc(1, sizeof(struct tree));
}

void tree_free(struct tree *tree)
{
    if (tree)
        arena_free(&tree->arena);
    free(tree);
}

void tree_encode(const struct tree *tree, struct buffer *out)
{
    schema_encode(&tree_schema, tree, out);
}

const char *path_below(const char *path, const char *directory)
{
    const char *rest = string_after(path, directory);
    return rest && (*rest == '/' || !*rest) ? rest : NULL;
}

/* Orders paths as a depth-first walk meets them, so a slash comes before any byte of a name. */
static int compare_paths(const char *a, const char *b)
{
    for (; *a && *a == *b; a++)
        b++;
    int left = *a == '/' ? 1 : 2 * (unsigned char)*a;
    int right = *b == '/' ? 1 : 2 * (unsigned char)*b;
    return left - right;
}

static int compare_with_node(const void *path, const void *node)
{
    return compare_paths(path, ((const struct node *)node)->path);
}

const struct node *tree_find(const struct tree *tree, const char *path)
{
    return tree ? bsearch(path, tree->nodes, tree->node_count, sizeof(*tree->nodes),
                          compare_with_node)
                : NULL;
}

static bool goes_up(const char *path)
{
    for (const char *at = path; (at = strstr(at, "..")); at++)
        if ((at == path || at[-1] == '/') && path_below(at, ".."))
            return true;
    return false;
}

/* A ".." is allowed only at the start of a target. After a name, it would go up from wherever that
 * name leads, which may be the directory's top. */
bool tree_contains_target(const struct tree *tree, const struct node *node)
{
    const char *rest = node->target;
    if (*rest == '/') {
        rest =
            (node->mentions & MENTIONS_PATH ? path_below(rest, tree->path) : NULL)
                ?: (node->mentions & MENTIONS_REAL_PATH ? path_below(rest, tree->real_path) : NULL);
        return rest && !goes_up(rest);
    }
    for (const char *slash = strchr(node->path, '/');
         (slash = strchr(slash + 1, '/')) && path_below(rest, "..");)
        rest += strlen("..") + strspn(rest + strlen(".."), "/");
    return *node->target && !goes_up(rest);
}

/* Whether @node comes after @previous in a walk, and lies in a directory that the walk has met. */
static bool has_sound_path(const struct node *node, const struct node *previous)
{
    const char *slash = strrchr(node->path, '/');
    if (!slash || strlen(node->path) >= PATH_MAX || !slash[1] || string_equal(slash, "/.") ||
        string_equal(slash, "/..") || string_after(node->path, "./" TREE_RESERVED_PREFIX) ||
        compare_paths(previous->path, node->path) >= 0)
        return false;

    size_t length = (size_t)(slash - node->path);
    return strncmp(previous->path, node->path, length) == 0 &&
           (previous->path[length] == '/' ||
            (!previous->path[length] && previous->kind == NODE_DIRECTORY));
}

static bool has_sound_blocks(const struct node *node)
{
    uint64_t size = 0;
    for (size_t i = 0; i < node->block_count; i++) {
        const struct block *block = &node->blocks[i];
        if (block->pack_size > TREE_BLOCK_BYTES ||
            (uint64_t)block->offset + block->size > block->pack_size)
            return false;
        size += block->size;
    }
    return size == node->size && (node->kind == NODE_FILE || node->block_count == 0);
}

static bool is_sound(const struct tree *tree)
{
    if (tree->node_count == 0 || tree->node_count > TREE_MAX_NODES ||
        tree->ancestor_count > TREE_MAX_ANCESTORS || tree->nodes->kind != NODE_DIRECTORY ||
        !string_equal(tree->nodes->path, "."))
        return false;
    for (size_t i = 0; i < tree->node_count; i++) {
        const struct node *node = &tree->nodes[i];
        if ((i > 0 && !has_sound_path(node, node - 1)) || !has_sound_blocks(node) ||
            (node->mode & ~(uint32_t)TREE_MODE_BITS) || node->mtime_ns >= NS_PER_S ||
            (node->kind == NODE_LINK && !tree_contains_target(tree, node)))
            return false;
    }
    return true;
}

int tree_decode(struct span data, struct tree **ret_tree)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    CLEANUP(tree_freep) struct tree *tree = tree_new();
    data.data = arena_copy(&arena, data.data, data.size);
    int r = tree && data.data ? schema_decode(&tree_schema, data, &arena, tree) : -ENOMEM;
    if (r < 0 || !is_sound(tree))
        return r ?: -EBADMSG;
    tree->arena = arena;
    arena = (struct arena){ 0 };
    *ret_tree = MOVE(tree);
    return 0;
}

/* A directory's time is left out, because a lock file that comes and goes changes it. */
static void hash_node(struct hasher *hasher, const struct node *node)
{
    hasher_add_string(hasher, node->path);
    hasher_add_u64(hasher, (uint64_t)node->kind << 32 | node->mode);
    if (node->kind == NODE_DIRECTORY)
        return;
    hasher_add_string(hasher, node->target ?: "");
    hasher_add_u64(hasher, node->mtime_s);
    hasher_add_u64(hasher, node->mtime_ns);
    hasher_add_u64(hasher, node->size);
}

struct digest tree_id(const struct tree *tree)
{
    struct hasher hasher;
    hasher_init(&hasher);
    for (const struct node *node = tree->nodes; node < tree->nodes + tree->node_count; node++) {
        hash_node(&hasher, node);
        for (size_t i = 0; i < node->block_count; i++)
            hasher_update(&hasher, &node->blocks[i].digest, sizeof(struct digest));
    }
    return hasher_finish(&hasher);
}

struct digest tree_stamp(const struct tree *tree)
{
    struct hasher hasher;
    hasher_init(&hasher);
    for (const struct node *node = tree->nodes; node < tree->nodes + tree->node_count; node++) {
        hash_node(&hasher, node);
        hasher_add_u64(&hasher, node->inode);
        hasher_add_u64(&hasher, node->ctime_ns);
    }
    return hasher_finish(&hasher);
}

bool tree_fits(const struct tree *tree, const char *path, const char *real_path)
{
    uint32_t mentions = 0;
    for (size_t i = 0; i < tree->node_count; i++)
        mentions |= tree->nodes[i].mentions;
    return (!(mentions & MENTIONS_PATH) || string_equal(tree->path, path)) &&
           (!(mentions & MENTIONS_REAL_PATH) || string_equal(tree->real_path, real_path));
}

int tree_error(const struct tree *tree, const char *action, const char *node_path)
{
    int r = negative_errno();
    return error_set(r, "cannot %s %s%s: %s", action, tree->path, node_path + 1, strerror(-r));
}

void node_set_status(struct node *node, const struct stat *status)
{
    node->mode = status->st_mode & TREE_MODE_BITS;
    node->mtime_s = (uint64_t)status->st_mtim.tv_sec;
    node->mtime_ns = (uint32_t)status->st_mtim.tv_nsec;
    if (S_ISREG(status->st_mode)) {
        node->kind = NODE_FILE;
        node->size = (uint64_t)status->st_size;
        node->inode = status->st_ino;
        node->ctime_ns =
            (uint64_t)status->st_ctim.tv_sec * NS_PER_S + (uint64_t)status->st_ctim.tv_nsec;
    } else {
        node->kind = S_ISLNK(status->st_mode) ? NODE_LINK : NODE_DIRECTORY;
    }
}

bool node_has_same_stamp(const struct node *a, const struct node *b)
{
    return a->kind == b->kind && a->size == b->size && a->mtime_s == b->mtime_s &&
           a->mtime_ns == b->mtime_ns && a->inode == b->inode && a->ctime_ns == b->ctime_ns;
}
