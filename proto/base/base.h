/* The few idioms that every part of jitc shares. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))
#define ALIGN_UP(value, alignment) (((value) + (alignment) - 1) / (alignment) * (alignment))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define UNUSED __attribute__((unused))

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

#define US_PER_MS UINT64_C(1000)
#define US_PER_S UINT64_C(1000000)

/* Runs @function on the variable's address when it leaves its scope. Always give a first value. */
#define CLEANUP(function) __attribute__((cleanup(function)))

/* Defines FUNCTIONp(), the form of a destructor that CLEANUP() takes. */
#define DEFINE_CLEANUP(type, function)                                                             \
    static inline void function##p(__typeof__(type) *variable)                                     \
    {                                                                                              \
        if (*variable)                                                                             \
            function(*variable);                                                                   \
    }

/* Yields @pointer and nulls it: ownership has left. */
#define MOVE(pointer)                                                                              \
    ({                                                                                             \
        __typeof__(pointer) moved_ = (pointer);                                                    \
        (pointer) = NULL;                                                                          \
        moved_;                                                                                    \
    })

#define MOVE_FD(fd)                                                                                \
    ({                                                                                             \
        int moved_ = (fd);                                                                         \
        (fd) = -1;                                                                                 \
        moved_;                                                                                    \
    })

static inline void freep(void *variable)
{
    free(*(void **)variable);
}

static inline void closep(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* The last system call's failure as a negative code. */
static inline int negative_errno(void)
{
    return errno > 0 ? -errno : -EIO;
}

/* Borrowed bytes. */
struct span {
    const void *data;
    size_t size;
};

static inline struct span span_of(const void *data, size_t size)
{
    struct span span = { data, size };
    return span;
}

static inline struct span span_of_string(const char *text)
{
    return span_of(text, strlen(text));
}

static inline bool span_equal(struct span a, struct span b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool string_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static inline bool string_is_empty(const char *text)
{
    return !text || !*text;
}

/* Returns what follows @prefix in @text, or NULL if @text does not start with it. */
static inline const char *string_after(const char *text, const char *prefix)
{
    size_t size = strlen(prefix);
    return strncmp(text, prefix, size) == 0 ? text + size : NULL;
}

static inline uint64_t clock_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * US_PER_S + (uint64_t)now.tv_nsec / 1000;
}

/* Microseconds on the monotonic clock, the unit of every deadline and duration. */
static inline uint64_t now_us(void)
{
    return clock_us(CLOCK_MONOTONIC);
}
