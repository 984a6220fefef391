/* A growing run of bytes. All zeros is an empty buffer.
 *
 * Running out of memory sets @failed and makes later additions do nothing, so a caller builds the
 * whole and checks once. A NUL always follows the contents, outside @size. */
#pragma once

#include "proto/base/base.h"

struct buffer {
    char *data;
    size_t size;
    size_t capacity;
    bool failed;
};

void buffer_free(struct buffer *buffer);

/* Returns room for @size more bytes, or NULL. Tell buffer_advance() how many were used. */
void *buffer_reserve(struct buffer *buffer, size_t size);
void buffer_advance(struct buffer *buffer, size_t size);

void buffer_add(struct buffer *buffer, const void *data, size_t size);
void buffer_add_string(struct buffer *buffer, const char *text);
PRINTF_LIKE(2) void buffer_printf(struct buffer *buffer, const char *format, ...);
void buffer_truncate(struct buffer *buffer, size_t size);

/* Adds all that @fd yields. Returns -EFBIG if that is more than @limit bytes. */
int buffer_read_fd(struct buffer *buffer, int fd, size_t limit);
int buffer_read_file(struct buffer *buffer, const char *path, size_t limit);

static inline int buffer_status(const struct buffer *buffer)
{
    return buffer->failed ? -ENOMEM : 0;
}

static inline struct span buffer_span(const struct buffer *buffer)
{
    return span_of(buffer->data, buffer->size);
}

static inline const char *buffer_string(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}
