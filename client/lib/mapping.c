#include "client/lib/mapping.h"

#include "client/lib/result.h"
#include "proto/format/file_list.h"

#include <sys/mman.h>
#include <sys/stat.h>

void *mapping_of_file(int fd, int protection, size_t *ret_size)
{
    struct stat status;
    if (fstat(fd, &status) < 0 || (uint64_t)status.st_size > SIZE_MAX)
        return NULL;
    *ret_size = (size_t)status.st_size;
    void *memory = mmap(NULL, *ret_size, protection, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, *ret_size, MADV_DONTDUMP);
    return memory;
}

void mapping_open(struct hot *hot, int index_fd, int counters_fd)
{
    mapping_close(hot);

    size_t index_size = 0;
    size_t counters_size = 0;
    struct hot_header *header = mapping_of_file(index_fd, PROT_READ, &index_size);
    void *counters = mapping_of_file(counters_fd, PROT_READ | PROT_WRITE, &counters_size);
    if (header && counters && header->ring_bytes > 0 && header->slot_count >= HOT_GROUP &&
        index_size == hot_index_bytes(header->slot_count, header->ring_bytes) &&
        counters_size == hot_counters_bytes(header->slot_count)) {
        hot_attach(header, counters, hot);
        return;
    }
    if (header)
        munmap(header, index_size);
    if (counters)
        munmap(counters, counters_size);
}

void mapping_close(struct hot *hot)
{
    if (!hot->header)
        return;
    munmap(hot->header, hot_index_bytes(hot->slot_count, hot->ring_bytes));
    munmap((void *)hot->hits, hot_counters_bytes(hot->slot_count));
    *hot = (struct hot){ 0 };
}

bool mapping_is_alive(const struct hot *hot)
{
    return hot->header && hot_is_alive(hot);
}

static bool files_hold(const struct hot *hot, const struct hot_item *item, int directory)
{
    if (item->files.size == 0)
        return true;

    CLEANUP(arena_free) struct arena arena = { 0 };
    struct span copy =
        span_of(arena_copy(&arena, item->files.data, item->files.size), item->files.size);
    struct file_list list;
    return copy.data && hot_holds(hot, item) &&
           schema_decode(&file_list_schema, copy, &arena, &list) == 0 &&
           file_list_stamps_hold(directory, &list);
}

jitc_result *mapping_find(const struct hot *hot, const struct digest *key, int directory)
{
    if (!hot->header || !hot_is_current(hot))
        return NULL;

    struct hot_item item;
    for (unsigned way = 0; hot_find(hot, key, &way, &item);) {
        CLEANUP(jitc_result_freep) jitc_result *result = NULL;
        if (files_hold(hot, &item, directory) &&
            result_new(NULL, key, span_of(item.target, item.entry.target_size), item.record,
                       item.entry.compile_us, &result) == 0 &&
            hot_holds(hot, &item)) {
            hot_count_hit(hot, &item);
            result_set_hit(result, 0);
            result->was_mapped = true;
            return MOVE(result);
        }
    }
    return NULL;
}
