#include "client/dropin/core/watch.h"

#include "client/dropin/core/ignored.h"
#include "client/dropin/core/reasons.h"
#include "proto/format/file_list.h"
#include "proto/limits.h"

#include <fcntl.h>
#include <fnmatch.h>

#define UNOBSERVED "the compiler's file lookups cannot be observed"
#define BUILTINS_PATTERN "*.@(bc|spv|pch)"

/* Whether the compiler made @path or a directory above it. A path with ".." after that directory
 * does not count, because it could lead out again. */
static bool is_its_own(const struct watch *watch, const char *path)
{
    if (string_set_has(&watch->created, span_of_string(path)))
        return true;
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
        if (string_set_has(&watch->created, span_of(path, (size_t)(slash - path))))
            return !strstr(slash, "/..");
    return false;
}

static bool is_idle(const struct watch *watch, const char *path)
{
    for (const char *const *name = watch->compiler->traits->idle_files; name && *name; name++)
        if (fnmatch(*name, basename(path), 0) == 0)
            return true;
    return watch->keyed_file && string_equal(path, watch->keyed_file);
}

/* clang's driver looks at CUDA's folders, and then reads the megabyte of cuda.h for its version. An
 * #include of that file still counts, because the source has been read since. */
static bool reads_cuda_version(struct watch *watch, enum access_kind kind, const char *path)
{
    if (!watch->compiler->traits->finds_cuda_in_vain)
        return false;
    bool was_finding = watch->is_finding_cuda;
    watch->is_finding_cuda =
        kind == ACCESS_LOOK && (was_finding || fnmatch("*/nvvm/libdevice", path, 0) == 0);
    return was_finding && kind == ACCESS_READ && fnmatch("*/include/cuda.h", path, 0) == 0;
}

static void add_input(void *context, const char *path)
{
    struct watch *watch = context;
    if (string_set_add(&watch->inputs, span_of_string(path)) &&
        jitc_lease_add_file(watch->lease, path) < 0)
        watch->doubt = "a file could not be read";
}

static struct watch *watch_of(struct observer *observer)
{
    return CONTAINER_OF(observer, struct watch, observer);
}

static void on_path(struct observer *observer, enum access_kind kind, const char *path)
{
    struct watch *watch = watch_of(observer);
    if (reads_cuda_version(watch, kind, path))
        return;
    bool is_known = string_set_has(&watch->inputs, span_of_string(path));
    if (!is_known && (is_its_own(watch, path) || is_idle(watch, path) || path_is_ignored(path)))
        return;

    switch (kind) {
    case ACCESS_LOOK:
        if (!string_set_has(&watch->incidental, span_of_string(path)))
            add_input(watch, path);
        break;
    case ACCESS_READ:
        add_input(watch, path);
        if (fnmatch(BUILTINS_PATTERN, path, FNM_EXTMATCH) == 0)
            compiler_note_builtins(watch->compiler, path);
        else
            string_set_add(&watch->opened, span_of_string(path));
        break;
    case ACCESS_LIST:
        compiler_note_directory(watch->compiler, path);
        break;
    case ACCESS_CREATE:
        string_set_add(&watch->created, span_of_string(path));
        if (basename(path) > path)
            watch_overlook(watch, span_of(path, (size_t)(basename(path) - path) - 1));
        break;
    case ACCESS_OPAQUE:
        watch->doubt = UNOBSERVED;
        break;
    }
}

static void on_variable(struct observer *observer, const char *name)
{
    compiler_note_variable(watch_of(observer)->compiler, name);
}

static void on_clock(struct observer *observer)
{
    watch_of(observer)->has_read_clock = true;
}

static int read_load_count(struct dl_phdr_info *info, UNUSED size_t size, void *ret_count)
{
    *(unsigned long long *)ret_count = info->dlpi_adds;
    return 1;
}

