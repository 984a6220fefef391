#include "daemon/compiler/pipeline/places.h"

#include <limits.h>

static const char *place(struct arena *arena, const char *folder, const char *path)
{
    return *path == '/' ? path : arena_printf(arena, "%s%s", folder, path);
}

struct places places_find(struct arena *arena)
{
    char folder[PATH_MAX];
    if (realpath("/proc/self/exe", folder))
        *basename(folder) = '\0';
    else
        folder[0] = '\0';

    return (struct places){
        .clang_headers = place(arena, folder, CLANG_HEADERS_DIR),
        .libclc = place(arena, folder, LIBCLC_DIR),
        .rocm = place(arena, folder, ROCM_LIBS_DIR),
        .bundle = *CLANG_HEADERS_DIR == '/' ? NULL : arena_strdup(arena, folder),
    };
}
