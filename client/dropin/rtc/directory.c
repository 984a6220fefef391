#include "client/dropin/rtc/directory.h"

#include "client/dropin/core/file_name.h"
#include "client/dropin/rtc/arguments.h"
#include "proto/format/file_list.h"

#include <fcntl.h>

struct span directory_of(const char *name)
{
    return span_of(name, (size_t)(basename(name) - name));
}

static const char *find(struct span text, struct span part)
{
    return text.size > 0 ? memmem(text.data, text.size, part.data, part.size) : NULL;
}

struct span directory_replace(struct span text, const char *from, struct span to,
                              struct arena *arena)
{
    CLEANUP(buffer_free) struct buffer out = { 0 };
    const char *rest = text.data, *end = rest + text.size;
    for (const char *at; (at = find(span_of(rest, (size_t)(end - rest)), span_of_string(from)));) {
        buffer_add(&out, rest, (size_t)(at - rest));
        buffer_add(&out, to.data, to.size);
        rest = at + strlen(from);
    }
    buffer_add(&out, rest, (size_t)(end - rest));
    const char *copy = arena_copy(arena, buffer_string(&out), out.size);
    arena->failed |= out.failed;
    return copy ? span_of(copy, out.size) : span_of("", 0);
}

bool directory_is_in_code(struct span code, const char *path)
{
    /* PTX spells a string as a list of numbers. */
    CLEANUP(buffer_free) struct buffer numbers = { 0 };
    for (const char *at = path; *at; at++)
        buffer_printf(&numbers, "%s%u", at == path ? "" : ", ", (unsigned char)*at);
    return numbers.failed || find(code, span_of_string(path)) ||
           find(code, span_of_string(buffer_string(&numbers)));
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

/* Whether @log shows the program's place in a way that replacing its name would not mend: the name
 * is shortened, or is part of a longer path, or is quoted from the source. */
static bool log_shows_directory(const struct rtc_program *program, struct span log)
{
    const struct rtc_call *creation = program->first;
    const char *text = (const char *)creation->args[argument_index(creation->function, 's')];
    const char *name = program->name;
    CLEANUP(arena_free) struct arena rest = { 0 };
    if (*name == '/' && !strstr(text, name) &&
        !find(buffer_span(&program->last->build.source.headers), span_of_string(name)))
        log = directory_replace(log, name, span_of("", 0), &rest);
    return rest.failed || shows_directory(log, directory_of(name)) ||
           find(log, span_of_string(basename(name)));
}

/* The outputs are the only place where a use of assert() shows, because its header is inside NVRTC.
 */
static bool outputs_show_name(const struct rtc_program *program)
{
    const struct outputs *outputs = &program->outputs;
    const char *name = program->name;
    struct span directory = directory_of(name);
    for (const struct output *item = outputs->items; item < outputs->items + outputs->count; item++)
        if (item->is_log ? log_shows_directory(program, item->data)
                         : shows_directory(item->data, directory))
            return true;
    for (size_t i = 0; i < outputs->lowered_name_count; i++)
        if (shows_directory(outputs->lowered_names[i].data, directory))
            return true;

    struct span code = outputs_get(outputs, program->api->legible_output);
    return code.size <= 1 || directory_is_in_code(code, name);
}

bool directory_lacks(struct span directory, const char *relative)
{
    CLEANUP(buffer_free) struct buffer path = { 0 };
    buffer_add(&path, directory.data, directory.size);
    buffer_add_string(&path, relative);
    struct file_ref file;
    file_stat(AT_FDCWD, buffer_string(&path), &file);
    return !path.failed && file.kind == FILE_MISSING;
}

/* Lists the lookups in the program's directory, and returns whether none found anything. */
static bool list_absent(const struct watch *watch, struct outputs *outputs)
{
    STRING_SET_FOREACH(&watch->inputs, item)
    {
        const char *relative = string_after(item->text, outputs->directory);
        if (relative && !directory_lacks(span_of_string(outputs->directory), relative))
            return false;
        if (relative)
            outputs->absent[outputs->absent_count++] = relative;
    }
    return true;
}

int directory_judge(struct rtc_program *program)
{
    struct cached_build *build = &program->last->build;
    struct outputs *outputs = &program->outputs;
    struct span directory = directory_of(program->name);

    outputs->directory = arena_copy(&build->arena, directory.data, directory.size);
    outputs->absent =
        ARENA_NEW(&build->arena, const char *, HASH_COUNT(build->watch.inputs.items) + 1);
    if (build->arena.failed)
        return -ENOMEM;

    outputs->fits_other_directories = directory.size > 0 && list_absent(&build->watch, outputs) &&
                                      !outputs_show_name(program) &&
                                      !file_name_may_be_used(&build->source);
    return 0;
}

/* Only an absolute name is known to appear in a log as it was given. */
static bool adapt_logs(struct rtc_program *program)
{
    struct outputs *outputs = &program->outputs;
    struct arena *arena = &program->last->build.arena;
    const char *old = arena_printf(arena, "%s%s", outputs->directory, basename(program->name));
    for (struct output *item = outputs->items; old && item < outputs->items + outputs->count;
         item++) {
        if (!item->is_log || !find(item->data, span_of_string(old)))
            continue;
        item->data = directory_replace(item->data, old, span_of_string(program->name), arena);
        if (*program->name != '/')
            return false;
    }
    return !arena->failed;
}

bool directory_adapt(struct rtc_program *program)
{
    const struct outputs *outputs = &program->outputs;
    struct span directory = directory_of(program->name);
    if (span_equal(directory, span_of_string(outputs->directory)))
        return true;
    if (!outputs->fits_other_directories)
        return false;

    for (size_t i = 0; i < outputs->absent_count; i++)
        if (!directory_lacks(directory, outputs->absent[i]))
            return false;
    return adapt_logs(program);
}
