#include "proto/base/arena.h"

#include <msgpack/zone.h>
#include <stdarg.h>
#include <stdio.h>

/* The first chunk fits malloc's per-thread cache, since most arenas hold one short message. */
#define FIRST_CHUNK_BYTES 1000

void arena_free(struct arena *arena)
{
    msgpack_zone_free(arena->zone);
    *arena = (struct arena){ 0 };
}

static msgpack_zone *zone_of(struct arena *arena)
{
    if (!arena->zone)
        arena->zone = msgpack_zone_new(FIRST_CHUNK_BYTES);
    return arena->zone;
}

static void *allocate(struct arena *arena, size_t count, size_t size)
{
    size_t total = 0;
    void *memory = NULL;
    if (!__builtin_mul_overflow(count, size, &total) && total < SIZE_MAX / 4 && zone_of(arena))
        memory = msgpack_zone_malloc(arena->zone, total);
    arena->failed |= !memory;
    return memory;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    void *memory = allocate(arena, count, size);
    return memory ? memset(memory, 0, count * size) : NULL;
}

char *arena_copy(struct arena *arena, const void *data, size_t size)
{
    char *copy = allocate(arena, size + 1, 1);
    if (!copy)
        return NULL;
    if (size > 0)
        memcpy(copy, data, size);
    copy[size] = '\0';
    return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text));
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    return arena_adopt(arena, size < 0 ? NULL : text);
}

void *arena_adopt(struct arena *arena, void *memory)
{
    if (memory && zone_of(arena) && msgpack_zone_push_finalizer(arena->zone, free, memory))
        return memory;
    free(memory);
    arena->failed = true;
    return NULL;
}
