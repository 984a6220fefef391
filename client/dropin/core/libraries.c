#include "client/dropin/core/libraries.h"

#include "proto/base/build_id.h"
#include "proto/format/file_list.h"

#include <fcntl.h>
#include <sys/param.h>

/* Linkers put the program headers at the start of the file. */
#define HEAD_BYTES 4096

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
    if (!library || library->marked || string_after(library->soname, "libc.so.") ||
        string_after(library->soname, "ld-linux"))
        return;

    library->marked = true;
    for (const Elf64_Dyn *entry = library->image.dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED)
            libraries_mark(libraries, libraries_find(libraries, image_string(&library->image,
                                                                             entry->d_un.d_val)));
}

static bool hash_build_id(struct span id, struct hasher *hasher)
{
    if (id.data)
        hasher_add(hasher, id.data, id.size);
    return id.data;
}

/* For a library without a build ID. The file may have been replaced since it was loaded, which the
 * layout of the loaded copy then shows. */
static bool hash_stamp(const char *path, const struct image *image, struct hasher *hasher)
{
    struct file_ref file;
    file_stat(AT_FDCWD, path, &file);
    hasher_add(hasher, image->segments, image->segment_count * sizeof(Elf64_Phdr));
    hasher_add_u64(hasher, file.stamp.inode);
    hasher_add_u64(hasher, file.stamp.size);
    hasher_add_u64(hasher, file.stamp.ctime_ns);
    return file.stamp.trust != STAMP_UNTRUSTED;
}

bool library_identify(const struct library *library, struct hasher *hasher)
{
    const struct image *image = &library->image;
    return hash_build_id(build_id_of_loaded(image->base, image->segments, image->segment_count),
                         hasher) ||
           hash_stamp(library->path, image, hasher);
}

bool library_identify_file(const char *path, struct hasher *hasher)
{
    union {
        Elf64_Ehdr header;
        char bytes[HEAD_BYTES];
    } head = { .bytes = { 0 } };
    CLEANUP(closep) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd < 0 || read(fd, &head, sizeof(head)) < 0 || head.header.e_phoff > HEAD_BYTES ||
        head.header.e_phoff % 8 != 0 ||
        head.header.e_phnum > (HEAD_BYTES - head.header.e_phoff) / sizeof(Elf64_Phdr))
        return false;

    struct image image = { .segments = (const Elf64_Phdr *)(head.bytes + head.header.e_phoff),
                           .segment_count = head.header.e_phnum };
    for (size_t i = 0; i < image.segment_count; i++) {
        const Elf64_Phdr *segment = &image.segments[i];
        char notes[HEAD_BYTES];
        if (segment->p_type != PT_NOTE)
            continue;
        ssize_t size =
            pread(fd, notes, MIN(sizeof(notes), segment->p_filesz), (off_t)segment->p_offset);
        if (size > 0 &&
            hash_build_id(build_id_in_notes(span_of(notes, (size_t)size), segment->p_align),
                          hasher))
            return true;
    }
    return hash_stamp(path, &image, hasher);
}
