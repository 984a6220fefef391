/* The list starts with "# ninjadeps\n" and a version of four bytes. Each record then has four bytes
 * with its size, whose top bit is clear if the record is a path. A path is padded with NULs to a
 * multiple of four bytes, and followed by a check of four. */
#include "client/ctl/keep/ninja.h"

#include "proto/format/file_list.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#define LIST_NAME ".ninja_deps"
#define HEADER_BYTES 16
#define NOT_A_PATH (UINT32_C(1) << 31)

/* Reproducible images give all files one time, in 1970 or at the start of 1980. */
#define FIRST_REAL_TIME_NS (UINT64_C(11) * 365 * 86400 * 1000000000)

bool ninja_is_input_list(const struct node *node)
{
    return node->kind == NODE_FILE && string_equal(strrchr(node->path, '/'), "/" LIST_NAME);
}

static void hash_file(struct hasher *hasher, const char *path)
{
    struct file_ref file;
    file_stat(AT_FDCWD, path, &file);
    if (file.stamp.mtime_ns < FIRST_REAL_TIME_NS)
        file_probe(AT_FDCWD, path, SIZE_MAX, NULL, &file);
    hasher_add_u64(hasher, file.stamp.size);
    hasher_add_u64(hasher, file.stamp.mtime_ns);
    hasher_update(hasher, &file.digest, sizeof(file.digest));
}

static bool is_inside(const struct tree *tree, const struct node *list, const char *path)
{
    struct node as_link = { .path = list->path,
                            .target = path,
                            .mentions = MENTIONS_PATH | MENTIONS_REAL_PATH };
    return tree_contains_target(tree, &as_link);
}

/* A relative input counts from the list's folder. It is made absolute here, since that folder may
 * not be in its place yet. */
static void hash_outside_input(struct hasher *hasher, const struct tree *tree,
                               const struct node *list, const char *input)
{
    if (*input == '/') {
        hash_file(hasher, input);
        return;
    }

    for (const char *slash = strchr(list->path, '/');
         (slash = strchr(slash + 1, '/')) && string_after(input, "../");)
        input += strlen("../");
    char path[2 * PATH_MAX];
    snprintf(path, sizeof(path), "%s/%s", tree->real_path, input);
    hash_file(hasher, path);
}

/* Reads the file @name that lies beside @list, or leaves @contents empty. */
static void read_beside(int fd, const struct node *list, const char *name, struct buffer *contents)
{
    char path[PATH_MAX + NAME_MAX];
    snprintf(path, sizeof(path), "%.*s/%s", (int)(strrchr(list->path, '/') - list->path),
             list->path, name);
    CLEANUP(closep) int file = openat(fd, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file >= 0)
        buffer_read_fd(contents, file, SSIZE_MAX);
}

static void hash_listed(struct hasher *hasher, const struct tree *tree, int fd,
                        const struct node *list)
{
    CLEANUP(buffer_free) struct buffer records = { 0 };
    read_beside(fd, list, LIST_NAME, &records);

    uint32_t head;
    for (size_t at = HEADER_BYTES; at + sizeof(head) <= records.size; at += head & ~NOT_A_PATH) {
        memcpy(&head, records.data + at, sizeof(head));
        at += sizeof(head);
        if (head <= sizeof(head) || head > PATH_MAX || head > records.size - at)
            continue;
        char input[PATH_MAX] = "";
        memcpy(input, records.data + at, head - sizeof(head));
        if (!is_inside(tree, list, input))
            hash_outside_input(hasher, tree, list, input);
    }
}

/* The list has neither the compiler, nor with -MMD the headers of a system folder, as which PyTorch
 * names its own. So the files that the rules name count too, and the time of each such folder. */
static void hash_named_by_rules(struct hasher *hasher, const struct tree *tree, int fd,
                                const struct node *list)
{
    CLEANUP(buffer_free) struct buffer rules = { 0 };
    read_beside(fd, list, "build.ninja", &rules);

    const char *previous = "";
    for (char *rest = rules.data; rest;) {
        bool is_quoted = *rest == '\'';
        rest += is_quoted;
        const char *word = strsep(&rest, is_quoted ? "'" : " \n");
        struct stat status;
        if (*word == '/' && !is_inside(tree, list, word) && stat(word, &status) == 0) {
            if (S_ISREG(status.st_mode))
                hash_file(hasher, word);
            else if (string_equal(previous, "-isystem"))
                hasher_update(hasher, &status.st_mtim, sizeof(status.st_mtim));
        }
        previous = word;
    }
}

uint64_t ninja_inputs(const struct tree *tree, int fd, const struct node *node)
{
    struct hasher hasher;
    hasher_init(&hasher);
    hash_listed(&hasher, tree, fd, node);
    hash_named_by_rules(&hasher, tree, fd, node);

    uint64_t start;
    struct digest digest = hasher_finish(&hasher);
    memcpy(&start, digest.bytes, sizeof(start));
    return start;
}
