#include "client/dropin/core/identity.h"

#include "proto/base/build_id.h"
#include "proto/format/file_list.h"
#include "proto/wire/socket.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

/* Linkers put the program headers at the start of the file. */
#define HEAD_BYTES 4096

static bool hash_build_id(struct span id, struct hasher *hasher)
{
    if (id.data)
        hasher_add(hasher, id.data, id.size);
    return id.data;
}

/* A library's digest is remembered as a symbolic link in the user's runtime folder. The link is
 * named after the file's stamp, and its target is the digest. Returns whether there is a folder. */
static bool memo_path(const struct file_stamp *stamp, char ret_path[PATH_MAX])
{
    socket_user_path(ret_path);
    if (socket_check_user_folder(ret_path, true) < 0)
        return false;

    char *name = strrchr(ret_path, '/');
    size_t room = PATH_MAX - (size_t)(name - ret_path);
    return (size_t)snprintf(
               name, room, "/library-%" PRIx64 "-%" PRIx64 "-%" PRIx64 "-%" PRIx64 "-%" PRIx64,
               stamp->device, stamp->inode, stamp->size, stamp->mtime_ns, stamp->ctime_ns) < room;
}

static bool hash_contents(const char *path, struct hasher *hasher)
{
    struct file_ref file;
    struct digest_text digest = { "" };
    char memo[PATH_MAX];
    file_stat(AT_FDCWD, path, &file);
    if (file.kind != FILE_REGULAR)
        return false;

    if (!memo_path(&file.stamp, memo) ||
        readlink(memo, digest.text, sizeof(digest.text) - 1) != sizeof(digest.text) - 1) {
        file_probe(AT_FDCWD, path, SIZE_MAX, NULL, &file);
        if (file.kind != FILE_REGULAR || !file_stamp_matches(AT_FDCWD, &file))
            return false;
        digest = digest_format(&file.digest);

        /* Without the link, the next process only has to hash the file again. */
        if (file.stamp.trust != STAMP_UNTRUSTED && memo_path(&file.stamp, memo))
            (void)!symlink(digest.text, memo);
    }
    hasher_add_string(hasher, digest.text);
    return true;
}

/* The library's own path may lead to a newer file by now. The kernel's list follows a file that is
 * renamed, and adds " (deleted)" to the path of one that is gone, which then is not found. */
static bool hash_mapped_file(const struct library *library, struct hasher *hasher)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return false;

    CLEANUP(freep) char *line = NULL;
    char *path = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, maps) > 0;) {
        char *dash;
        if (strtoull(line, &dash, 16) <= (uintptr_t)library->image.dynamic &&
            strtoull(dash + 1, NULL, 16) > (uintptr_t)library->image.dynamic) {
            line[strcspn(line, "\n")] = '\0';
            path = strchr(line, '/');
            break;
        }
    }
    fclose(maps);
    return path && hash_contents(path, hasher);
}

bool library_identify(const struct library *library, struct hasher *hasher)
{
    const struct image *image = &library->image;
    return hash_build_id(build_id_of_loaded(image->base, image->segments, image->segment_count),
                         hasher) ||
           hash_mapped_file(library, hasher);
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
    return hash_contents(path, hasher);
}
