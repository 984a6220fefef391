#include "proto/format/schema.h"

#include <msgpack.h>

/* One byte of input can decode to a whole zeroed struct, so the decoded size has a limit too. */
#define DECODED_BYTES_LIMIT (64 * MIB)

#define MEMBER(type, value, offset) (*(type *)((char *)(value) + (offset)))

int names_find(const char *const *names, const char *name)
{
    for (int i = 0; names[i]; i++)
        if (string_equal(names[i], name))
            return i;
    return -ENOENT;
}

size_t names_count(const char *const *names)
{
    size_t count = 0;
    while (names[count])
        count++;
    return count;
}

size_t field_element_size(const struct field *field)
{
    switch (field->type) {
    case FIELD_BOOL:
        return sizeof(bool);
    case FIELD_U64:
        return sizeof(uint64_t);
    case FIELD_DIGEST:
        return sizeof(struct digest);
    case FIELD_STRUCT:
        return field->schema->size;
    case FIELD_STRING:
    case FIELD_BYTES:
    case FIELD_POINTER:
        return sizeof(void *);
    default:
        return sizeof(uint32_t);
    }
}

const void *field_elements(const struct field *field, const void *value, size_t *ret_count)
{
    if (field->shape == SHAPE_LIST) {
        *ret_count = MEMBER(const size_t, value, field->count_offset);
        return MEMBER(const void *const, value, field->offset);
    }
    *ret_count = field->shape == SHAPE_TRIPLE ? 3 : 1;
    return (const char *)value + field->offset;
}

struct span field_bytes(const struct field *field, const void *value)
{
    return span_of(MEMBER(const void *const, value, field->offset),
                   MEMBER(const size_t, value, field->count_offset));
}

/*
 * Writing
 */

static void pack_struct(msgpack_packer *packer, const struct schema *schema, const void *value);

static void pack_element(msgpack_packer *packer, const struct field *field, const void *value,
                         const void *element)
{
    switch (field->type) {
    case FIELD_BOOL:
        msgpack_pack_uint8(packer, *(const bool *)element);
        break;
    case FIELD_U64:
        msgpack_pack_uint64(packer, *(const uint64_t *)element);
        break;
    case FIELD_STRING: {
        const char *text = *(const char *const *)element ?: "";
        msgpack_pack_bin_with_body(packer, text, strlen(text) + 1);
        break;
    }
    case FIELD_BYTES: {
        struct span bytes = field_bytes(field, value);
        msgpack_pack_bin_with_body(packer, bytes.data, bytes.size);
        break;
    }
    case FIELD_DIGEST:
        msgpack_pack_bin_with_body(packer, element, sizeof(struct digest));
        break;
    case FIELD_STRUCT:
        pack_struct(packer, field->schema, element);
        break;
    case FIELD_POINTER:
        pack_struct(packer, field->schema, *(const void *const *)element);
        break;
    default:
        msgpack_pack_uint32(packer, *(const uint32_t *)element);
    }
}

static void pack_struct(msgpack_packer *packer, const struct schema *schema, const void *value)
{
    msgpack_pack_array(packer, schema->field_count);
    for (size_t f = 0; f < schema->field_count; f++) {
        const struct field *field = &schema->fields[f];
        size_t count;
        const char *elements = field_elements(field, value, &count);
        if (field->shape != SHAPE_ONE)
            msgpack_pack_array(packer, count);
        for (size_t i = 0; i < count; i++)
            pack_element(packer, field, value, elements + i * field_element_size(field));
    }
}

static int write_to_buffer(void *buffer, const char *data, size_t size)
{
    buffer_add(buffer, data, size);
    return 0;
}

static int write_to_hasher(void *hasher, const char *data, size_t size)
{
    hasher_update(hasher, data, size);
    return 0;
}

void schema_write(const struct schema *schema, const void *value, schema_writer *write,
                  void *context)
{
    pack_struct(&(msgpack_packer){ context, write }, schema, value);
}

void schema_encode(const struct schema *schema, const void *value, struct buffer *out)
{
    schema_write(schema, value, write_to_buffer, out);
}

void schema_hash(const struct schema *schema, const void *value, struct hasher *hasher)
{
    schema_write(schema, value, write_to_hasher, hasher);
}

/*
 * Reading. msgpack-c's reader allocates whatever an array claims to hold before it has seen the
 * elements, which a daemon cannot allow its clients, so the three types in use are read here.
 */

struct reader {
    const uint8_t *next;
    const uint8_t *end;
    struct arena *arena;
    size_t budget;
};

/* A family of MessagePack types: a range of tags that hold their own value, and a range of tags
 * that a big-endian value follows, @first_width bytes wide for the first and doubling after. */
struct family {
    uint8_t short_base, short_count, long_base, long_count, first_width;
};

static const struct family uint_family = { 0x00, 128, 0xcc, 4, 1 };
static const struct family array_family = { 0x90, 16, 0xdc, 2, 2 };
static const struct family bin_family = { 0, 0, 0xc4, 3, 1 };

static size_t remaining(const struct reader *reader)
{
    return (size_t)(reader->end - reader->next);
}

