#include "client/ctl/file.h"

#include "client/ctl/ctl.h"
#include "proto/base/text.h"
#include "proto/limits.h"

#include <ctype.h>
#include <libgen.h>
#include <sys/param.h>
#include <sys/stat.h>

struct span file_read(const char *path)
{
    CLEANUP(buffer_free) struct buffer contents = { 0 };
    int r = file_is_standard(path) ? buffer_read_fd(&contents, STDIN_FILENO, LIMIT_SOURCE_BYTES)
                                   : buffer_read_file(&contents, path, LIMIT_SOURCE_BYTES);
    if (r == -EFBIG)
        ctl_fail(EXIT_SERVICE, "%s is over the source size limit of 64 MiB", path);
    if (r < 0)
        ctl_fail(EXIT_USAGE, "cannot read %s: %s", path, strerror(-r));
    return span_of(ctl_need(arena_adopt(&ctl_arena, MOVE(contents.data))), contents.size);
}

char **file_read_lines(const char *path, size_t *ret_count)
{
    struct span contents = file_read(path);
    if (strlen(contents.data) != contents.size)
        ctl_fail(EXIT_USAGE, "%s holds NUL bytes; if it is text, save it as UTF-8", path);

    ARRAY(char *) lines = { 0 };
    char *rest = (char *)string_without_bom(contents.data);
    while (*rest) {
        char *end = rest + strcspn(rest, "\r\n");
        char *line = rest;
        rest = end + (string_after(end, "\r\n") ? 2 : *end != '\0');
        *end = '\0';
        line = text_trim(line);
        *line = *line == '#' ? '\0' : *line;
        CTL_ADD(&lines, line);
    }
    *ret_count = lines.count;
    return CTL_ITEMS(&lines);
}

/* Devices, pipes and links are written through, never replaced. */
static void remove_if_regular(const char *path)
{
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISREG(status.st_mode))
        unlink(path);
}

void file_write(const char *path, struct span contents)
{
    if (file_is_standard(path)) {
        if (isatty(STDOUT_FILENO))
            ctl_print(stdout, contents);
        else
            fwrite(contents.data, 1, contents.size, stdout);
        return;
    }

    /* Truncating the old file would change it under whoever has it loaded, and make ext4 flush. */
    remove_if_regular(path);
    FILE *file = fopen(path, "we");
    if (!file)
        ctl_fail(EXIT_USAGE, "cannot write %s: %s", path, strerror(errno));
    bool is_whole = fwrite(contents.data, 1, contents.size, file) == contents.size;
    if (fclose(file) != 0 || !is_whole) {
        int error = errno;
        remove_if_regular(path);
        ctl_fail(EXIT_SERVICE, "cannot write %s: %s", path, strerror(error));
    }
}

void file_make_directory(const char *path)
{
    if (mkdir(path, 0700) < 0)
        ctl_fail(EXIT_USAGE, "cannot make the directory %s: %s", path, strerror(errno));
}

const char *file_safe_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *base = slash ? slash + 1 : path;
    size_t length = strlen(base);
    char *name = ctl_need(arena_strdup(&ctl_arena, base + length - MIN(length, 100)));
    for (char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr(at == name ? "" : ".-", *at))
            *at = '_';
    return *name ? name : "_";
}

const char *file_directory_of(const char *path)
{
    return dirname(ctl_need(arena_strdup(&ctl_arena, path)));
}

const char *file_join(const char *directory, const char *path)
{
    return *path == '/' ? path : ctl_format("%s/%s", directory, path);
}

/* Returns the last part of @path, and the status of the folder that has it; or NULL. */
static const char *split_at_folder(const char *path, struct stat *ret_status)
{
    const char *slash = strrchr(path, '/');
    CLEANUP(freep) char *folder = slash ? strndup(path, (size_t)(slash + 1 - path)) : strdup(".");
    return !folder || stat(folder, ret_status) < 0 ? NULL : slash ? slash + 1 : path;
}

bool file_is_same(const char *a, const char *b)
{
    struct stat first, second;
    if (stat(a, &first) == 0) {
        if (!S_ISREG(first.st_mode) || stat(b, &second) < 0)
            return false;
    } else {
        const char *first_name = split_at_folder(a, &first);
        const char *second_name = split_at_folder(b, &second);
        if (!first_name || !second_name || file_is_standard(a) || file_is_standard(b) ||
            !string_equal(first_name, second_name))
            return false;
    }
    return first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}
