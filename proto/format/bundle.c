/* A bundle is a header, its entries, an end mark, an index and a trailer. Integers are
 * little-endian.
 *
 *     header   "jitcpack", u64 BUNDLE_VERSION
 *     entry    u64 size, the SHA-256 of the parcel, the parcel (see parcel.h)
 *     end      an entry's first 40 bytes, all zeros
 *     index    for each entry, sorted: the first 8 bytes of its key, u64 its offset in the file
 *     trailer  u64 number of entries, the SHA-256 of the index
 */
#include "proto/format/bundle.h"

#include "proto/format/parcel.h"
#include "proto/limits.h"

#include <endian.h>
#include <fcntl.h>
#include <sys/stat.h>

#define BUNDLE_MAGIC "jitcpack"
#define BUNDLE_VERSION 1
#define PREFIX_BYTES 8

struct header {
    char magic[sizeof(BUNDLE_MAGIC) - 1];
    uint64_t version;
};

/* A mark precedes each entry, and the trailer has the same layout. */
struct mark {
    uint64_t size;
    struct digest digest;
};

struct bundle_slot {
    uint8_t prefix[PREFIX_BYTES];
    uint64_t offset;
};

struct bundle {
    FILE *stream;
    struct bundle_slot *slots;
    size_t count;
};

const char *bundle_describe_error(int error)
{
    switch (error) {
    case -EMEDIUMTYPE:
        return "not a jitc bundle";
    case -EPROTONOSUPPORT:
        return "a bundle of another version of jitc";
    case -ENODATA:
        return "the bundle is cut short";
    case -EBADMSG:
        return "the bundle is damaged";
    default:
        return strerror(-error);
    }
}

static int emit(struct bundle_writer *writer, const void *data, size_t size)
{
    writer->size += size;
    return size == 0 || fwrite(data, size, 1, writer->stream) == 1 ? 0 : negative_errno();
}

static int emit_mark(struct bundle_writer *writer, uint64_t size, struct span contents)
{
    struct mark mark = { htole64(size), digest_of(contents.data, contents.size) };
    return emit(writer, &mark, sizeof(mark));
}

static int emit_header_once(struct bundle_writer *writer)
{
    struct header header = { .version = htole64(BUNDLE_VERSION) };
    memcpy(header.magic, BUNDLE_MAGIC, sizeof(header.magic));
    return writer->size == 0 ? emit(writer, &header, sizeof(header)) : 0;
}

int bundle_write(struct bundle_writer *writer, const struct entry *entry)
{
    CLEANUP(buffer_free) struct buffer parcel = { 0 };
    int r = parcel_pack(entry, &parcel);
    if (r < 0 || (r = emit_header_once(writer)) < 0)
        return r;

    struct bundle_slot slot = { .offset = htole64(writer->size) };
    memcpy(slot.prefix, &entry->key, sizeof(slot.prefix));
    ARRAY_ADD(&writer->index, slot);
    r = emit_mark(writer, parcel.size, buffer_span(&parcel));
    return r < 0 ? r : emit(writer, parcel.data, parcel.size);
}

/* A key's latest entries come first. */
static int compare_slots(const void *left, const void *right)
{
    const struct bundle_slot *a = left, *b = right;
    int order = memcmp(a->prefix, b->prefix, PREFIX_BYTES);
    return order ? order : le64toh(a->offset) < le64toh(b->offset) ? 1 : -1;
}

int bundle_finish(struct bundle_writer *writer)
{
    size_t count = writer->index.count;
    struct span index = span_of(writer->index.items, count * sizeof(struct bundle_slot));
    if (count > 0)
        qsort(writer->index.items, count, sizeof(struct bundle_slot), compare_slots);

    int r = writer->index.failed ? -ENOMEM : 0;
    if (r < 0 || (r = emit_header_once(writer)) < 0 ||
        (r = emit(writer, &(struct mark){ 0 }, sizeof(struct mark))) < 0 ||
        (r = emit(writer, index.data, index.size)) < 0 || (r = emit_mark(writer, count, index)) < 0)
        return r;
    return fflush(writer->stream) == 0 ? 0 : negative_errno();
}

void bundle_writer_free(struct bundle_writer *writer)
{
    array_free(&writer->index);
}

static int take(FILE *stream, void *data, size_t size)
{
    if (size == 0 || fread(data, size, 1, stream) == 1)
        return 0;
    return ferror(stream) ? negative_errno() : -ENODATA;
}

static int take_header(FILE *stream)
{
    struct header header;
    int r = take(stream, &header, sizeof(header));
    if (r < 0)
        return r == -ENODATA ? -EMEDIUMTYPE : r;
    if (memcmp(header.magic, BUNDLE_MAGIC, sizeof(header.magic)) != 0)
        return -EMEDIUMTYPE;
    return le64toh(header.version) == BUNDLE_VERSION ? 0 : -EPROTONOSUPPORT;
}

