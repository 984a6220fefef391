#include "client/dropin/exec/roots.h"

#include "proto/format/file_list.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>

#define FIRST_FD 128
#define ALIAS_FORMAT "/proc/self/fd/%zu"

/* These are the characters that no compiler quotes, and that end no path in a message. */
static bool is_plain(char c)
{
    return isalnum((unsigned char)c) || (unsigned char)c >= 0x80 || (c && strchr("/._-+@~", c));
}

/* A root may also have these, which messages show as they are but a depfile may quote. */
#define QUOTABLE " (),&"

/* The start of @path that is spelled alike however the path is quoted. */
static size_t plain_size(const char *path)
{
    return strcspn(path, QUOTABLE);
}

/* Whether @text is @root, or starts with it as a directory. */
static bool starts_with_root(struct span text, struct span root)
{
    const char *start = text.data;
    return text.size >= root.size && memcmp(start, root.data, root.size) == 0 &&
           (text.size == root.size || start[root.size] == '/');
}

static int root_of(const char *const *roots, size_t count, struct span text)
{
    for (size_t i = 0; i < count; i++)
        if (starts_with_root(text, span_of_string(roots[i])))
            return (int)i;
    return -1;
}

/* The directory in the path that @word holds. It is empty unless it could be a root. */
static struct span directory_in(const struct tool *tool, char *const *word)
{
    const char *path = *word;
    for (const char *const *option = tool->joined_paths; *option && path == *word; option++)
        path = string_after(*word, *option) ?: path;
    if (*path != '/' || tool_matches(tool->text_options, word[-1]))
        return span_of(path, 0);

    /* Compilers look for a file's extension in its whole path. */
    bool is_directory = string_after(*word, "-I") || string_equal(word[-1], "-I");
    if (!is_directory && !strchr(basename(path), '.'))
        return span_of(path, 0);

    size_t size = is_directory ? strlen(path) : (size_t)(basename(path) - path);
    while (size > 0 && path[size - 1] == '/')
        size--;
    for (size_t i = 0; i < size; i++)
        if (!is_plain(path[i]) && !strchr(QUOTABLE, path[i]))
            return span_of(path, 0);
    return span_of(path, size);
}

/* Through "-I /", an #include reaches into a root without spelling it out. */
static bool searches_top_directory(char *const *word)
{
    const char *path = string_equal(word[-1], "-I") ? *word : string_after(*word, "-I");
    return path && *path == '/' && !path[strspn(path, "/")];
}

/* Adds @directory, in place of the roots that are inside it. Returns whether there was room. */
static bool add_root(struct roots *roots, struct span directory, struct arena *arena)
{
    if (directory.size == 0 || root_of(roots->paths, roots->count, directory) >= 0)
        return true;

    size_t kept = 0;
    for (size_t i = 0; i < roots->count; i++)
        if (!starts_with_root(span_of_string(roots->paths[i]), directory))
            roots->paths[kept++] = roots->paths[i];
    const char *copy = arena_copy(arena, directory.data, directory.size);
    if (!copy || kept == MAX_ROOTS)
        return false;
    roots->paths[kept] = copy;
    roots->count = kept + 1;
    return true;
}

/* The descriptor of a root that does not exist stays closed, so its files are missing too. */
static bool open_root(const char *path, int wanted_fd)
{
    if (fcntl(wanted_fd, F_GETFD) >= 0)
        return false;
    CLEANUP(closep) int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 ? errno == ENOENT || errno == ENOTDIR : dup3(fd, wanted_fd, O_CLOEXEC) >= 0;
}

bool roots_are_unchanged(const struct roots *roots)
{
    for (size_t i = 0; i < roots->count; i++) {
        char alias[32];
        struct file_ref opened;
        snprintf(alias, sizeof(alias), ALIAS_FORMAT, FIRST_FD + i);
        file_stat(AT_FDCWD, alias, &opened);
        opened.path = roots->paths[i];
        if (!file_stamp_matches(AT_FDCWD, &opened))
            return false;
    }
    return true;
}

static void describe_command(const struct tool *tool, char *const *command, struct arena *arena,
                             struct roots *roots)
{
    struct buffer text = { 0 };
    struct hasher hasher;
    hasher_init(&hasher);
    for (char *const *word = command + 1; *word; word++) {
        struct span directory = directory_in(tool, word);
        int root = root_of(roots->paths, roots->count, directory);
        size_t option_size = root < 0 ? 0 : (size_t)((const char *)directory.data - *word);
        const char *rest = root < 0 ? *word : *word + option_size + strlen(roots->paths[root]);

        hasher_add(&hasher, *word, option_size);
        hasher_add_u64(&hasher, (uint64_t)root);
        hasher_add_string(&hasher, rest);
        buffer_printf(&text, "%.*s%s%s\n", (int)option_size, *word, root < 0 ? "" : "$", rest);
    }
    roots->shape = hasher_finish(&hasher);
    roots->command = text.failed ? NULL : arena_strdup(arena, buffer_string(&text));
    buffer_free(&text);
}

int roots_open(const struct tool *tool, char *const *command, struct arena *arena,
               struct roots *ret_roots)
{
    struct roots roots = { .count = 0 };
    bool usable = true;
    for (char *const *word = command + 1; usable && *word; word++)
        usable = !searches_top_directory(word) && add_root(&roots, directory_in(tool, word), arena);
    for (size_t i = 0; usable && i < roots.count; i++)
        usable = open_root(roots.paths[i], FIRST_FD + (int)i);
    if (!usable || !roots_are_unchanged(&roots))
        roots.count = 0;

    describe_command(tool, command, arena, &roots);
    *ret_roots = roots;
    return roots.command ? 0 : -ENOMEM;
}

const char *roots_alias(const struct roots *roots, const char *path, struct arena *arena)
{
    int root = root_of(roots->paths, roots->count, span_of_string(path));
    return root < 0 ? path
                    : arena_printf(arena, ALIAS_FORMAT "%s", FIRST_FD + (size_t)root,
                                   path + strlen(roots->paths[root]));
}

const char *roots_move_path(const char *const *from, const struct roots *roots, const char *path,
                            struct arena *arena)
{
    int root = root_of(from, roots->count, span_of_string(path));
    return root < 0 ? path
                    : arena_printf(arena, "%s%s", roots->paths[root], path + strlen(from[root]));
}

bool roots_may_be_quoted(const struct roots *roots)
{
    for (size_t i = 0; i < roots->count; i++)
        if (roots->paths[i][plain_size(roots->paths[i])])
            return true;
    return false;
}

bool roots_occur_in(const struct roots *roots, struct span text)
{
    for (size_t i = 0; text.size > 0 && i < roots->count; i++)
        if (memmem(text.data, text.size, roots->paths[i], plain_size(roots->paths[i])))
            return true;
    return false;
}

void roots_replace(const char *const *from, const char *const *to, size_t count, struct span text,
                   struct buffer *out)
{
    const char *start = text.data, *copied = start;
    if (text.size == 0)
        return;

    for (const char *at = start, *end = start + text.size; at < end; at++) {
        bool starts_path = *at == '/' && (at == start || !is_plain(at[-1]));
        int root = starts_path ? root_of(from, count, span_of(at, (size_t)(end - at))) : -1;
        if (root < 0)
            continue;
        buffer_add(out, copied, (size_t)(at - copied));
        buffer_add_string(out, to ? to[root] : "");
        copied = at + strlen(from[root]);
        at = copied - 1;
    }
    buffer_add(out, copied, (size_t)(start + text.size - copied));
}
