#include "proto/base/buffer.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){ 0 };
}

void *buffer_reserve(struct buffer *buffer, size_t size)
{
    if (size >= SIZE_MAX / 2 - buffer->size)
        buffer->failed = true;
    if (buffer->failed)
        return NULL;

    size_t needed = buffer->size + size + 1;
    if (needed > buffer->capacity) {
        size_t capacity = MAX(MAX(needed, 256), buffer->capacity * 2);
        char *data = realloc(buffer->data, capacity);
        if (!data) {
            buffer->failed = true;
            return NULL;
        }
        buffer->data = data;
        buffer->capacity = capacity;
        data[buffer->size] = '\0';
    }
    return buffer->data + buffer->size;
}

void buffer_advance(struct buffer *buffer, size_t size)
{
    buffer_truncate(buffer, buffer->size + size);
}

void buffer_truncate(struct buffer *buffer, size_t size)
{
    buffer->size = size;
    if (buffer->data)
        buffer->data[size] = '\0';
}

void buffer_add(struct buffer *buffer, const void *data, size_t size)
{
    void *room = buffer_reserve(buffer, size);
    if (!room || size == 0)
        return;
    memcpy(room, data, size);
    buffer_advance(buffer, size);
}

void buffer_add_string(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);

    if (size < 0) {
        buffer->failed = true;
        return;
    }
    buffer_add(buffer, text, (size_t)size);
    free(text);
}

int buffer_read_fd(struct buffer *buffer, int fd, size_t limit)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return negative_errno();
    if (S_ISREG(status.st_mode) && (uint64_t)status.st_size > limit)
        return -EFBIG;

    /* One byte more than the file holds leaves room to see its end without growing. */
    size_t start = buffer->size;
    size_t step = S_ISREG(status.st_mode) ? (size_t)status.st_size + 1 : 1;
    for (;; step = 1) {
        void *room = buffer_reserve(buffer, step);
        if (!room)
            return -ENOMEM;
        ssize_t got = read(fd, room, buffer->capacity - buffer->size - 1);
        if (got == 0)
            return 0;
        if (got < 0 && errno != EINTR)
            return negative_errno();
        buffer_advance(buffer, (size_t)MAX(got, 0));
        if (buffer->size - start > limit)
            return -EFBIG;
    }
}

int buffer_read_file(struct buffer *buffer, const char *path, size_t limit)
{
    CLEANUP(closep) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    return fd < 0 ? negative_errno() : buffer_read_fd(buffer, fd, limit);
}