/* Returns 1, or 0 at the end mark. */
static int take_entry(FILE *stream, struct arena *arena, struct entry *ret_entry)
{
    struct mark mark;
    int r = take(stream, &mark, sizeof(mark));
    if (r < 0)
        return r;
    uint64_t size = le64toh(mark.size);
    if (size == 0 || size > LIMIT_FRAME_BYTES)
        return size == 0 && digest_is_zero(&mark.digest) ? 0 : -EBADMSG;

    CLEANUP(freep) void *parcel = malloc(size);
    r = parcel ? take(stream, parcel, size) : -ENOMEM;
    if (r < 0)
        return r;
    struct digest digest = digest_of(parcel, size);
    if (!digest_equal(&digest, &mark.digest))
        return -EBADMSG;
    r = parcel_unpack(span_of(parcel, size), arena, ret_entry);
    return r < 0 ? r : 1;
}

/* Checks an index of @count slots against the trailer. Keeps them in @slots unless that is NULL. */
static int take_index(FILE *stream, uint64_t count, struct bundle_slot *slots)
{
    struct hasher hasher;
    hasher_init(&hasher);
    for (uint64_t i = 0; i < count; i++) {
        struct bundle_slot unkept, *slot = slots ? &slots[i] : &unkept;
        int r = take(stream, slot, sizeof(*slot));
        if (r < 0)
            return r;
        hasher_update(&hasher, slot, sizeof(*slot));
    }

    struct mark trailer;
    struct digest digest = hasher_finish(&hasher);
    int r = take(stream, &trailer, sizeof(trailer));
    if (r < 0)
        return r;
    bool whole = le64toh(trailer.size) == count && digest_equal(&digest, &trailer.digest);
    return whole && getc(stream) == EOF ? 0 : -EBADMSG;
}

int bundle_read(struct bundle_reader *reader, struct arena *arena, struct entry *ret_entry)
{
    int r = reader->count == 0 ? take_header(reader->stream) : 0;
    if (r == 0)
        r = take_entry(reader->stream, arena, ret_entry);
    if (r == 0)
        return take_index(reader->stream, reader->count, NULL);
    reader->count += r > 0;
    return r;
}

static int seek(FILE *stream, uint64_t offset)
{
    clearerr(stream);
    return offset <= INT64_MAX && fseeko(stream, (off_t)offset, SEEK_SET) == 0 ? 0 : -EBADMSG;
}

static int load_index(struct bundle *bundle, uint64_t file_size)
{
    const uint64_t least_size = sizeof(struct header) + 2 * sizeof(struct mark);
    struct mark trailer;
    int r = file_size < least_size ? -ENODATA : seek(bundle->stream, file_size - sizeof(trailer));
    if (r < 0 || (r = take(bundle->stream, &trailer, sizeof(trailer))) < 0)
        return r;

    uint64_t count = le64toh(trailer.size);
    if (count > (file_size - least_size) / (sizeof(struct mark) + sizeof(struct bundle_slot)))
        return -ENODATA;
    bundle->count = count;
    bundle->slots = calloc(count + 1, sizeof(struct bundle_slot));
    if (!bundle->slots)
        return -ENOMEM;
    r = seek(bundle->stream, file_size - sizeof(trailer) - count * sizeof(struct bundle_slot));
    return r < 0 ? r : take_index(bundle->stream, count, bundle->slots);
}

int bundle_open(const char *path, struct bundle **ret_bundle)
{
    struct stat status;
    CLEANUP(closep) int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC); /* a FIFO would block */
    if (fd < 0 || fstat(fd, &status) < 0)
        return negative_errno();
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? -EISDIR : -EMEDIUMTYPE;

    CLEANUP(bundle_closep) struct bundle *bundle = calloc(1, sizeof(*bundle));
    if (!bundle || !(bundle->stream = fdopen(fd, "r")))
        return -ENOMEM;
    fd = -1;
    int r = take_header(bundle->stream);
    if (r < 0 || (r = load_index(bundle, (uint64_t)status.st_size)) < 0)
        return r;
    *ret_bundle = MOVE(bundle);
    return 0;
}

void bundle_close(struct bundle *bundle)
{
    if (!bundle)
        return;
    if (bundle->stream)
        fclose(bundle->stream);
    free(bundle->slots);
    free(bundle);
}

size_t bundle_count(const struct bundle *bundle)
{
    return bundle->count;
}

/* The first slot whose prefix is not below that of @key. */
static size_t first_slot(const struct bundle *bundle, const struct digest *key)
{
    size_t low = 0;
    for (size_t high = bundle->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (memcmp(bundle->slots[middle].prefix, key, PREFIX_BYTES) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int bundle_find(struct bundle *bundle, const struct digest *key, size_t *cursor,
                struct arena *arena, struct entry *ret_entry)
{
    for (size_t at = first_slot(bundle, key) + *cursor;
         at < bundle->count && memcmp(bundle->slots[at].prefix, key, PREFIX_BYTES) == 0; at++) {
        ++*cursor;
        int r = seek(bundle->stream, le64toh(bundle->slots[at].offset));
        if (r < 0 || (r = take_entry(bundle->stream, arena, ret_entry)) <= 0)
            return r < 0 ? r : -EBADMSG;
        if (digest_equal(&ret_entry->key, key))
            return 1;
    }
    return 0;
}
