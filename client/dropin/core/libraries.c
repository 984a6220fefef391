#include "client/dropin/core/libraries.h"

static int add_library(struct dl_phdr_info *info, UNUSED size_t size, void *context)
{
    struct libraries *libraries = context;
    struct library library = { .image = image_of_info(info) };
    library.path = arena_strdup(&libraries->arena, info->dlpi_name);
    library.soname = arena_strdup(&libraries->arena, image_soname(&library.image));
    return !libraries->arena.failed && ARRAY_ADD(&libraries->all, library) ? 0 : -ENOMEM;
}

int libraries_list(struct libraries *libraries)
{
    return dl_iterate_phdr(add_library, libraries);
}

void libraries_free(struct libraries *libraries)
{
    array_free(&libraries->all);
    arena_free(&libraries->arena);
}

struct library *libraries_find(const struct libraries *libraries, const char *name)
{
    name = basename(name);
    for (size_t i = 0; i < libraries->all.count; i++) {
        struct library *library = &libraries->all.items[i];
        if (string_equal(library->soname, name) || string_equal(basename(library->path), name))
            return library;
    }
    return NULL;
}

struct address_search {
    const void *address;
    uintptr_t base;
};

static int find_base(struct dl_phdr_info *info, UNUSED size_t size, void *context)
{
    struct address_search *search = context;
    struct image image = image_of_info(info);
    search->base = image.base;
    return image_segment_at(&image, search->address) != NULL;
}

struct library *libraries_find_at(const struct libraries *libraries, const void *address)
{
    /* The search runs under the dynamic linker's lock, because any library in the list may have
     * been unloaded since. */
    struct address_search search = { .address = address };
    if (!dl_iterate_phdr(find_base, &search))
        return NULL;
    for (size_t i = 0; i < libraries->all.count; i++)
        if (libraries->all.items[i].image.base == search.base)
            return &libraries->all.items[i];
    return NULL;
}

void libraries_mark(struct libraries *libraries, struct library *library)
{
    if (!library || library->marked || library_is_libc(library->soname))
        return;

    library->marked = true;
    for (const Elf64_Dyn *entry = library->image.dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED)
            libraries_mark(libraries, libraries_find(libraries, image_string(&library->image,
                                                                             entry->d_un.d_val)));
}