static void hook_new_libraries(struct watch *watch)
{
    unsigned long long before = watch->loads;
    dl_iterate_phdr(read_load_count, &watch->loads);
    if (watch->loads != before && compiler_hook(watch->compiler, &watch->libraries) < 0)
        watch->doubt = UNOBSERVED;
}

static void on_symbol_lookup(struct observer *observer)
{
    hook_new_libraries(watch_of(observer));
}

void watch_overlook(struct watch *watch, struct span path)
{
    string_set_add(&watch->incidental, path);
}

void watch_begin(struct watch *watch, struct compiler *compiler, jitc_lease *lease)
{
    watch->observer =
        (struct observer){ on_path, on_variable, on_symbol_lookup, .on_clock = on_clock };
    watch->compiler = compiler;
    watch->lease = lease;

    CLEANUP(freep) char *directory = getcwd(NULL, 0);
    if (directory)
        watch_overlook(watch, span_of_string(directory));
    if (libraries_list(&watch->libraries) == 0)
        hook_new_libraries(watch);
    else
        watch->doubt = REASON_NO_MEMORY;

    compiler_visit_builtins(compiler, add_input, watch);
    hooks_observe(&watch->observer);
}

static void read_header(struct watch *watch, const char *path, struct source *source)
{
    struct file_ref file;
    file_stat(AT_FDCWD, path, &file);
    if (file.kind != FILE_REGULAR)
        return;

    CLEANUP(buffer_free) struct buffer text = { 0 };
    if (buffer_read_file(&text, path, LIMIT_INCLUDE_BYTES) < 0)
        watch->doubt = "a file could not be read";
    source_add(&source->headers, buffer_span(&text));
}

/* Whether the compiler was seen to open a header. Seeing no lookups does not prove that there were
 * none: a driver may compile on another thread or in another process, or answer from its cache. */
static bool saw_preprocessor(const struct watch *watch, const struct source *source)
{
    STRING_SET_FOREACH(&watch->opened, item)
    {
        const char *name = basename(item->text);
        if (fnmatch("*.h", name, 0) == 0 ||
            (strchr(name, '.') &&
             source_find_word(&source->main, source->main.data, span_of_string(name))))
            return true;
    }
    return false;
}

static bool may_have_used_clock(struct watch *watch, struct source *source)
{
    if (watch->compiler->traits->shows_use_of_clock && saw_preprocessor(watch, source))
        return watch->has_read_clock;
    source_list_words(source);
    return source_may_use_clock(source) && !(watch->clears_clock && watch->clears_clock(watch));
}

bool watch_with_false_time(bool (*compile)(void *context), void *context)
{
    /* "\x" without digits is an error in a string literal. Both the date and the time have one, and
     * neither has any character of a real one. */
    char false_time[] = "Sun \\xx zz \\xxzzzzz zzzz\n";
    struct watch watch = { .observer = { .on_clock = on_clock, .false_time = false_time } };
    hooks_observe(&watch.observer);
    bool succeeded = compile(context);
    hooks_observe(NULL);
    return succeeded && watch.has_read_clock;
}

const char *watch_end(struct watch *watch, struct source *source)
{
    hooks_observe(NULL);
    hook_new_libraries(watch);
    STRING_SET_FOREACH(&watch->opened, item)
    read_header(watch, item->text, source);

    if (watch->inputs.failed || watch->opened.failed || watch->created.failed)
        return REASON_NO_MEMORY;
    if (watch->compiler->traits->may_hide_lookups && source_may_include(source) &&
        !saw_preprocessor(watch, source))
        return UNOBSERVED;
    const char *reason = watch->doubt ?: source_untrackable(source);
    return reason ?: may_have_used_clock(watch, source) ? REASON_CLOCK : NULL;
}

void watch_free(struct watch *watch)
{
    libraries_free(&watch->libraries);
    string_set_free(&watch->inputs);
    string_set_free(&watch->opened);
    string_set_free(&watch->created);
    string_set_free(&watch->incidental);
}
