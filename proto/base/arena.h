/* Memory that is freed all at once. All zeros is an empty arena. Allocations return NULL when
 * memory runs out, and set @failed so that a caller can check once. */
#pragma once

#include "proto/base/base.h"

struct arena {
    struct msgpack_zone *zone;
    bool failed;
};

void arena_free(struct arena *arena);

/* Returns @count zeroed elements of @size bytes, aligned for any of our structs. */
void *arena_alloc(struct arena *arena, size_t count, size_t size);
#define ARENA_NEW(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))

/* Returns a copy of the bytes, with a NUL after them. */
char *arena_copy(struct arena *arena, const void *data, size_t size);
char *arena_strdup(struct arena *arena, const char *text);
PRINTF_LIKE(2) char *arena_printf(struct arena *arena, const char *format, ...);

/* Makes the arena free() @memory, at once if it fails. Returns @memory or NULL. */
void *arena_adopt(struct arena *arena, void *memory);
