#include "client/dropin/rtc/directory.h"

#include "client/dropin/core/file_name.h"
#include "proto/format/file_list.h"

#include <fcntl.h>

struct span directory_of(const char *name)
{
    return span_of(name, (size_t)(basename(name) - name));
}

static const char *find(struct span text, struct span part)
{
    return memmem(text.data, text.size, part.data, part.size);
}

/* Names with internal linkage are mangled with a hash of the path, which NVRTC 13 leaves zero. */
static bool has_path_hash(struct span text, const char *prefix)
{
    const char *end = (const char *)text.data + text.size;
    for (const char *at; (at = find(text, span_of_string(prefix)));) {
        at += strlen(prefix);
        text = span_of(at, (size_t)(end - at));
        if (text.size < 8 || memcmp(at, "00000000", 8) != 0)
            return true;
    }
    return false;
}

static bool shows_directory(struct span text, struct span directory)
{
    return find(text, directory) || has_path_hash(text, "_INTERNAL_") ||
           has_path_hash(text, "_GLOBAL__N__");
}

/* The outputs are the only place where a use of assert() shows, because its header is inside NVRTC.
 */
static bool outputs_show_name(const struct outputs *outputs, const char *name)
{
    struct span directory = directory_of(name);
    for (size_t i = 0; i < outputs->count; i++)
        if (shows_directory(outputs->items[i].data, directory))
            return true;
    for (size_t i = 0; i < outputs->lowered_name_count; i++)
        if (shows_directory(outputs->lowered_names[i].data, directory))
            return true;

    /* PTX spells a string as a list of numbers, and the log may shorten a path. */
    CLEANUP(buffer_free) struct buffer numbers = { 0 };
    for (const char *at = name; *at; at++)
        buffer_printf(&numbers, "%s%u", at == name ? "" : ", ", (unsigned char)*at);
    struct span ptx = outputs_get(outputs, "nvrtcGetPTX");
    return numbers.failed || ptx.size <= 1 || find(ptx, span_of_string(buffer_string(&numbers))) ||
           find(outputs_get(outputs, "nvrtcGetProgramLog"), span_of_string(basename(name)));
}

static bool is_absent(const char *path)
{
    struct file_ref file;
    file_stat(AT_FDCWD, path, &file);
    return file.kind == FILE_MISSING;
}

/* Lists the lookups in the program's directory, and returns whether none found anything. */
static bool list_absent(const struct watch *watch, struct outputs *outputs)
{
    STRING_SET_FOREACH(&watch->inputs, item)
    {
        const char *relative = string_after(item->text, outputs->directory);
        if (relative && !is_absent(item->text))
            return false;
        if (relative)
            outputs->absent[outputs->absent_count++] = relative;
    }
    return true;
}

int directory_judge(struct rtc_program *program)
{
    struct cached_build *build = &program->build;
    struct outputs *outputs = &program->outputs;
    const char *name = buffer_string(&program->name);
    struct span directory = directory_of(name);

    outputs->directory = arena_copy(&build->arena, directory.data, directory.size);
    outputs->absent =
        ARENA_NEW(&build->arena, const char *, HASH_COUNT(build->watch.inputs.items) + 1);
    if (build->arena.failed)
        return -ENOMEM;

    outputs->fits_other_directories = directory.size > 0 && list_absent(&build->watch, outputs) &&
                                      !outputs_show_name(outputs, name) &&
                                      !file_name_may_be_used(&build->source);
    return 0;
}

bool directory_fits(const struct rtc_program *program)
{
    const struct outputs *outputs = &program->outputs;
    const char *name = buffer_string(&program->name);
    struct span directory = directory_of(name);
    if (span_equal(directory, span_of_string(outputs->directory)))
        return true;
    if (!outputs->fits_other_directories)
        return false;

    CLEANUP(buffer_free) struct buffer path = { 0 };
    buffer_add(&path, directory.data, directory.size);
    for (size_t i = 0; i < outputs->absent_count; i++) {
        buffer_truncate(&path, directory.size);
        buffer_add_string(&path, outputs->absent[i]);
        if (path.failed || !is_absent(buffer_string(&path)))
            return false;
    }
    return true;
}
