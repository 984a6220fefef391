#include "daemon/jobs/inclusions.h"

#include "proto/limits.h"

#define INODE_BYTES (2 * sizeof(uint64_t)) /* the device too */

struct inode_entry {
    UT_hash_handle hh;
    uint8_t inode[INODE_BYTES];
    uint32_t first;
};

void inclusions_free(struct inclusions *inclusions)
{
    HASH_CLEAR(hh, inclusions->inodes);
    array_free(&inclusions->files);
    arena_free(&inclusions->arena);
    *inclusions = (struct inclusions){ 0 };
}

struct file_list inclusions_list(const struct inclusions *inclusions)
{
    return (struct file_list){ inclusions->files.items, inclusions->files.count };
}

/* Numbers a list as it grows, with the result that file_list_number() has for a whole one. */
static uint32_t identity_of(struct inclusions *inclusions, const struct file_stamp *stamp)
{
    uint32_t index = (uint32_t)inclusions_list(inclusions).count;
    if (stamp->inode == 0)
        return index;

    uint8_t inode[INODE_BYTES] = { 0 };
    memcpy(mempcpy(inode, &stamp->device, sizeof(stamp->device)), &stamp->inode,
           sizeof(stamp->inode));
    struct inode_entry *entry;
    HASH_FIND(hh, inclusions->inodes, inode, sizeof(inode), entry);
    if (entry)
        return entry->first;

    entry = ARENA_NEW(&inclusions->arena, struct inode_entry, 1);
    if (entry) {
        memcpy(entry->inode, inode, sizeof(inode));
        entry->first = index;
        HASH_ADD(hh, inclusions->inodes, inode, sizeof(inode), entry);
    }
    return index;
}

int inclusions_add(struct inclusions *inclusions, struct file_list *answer,
                   const char **ret_problem)
{
    *ret_problem = "the compile looks up more than the include limit of 65536 files";
    if (inclusions_list(inclusions).count + answer->count > LIMIT_INCLUDE_FILES)
        return JITC_ERROR_LIMIT;

    *ret_problem = "the included files are over the include size limit of 128 MiB";
    for (size_t i = 0; i < answer->count; i++) {
        struct file_ref *file = &answer->files[i];
        inclusions->bytes += file->contents.size + strlen(file->path);
        if (inclusions->bytes > LIMIT_INCLUDE_BYTES || file->error == EFBIG)
            return JITC_ERROR_LIMIT;
        inclusions->untracked |= file->kind == FILE_UNREADABLE;
        file->identity = identity_of(inclusions, &file->stamp);

        struct file_ref copy = *file;
        copy.path = arena_strdup(&inclusions->arena, file->path);
        copy.contents.data =
            arena_copy(&inclusions->arena, file->contents.data, file->contents.size);
        ARRAY_ADD(&inclusions->files, copy);
    }

    *ret_problem = "the daemon is out of memory";
    return inclusions->arena.failed || inclusions->files.failed ? -ENOMEM : 0;
}
