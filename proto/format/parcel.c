#include "proto/format/parcel.h"

#include "proto/format/record.h"
#include "proto/limits.h"

#include <zstd.h>

/* Higher levels save about a tenth more of a code object, at half the speed. */
#define COMPRESSION_LEVEL 1

static void forget_this_machine(struct entry *entry)
{
    entry->origin = ORIGIN_CLIENT;
    entry->uid = 0;
    entry->id = entry->used = entry->hits = entry->bytes = 0;
    file_list_forget_stamps(&entry->files);
    if (entry->request.size == 0)
        file_list_forget_contents(&entry->files);
}

int parcel_pack(const struct entry *entry, struct buffer *out)
{
    CLEANUP(buffer_free) struct buffer files = { 0 }, plain = { 0 };
    buffer_add(&files, entry->files.files, entry->files.count * sizeof(struct file_ref));
    if (files.failed)
        return -ENOMEM;
    struct entry portable = *entry;
    portable.files.files = (void *)files.data;
    forget_this_machine(&portable);

    schema_encode(&entry_schema, &portable, &plain);
    size_t bound = ZSTD_compressBound(plain.size);
    if (bound > LIMIT_FRAME_BYTES)
        return -EFBIG;
    void *room = plain.failed ? NULL : buffer_reserve(out, bound);
    size_t size = room ? ZSTD_compress(room, bound, plain.data, plain.size, COMPRESSION_LEVEL) : 0;
    if (!room || ZSTD_isError(size))
        return -ENOMEM;
    buffer_advance(out, size);
    return 0;
}

static bool is_sound(const struct entry *entry)
{
    struct record record;
    for (size_t i = 0; i < entry->files.count; i++)
        if (entry->files.files[i].kind == FILE_UNREADABLE || entry->files.files[i].identity > i)
            return false;
    /* A compiled entry without a toolchain would match every compiler. */
    return entry->kind == (digest_is_zero(&entry->toolchain) ? ENTRY_BLOB : ENTRY_COMPILED) &&
           entry->files.count <= LIMIT_INCLUDE_FILES && entry->record.size <= LIMIT_RECORD_BYTES &&
           strlen(entry->target) <= LIMIT_LABEL_BYTES && record_parse(entry->record, &record) == 0;
}

int parcel_unpack(struct span data, struct arena *arena, struct entry *ret_entry)
{
    unsigned long long size = ZSTD_getFrameContentSize(data.data, data.size);
    if (size == 0 || size > LIMIT_FRAME_BYTES)
        return -EBADMSG;
    void *plain = arena_adopt(arena, malloc(size));
    if (!plain)
        return -ENOMEM;
    if (ZSTD_decompress(plain, size, data.data, data.size) != size)
        return -EBADMSG;

    struct entry entry;
    int r = schema_decode(&entry_schema, span_of(plain, size), arena, &entry);
    if (r < 0 || !is_sound(&entry))
        return r < 0 ? r : -EBADMSG;
    forget_this_machine(&entry);
    *ret_entry = entry;
    return 0;
}
