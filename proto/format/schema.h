/* Structs described as tables, so that one codec serves every message and all metadata, and so
 * that jitcctl can print any of them as JSON.
 *
 * The encoding is MessagePack. A struct is an array of its fields in table order. A string is a
 * bin that ends in its only NUL, so decoded strings and bytes point into the encoded data. A reader
 * takes fields that are missing at a struct's end as zero, so a table may grow at its end. */
#pragma once

#include "proto/base/arena.h"
#include "proto/base/buffer.h"
#include "proto/base/digest.h"

enum field_type {
    FIELD_BOOL,
    FIELD_U32,
    FIELD_I32,
    FIELD_U64,
    FIELD_ENUM,   /* uint32_t, an index into @names */
    FIELD_FLAGS,  /* uint32_t, whose bit N is @names[N] */
    FIELD_STRING, /* const char *; NULL is written as empty */
    FIELD_BYTES,  /* a pointer, and a size_t at @count_offset */
    FIELD_DIGEST,
    FIELD_STRUCT,  /* as @schema says */
    FIELD_POINTER, /* to a struct, as @schema says; only as the element of a list */
};

enum field_shape {
    SHAPE_ONE,
    SHAPE_TRIPLE, /* an array of three */
    SHAPE_LIST,   /* a pointer to the elements, and their number in a size_t at @count_offset */
};

struct field {
    const char *name;
    enum field_type type;
    enum field_shape shape;
    size_t offset;
    size_t count_offset;
    const struct schema *schema;
    const char *const *names; /* ends in NULL */
};

struct schema {
    size_t size;
    const struct field *fields;
    size_t field_count;
};

/* These describe members of the type that the macro SCHEMA_TYPE names. */
#define FIELD(kind, member, ...)                                                                   \
    { .name = #member, .type = FIELD_##kind, .offset = offsetof(SCHEMA_TYPE, member), __VA_ARGS__ }
#define FIELD_SIZED(member, count)                                                                 \
    FIELD(BYTES, member, .count_offset = offsetof(SCHEMA_TYPE, count))
#define FIELD_SPAN(member) FIELD_SIZED(member, member.size)
#define FIELD_LIST(kind, member, count, ...)                                                       \
    FIELD(kind, member, .shape = SHAPE_LIST, .count_offset = offsetof(SCHEMA_TYPE, count),         \
          __VA_ARGS__)
#define DEFINE_SCHEMA(name, ...)                                                                   \
    static const struct field name##_fields[] = { __VA_ARGS__ };                                   \
    const struct schema name = { sizeof(SCHEMA_TYPE), name##_fields, COUNT_OF(name##_fields) }

/* Appends @value to @out. */
void schema_encode(const struct schema *schema, const void *value, struct buffer *out);

/* Gives the encoding of @value to @write, a piece at a time. Bytes are given where they lie. */
typedef int schema_writer(void *context, const char *data, size_t size);
void schema_write(const struct schema *schema, const void *value, schema_writer *write,
                  void *context);

/* Hashes the encoding of @value, without building it. */
void schema_hash(const struct schema *schema, const void *value, struct hasher *hasher);

/* Decodes all of @data, which is not trusted, into @ret_value. Lists go in @arena; strings and
 * bytes point into @data. Returns 0, -EBADMSG or -ENOMEM. */
int schema_decode(const struct schema *schema, struct span data, struct arena *arena,
                  void *ret_value);

/* Makes @ret_value a copy of @value that lives wholly in @arena. Returns 0 or -ENOMEM. */
int schema_copy(const struct schema *schema, const void *value, struct arena *arena,
                void *ret_value);

/* The elements of @field in the struct @value: returns the first, and how many there are. */
const void *field_elements(const struct field *field, const void *value, size_t *ret_count);
size_t field_element_size(const struct field *field);

/* The bytes of a FIELD_BYTES @field in the struct @value. */
struct span field_bytes(const struct field *field, const void *value);

/* The index of @name in @names, which ends in NULL, or -ENOENT. */
int names_find(const char *const *names, const char *name);
size_t names_count(const char *const *names);
