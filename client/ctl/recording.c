#include "client/ctl/recording.h"

#include "client/ctl/ctl.h"
#include "client/ctl/file.h"
#include "client/ctl/print.h"
#include "proto/limits.h"

#include <ctype.h>
#include <fcntl.h>

/* Paths to one file share one copy, as "#pragma once" needs. */
static const char *copy_name(const struct file_list *list, size_t index)
{
    size_t first = list->files[index].identity < index ? list->files[index].identity : index;
    return ctl_format("files/%zu-%s", first, file_safe_name(list->files[first].path));
}

void recording_save(const struct file_list *files, const char *directory)
{
    CLEANUP(buffer_free) struct buffer index = { 0 };
    file_make_directory(file_join(directory, "files"));
    for (size_t i = 0; i < files->count; i++) {
        const struct file_ref *file = &files->files[i];
        if (file->kind != FILE_REGULAR && file->kind != FILE_DIRECTORY)
            continue;

        const char *name = copy_name(files, i);
        buffer_printf(&index, "%s\t%s", name, show_percent_encoded(file->path));
        /* Blanks at the end of a line are not read back. */
        if (!index.failed && index.data[index.size - 1] == ' ') {
            buffer_truncate(&index, index.size - 1);
            buffer_add_string(&index, "%20");
        }
        buffer_add_string(&index, "\n");
        if (file->identity < i)
            continue;
        if (file->kind == FILE_DIRECTORY)
            file_make_directory(file_join(directory, name));
        else
            file_write(file_join(directory, name), file->contents);
    }
    file_write(file_join(directory, RECORDING_INDEX), span_of_string(ctl_keep(&index)));
}

static void percent_decode(char *text)
{
    for (const char *from = text; *from; text++, from++) {
        *text = *from;
        if (*from == '%' && isxdigit((unsigned char)from[1]) && isxdigit((unsigned char)from[2])) {
            *text = (char)strtoul((char[]){ from[1], from[2], '\0' }, NULL, 16);
            from += 2;
        }
    }
    *text = '\0';
}

static void load_file(const char *index_path, char *line, struct file_ref *ret_file)
{
    const char *copy = file_join(file_directory_of(index_path), strsep(&line, "\t"));
    if (!line)
        ctl_fail(EXIT_USAGE, "%s is not the %s of a reproducer", index_path, RECORDING_INDEX);

    file_probe(AT_FDCWD, copy, LIMIT_INCLUDE_BYTES, &ctl_arena, ret_file);
    if (ret_file->kind == FILE_MISSING || ret_file->kind == FILE_UNREADABLE)
        ctl_fail(EXIT_USAGE, "cannot read %s: %s", copy, strerror((int)ret_file->error ?: ENOENT));
    percent_decode(line);
    ret_file->path = line;
}

struct file_list recording_load(const char *path)
{
    size_t line_count;
    char **lines = file_read_lines(path, &line_count);
    struct file_list list = { .files = CTL_NEW(struct file_ref, line_count) };
    for (size_t i = 0; i < line_count; i++)
        if (*lines[i])
            load_file(path, lines[i], &list.files[list.count++]);
    ctl_need(file_list_number(&list) < 0 ? NULL : &list);
    return list;
}
