/* The list starts with "# ninjadeps\n" and a version of four bytes. Each record then has four bytes
 * with its size, whose top bit is clear if the record is a path. A path is padded with NULs to a
 * multiple of four bytes, and followed by a check of four. */
#include "client/ctl/keep/ninja.h"

#include "proto/format/file_list.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#define HEADER_BYTES 16
#define NOT_A_PATH (UINT32_C(1) << 31)

/* Reproducible images give all files one time, in 1970 or at the start of 1980. */
#define FIRST_REAL_TIME_NS (UINT64_C(11) * 365 * 86400 * 1000000000)

bool ninja_is_input_list(const struct node *node)
{
    return node->kind == NODE_FILE && string_equal(strrchr(node->path, '/'), "/.ninja_deps");
}

static void hash_input(struct hasher *hasher, const char *path)
{
    struct file_ref file;
    file_stat(AT_FDCWD, path, &file);
    if (file.stamp.mtime_ns < FIRST_REAL_TIME_NS)
        file_probe(AT_FDCWD, path, SIZE_MAX, NULL, &file);
    hasher_add_u64(hasher, file.stamp.size);
    hasher_add_u64(hasher, file.stamp.mtime_ns);
    hasher_update(hasher, &file.digest, sizeof(file.digest));
}

/* A relative input counts from the list's folder. One that leaves the kept directory is made
 * absolute here, since that folder may not be in its place yet. */
static void hash_if_outside(struct hasher *hasher, const struct tree *tree, const struct node *list,
                            const char *input)
{
    struct node as_link = { .path = list->path,
                            .target = input,
                            .mentions = MENTIONS_PATH | MENTIONS_REAL_PATH };
    if (tree_contains_target(tree, &as_link))
        return;
    if (*input == '/') {
        hash_input(hasher, input);
        return;
    }

    for (const char *slash = strchr(list->path, '/');
         (slash = strchr(slash + 1, '/')) && string_after(input, "../");)
        input += strlen("../");
    char path[2 * PATH_MAX];
    snprintf(path, sizeof(path), "%s/%s", tree->real_path, input);
    hash_input(hasher, path);
}

uint64_t ninja_inputs(const struct tree *tree, int fd, const struct node *node)
{
    CLEANUP(closep)
    int file = openat(fd, node->path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    CLEANUP(buffer_free) struct buffer list = { 0 };
    struct hasher hasher;
    hasher_init(&hasher);
    hasher_add_u64(&hasher, (uint64_t)buffer_read_fd(&list, file, node->size));

    uint32_t head;
    for (size_t at = HEADER_BYTES; at + sizeof(head) <= list.size; at += head & ~NOT_A_PATH) {
        memcpy(&head, list.data + at, sizeof(head));
        at += sizeof(head);
        if (head <= sizeof(head) || head > PATH_MAX || head > list.size - at)
            continue;
        char input[PATH_MAX] = "";
        memcpy(input, list.data + at, head - sizeof(head));
        hash_if_outside(&hasher, tree, node, input);
    }

    uint64_t start;
    struct digest digest = hasher_finish(&hasher);
    memcpy(&start, digest.bytes, sizeof(start));
    return start;
}