static inline bool read_head(struct reader *reader, const struct family *family, uint64_t *ret)
{
    if (remaining(reader) == 0)
        return false;
    uint8_t tag = *reader->next++;
    *ret = (uint8_t)(tag - family->short_base);
    if (*ret < family->short_count)
        return true;

    uint8_t rank = (uint8_t)(tag - family->long_base);
    if (rank >= family->long_count)
        return false;
    size_t width = (size_t)family->first_width << rank;
    if (width > remaining(reader))
        return false;
    for (*ret = 0; width > 0; width--)
        *ret = *ret << 8 | *reader->next++;
    return true;
}

static void *allocate(struct reader *reader, size_t count, size_t size)
{
    if (count > reader->budget / size)
        return NULL;
    reader->budget -= count * size;
    return arena_alloc(reader->arena, count, size);
}

static bool read_number(struct reader *reader, const struct field *field, void *element)
{
    uint64_t number;
    if (!read_head(reader, &uint_family, &number))
        return false;

    switch (field->type) {
    case FIELD_BOOL:
        *(bool *)element = number;
        return number <= 1;
    case FIELD_U64:
        *(uint64_t *)element = number;
        return true;
    case FIELD_ENUM:
        *(uint32_t *)element = (uint32_t)number;
        return number < names_count(field->names);
    case FIELD_FLAGS:
        *(uint32_t *)element = (uint32_t)number;
        return number >> names_count(field->names) == 0;
    default:
        *(uint32_t *)element = (uint32_t)number;
        return number <= UINT32_MAX;
    }
}

static bool read_bin(struct reader *reader, const struct field *field, void *value, void *element)
{
    uint64_t size;
    if (!read_head(reader, &bin_family, &size) || size > remaining(reader))
        return false;
    const char *data = (const char *)reader->next;
    reader->next += size;

    if (field->type == FIELD_DIGEST) {
        if (size != sizeof(struct digest))
            return false;
        memcpy(element, data, sizeof(struct digest));
        return true;
    }
    *(const void **)element = data;
    if (field->type == FIELD_STRING)
        return size > 0 && strnlen(data, size) == size - 1;
    MEMBER(size_t, value, field->count_offset) = size;
    return true;
}

static bool read_struct(struct reader *reader, const struct schema *schema, void *value);

static bool read_element(struct reader *reader, const struct field *field, void *value,
                         void *element)
{
    switch (field->type) {
    case FIELD_STRING:
    case FIELD_BYTES:
    case FIELD_DIGEST:
        return read_bin(reader, field, value, element);
    case FIELD_STRUCT:
        return read_struct(reader, field->schema, element);
    case FIELD_POINTER: {
        void *pointee = allocate(reader, 1, field->schema->size);
        *(void **)element = pointee;
        return pointee && read_struct(reader, field->schema, pointee);
    }
    default:
        return read_number(reader, field, element);
    }
}

static bool read_field(struct reader *reader, const struct field *field, void *value)
{
    char *elements = (char *)value + field->offset;
    if (field->shape == SHAPE_ONE)
        return read_element(reader, field, value, elements);

    uint64_t count;
    if (!read_head(reader, &array_family, &count) || count > remaining(reader))
        return false;
    if (field->shape == SHAPE_TRIPLE && count != 3)
        return false;

    size_t size = field_element_size(field);
    if (field->shape == SHAPE_LIST && count > 0) {
        elements = allocate(reader, count, size);
        if (!elements)
            return false;
        MEMBER(void *, value, field->offset) = elements;
        MEMBER(size_t, value, field->count_offset) = count;
    }
    for (size_t i = 0; i < count; i++)
        if (!read_element(reader, field, value, elements + i * size))
            return false;
    return true;
}

/* The fields from @first on are zero already; strings among them must still not be NULL. */
static void fill_missing(const struct schema *schema, size_t first, void *value)
{
    for (size_t f = first; f < schema->field_count; f++) {
        const struct field *field = &schema->fields[f];
        if (field->shape == SHAPE_ONE && field->type == FIELD_STRING)
            MEMBER(const char *, value, field->offset) = "";
        else if (field->shape == SHAPE_ONE && field->type == FIELD_STRUCT)
            fill_missing(field->schema, 0, (char *)value + field->offset);
    }
}

static bool read_struct(struct reader *reader, const struct schema *schema, void *value)
{
    uint64_t count;
    if (!read_head(reader, &array_family, &count) || count > schema->field_count)
        return false;
    for (size_t f = 0; f < count; f++)
        if (!read_field(reader, &schema->fields[f], value))
            return false;
    fill_missing(schema, count, value);
    return true;
}

int schema_decode(const struct schema *schema, struct span data, struct arena *arena,
                  void *ret_value)
{
    memset(ret_value, 0, schema->size);
    if (data.size == 0)
        return -EBADMSG;

    const uint8_t *start = data.data;
    struct reader reader = { start, start + data.size, arena, DECODED_BYTES_LIMIT };
    if (read_struct(&reader, schema, ret_value) && remaining(&reader) == 0)
        return 0;
    return arena->failed ? -ENOMEM : -EBADMSG;
}

int schema_copy(const struct schema *schema, const void *value, struct arena *arena,
                void *ret_value)
{
    CLEANUP(buffer_free) struct buffer encoded = { 0 };
    schema_encode(schema, value, &encoded);
    if (encoded.failed)
        return -ENOMEM;
    const char *kept = arena_copy(arena, encoded.data, encoded.size);
    return kept ? schema_decode(schema, span_of(kept, encoded.size), arena, ret_value) : -ENOMEM;
}
