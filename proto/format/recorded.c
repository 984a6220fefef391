#include "proto/format/recorded.h"

struct recorded_files {
    struct file_ref *by_path;
    size_t count;
};

static int compare_paths(const void *left, const void *right)
{
    return strcmp(((const struct file_ref *)left)->path, ((const struct file_ref *)right)->path);
}

struct recorded_files *recorded_files_new(const struct file_list *list, struct arena *arena)
{
    struct recorded_files *recorded = ARENA_NEW(arena, struct recorded_files, 1);
    struct file_ref *files = ARENA_NEW(arena, struct file_ref, list->count);
    if (!recorded || !files)
        return NULL;

    for (size_t i = 0; i < list->count; i++) {
        files[i] = list->files[i];
        /* Identities are computed from stamps. An imported file has no stamp, so it gets a made-up
         * one that gives the same identity and matches no real file. */
        if (files[i].stamp.inode == 0 && files[i].kind != FILE_MISSING)
            files[i].stamp = (struct file_stamp){ .device = UINT64_MAX,
                                                  .inode = files[i].identity + UINT64_C(1) };
    }
    qsort(files, list->count, sizeof(*files), compare_paths);
    *recorded = (struct recorded_files){ files, list->count };
    return recorded;
}

int recorded_files_answer(const struct recorded_files *recorded,
                          const struct lookup_message *lookup, struct arena *arena,
                          struct file_list *ret_answer)
{
    struct file_ref *files = ARENA_NEW(arena, struct file_ref, lookup->count);
    if (!files)
        return -ENOMEM;

    for (size_t i = 0; i < lookup->count; i++) {
        files[i] = (struct file_ref){ .path = lookup->paths[i], .kind = FILE_MISSING };
        const struct file_ref *found =
            bsearch(&files[i], recorded->by_path, recorded->count, sizeof(*files), compare_paths);
        if (found)
            files[i] = *found;
    }
    *ret_answer = (struct file_list){ files, lookup->count };
    return 0;
}
