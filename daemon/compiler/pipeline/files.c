#include "daemon/compiler/pipeline/files.h"

#include "daemon/compiler/process/uplink.h"
#include "proto/format/request.h"

#include <uthash.h>

/* The worker numbers its own files from here, above the numbers of the client's files. */
#define FIRST_OWN_IDENTITY (UINT64_C(1) << 32)

struct known_file {
    struct source_file file;
    int status;
    struct known_file *first; /* with this identity, unless that is this one */
    UT_hash_handle hh, by_identity;
};

struct files {
    struct known_file *by_path;   /* every answer so far */
    struct known_file *headers;   /* the request's, by their tidied names */
    struct known_file *source;    /* by its tidied name */
    const char *source_directory; /* tidied, and empty or ending in a slash */
    struct known_file *by_identity;
};

static struct known_file *toolchain_headers;

static struct known_file *find(struct known_file *table, const char *path)
{
    struct known_file *known = NULL;
    HASH_FIND(hh, table, path, strlen(path), known);
    return known;
}

static void add(struct known_file **table, struct known_file *known)
{
    HASH_ADD_KEYPTR(hh, *table, known->file.path, strlen(known->file.path), known);
}

void files_add_toolchain_header(const char *path, struct span contents)
{
    struct known_file *known = calloc(1, sizeof(*known));
    known->file = (struct source_file){
        .path = strdup(path),
        .contents = contents,
        .identity = 2 * FIRST_OWN_IDENTITY + HASH_COUNT(toolchain_headers),
    };
    add(&toolchain_headers, known);
}

/* Drops "." and empty steps, and undoes a step at "..". That is right only where there are no
 * symbolic links, so the client's own paths are passed on as they are. */
static const char *tidy(struct arena *arena, const char *path)
{
    char *tidied = ARENA_NEW(arena, char, strlen(path) + 2);
    char *end = tidied;
    if (*path == '/')
        *end++ = '/';
    const char *floor = end;

    for (size_t size = 0; *path; path += size + (path[size] == '/')) {
        size = strcspn(path, "/");
        struct span step = span_of(path, size);
        bool is_up = span_equal(step, span_of_string(".."));
        if (is_up && end > floor) {
            for (end--; end > floor && end[-1] != '/';)
                end--;
        } else if (size > 0 && !span_equal(step, span_of_string("."))) {
            end = mempcpy(end, path, size);
            *end++ = '/';
            floor = is_up ? end : floor;
        }
    }
    *(end > tidied ? end - 1 : end) = '\0';
    return tidied;
}

static const char *directory_of(struct compilation *comp, const char *path)
{
    const char *slash = strrchr(path, '/');
    return arena_copy(&comp->arena, path, slash ? (size_t)(slash + 1 - path) : 0);
}

static void add_input(struct compilation *comp, struct known_file **table, const char *name,
                      struct span contents, uint64_t identity)
{
    struct known_file *known = ARENA_NEW(&comp->arena, struct known_file, 1);
    contents.data = arena_copy(&comp->arena, contents.data, contents.size);
    known->file = (struct source_file){ tidy(&comp->arena, name), contents, identity,
                                        digest_of(contents.data, contents.size) };
    /* As in clCompileProgram, the first header of a name is the one that is used. */
    if (!find(*table, known->file.path))
        add(table, known);
}

static struct files *files_of(struct compilation *comp)
{
    if (comp->files)
        return comp->files;

    struct files *files = comp->files = ARENA_NEW(&comp->arena, struct files, 1);
    add_input(comp, &files->source, compilation_source_name(comp), compilation_source_text(comp),
              FIRST_OWN_IDENTITY);
    files->source_directory = directory_of(comp, files->source->file.path);
    for (size_t i = 0; i < comp->request->header_count; i++) {
        const jitc_input *header = &comp->request->headers[i];
        add_input(comp, &files->headers, header->name,
                  text_without_final_nuls(header->data, header->size), FIRST_OWN_IDENTITY + 1 + i);
    }
    return files;
}

/* The request's headers are in REQUEST_HEADERS, and also beside the source, where #include "..."
 * looks first. */
static struct known_file *find_in_memory(struct compilation *comp, const char *path)
{
    struct files *files = comp->files;
    const char *tidied = tidy(&comp->arena, path);
    const char *below_headers = string_after(path, REQUEST_HEADERS "/");
    if (below_headers)
        return find(files->headers, tidy(&comp->arena, below_headers));

    const char *beside_source = string_after(tidied, files->source_directory);
    return find(files->source, tidied) ?: find(toolchain_headers, tidied) ?:
           find(files->headers, beside_source ? beside_source : tidied);
}

static bool is_clients(const struct compilation *comp, const char *path)
{
    return !(comp->request->flags & JITC_NO_FILESYSTEM) && *path &&
           !string_after(path, REQUEST_HEADERS "/") && !string_after(path, TOOLCHAIN_HEADERS "/");
}

static int take_answer(struct compilation *comp, const struct file_ref *found,
                       struct source_file *file)
{
    switch (found->kind) {
    case FILE_REGULAR:
        file->identity = found->identity;
        file->digest = found->digest;
        file->contents =
            span_of(arena_copy(&comp->arena, found->contents.data, found->contents.size),
                    found->contents.size);
        return 0;
    case FILE_MISSING:
        return -ENOENT;
    case FILE_DIRECTORY:
        return -EISDIR;
    default:
        comp->uncacheable = true;
        /* clang would take EINVAL to mean that there is no such file, and search on. */
        return found->error == 0 || found->error == EINVAL ? -ENOTSUP : -(int)found->error;
    }
}

static void remember(struct files *files, struct known_file *known)
{
    add(&files->by_path, known);
    if (known->status < 0)
        return;
    uint64_t *identity = &known->file.identity;
    HASH_FIND(by_identity, files->by_identity, identity, sizeof(*identity), known->first);
    if (!known->first)
        HASH_ADD(by_identity, files->by_identity, file.identity, sizeof(*identity), known);
}

/* Gives what the worker knows of @path. The status is -EAGAIN if only the client can tell. */
static struct known_file *answer_here(struct compilation *comp, const char *path)
{
    struct known_file *known = ARENA_NEW(&comp->arena, struct known_file, 1);
    const struct known_file *in_memory = find_in_memory(comp, path);
    if (in_memory)
        known->file = in_memory->file;
    else
        known->status = is_clients(comp, path) ? -EAGAIN : -ENOENT;
    known->file.path = arena_strdup(&comp->arena, path);
    return known;
}

int files_find(struct compilation *comp, const char *path, const struct source_file **ret_file)
{
    struct files *files = files_of(comp);
    if (find(files->by_path, path))
        return files_find_again(comp, path, ret_file);

    struct known_file *known = answer_here(comp, path);
    if (known->status == -EAGAIN) {
        uplink_send(MESSAGE_LOOKUP, &(struct lookup_message){ &path, 1 });
        struct file_list answer = uplink_receive(MESSAGE_FILES, &comp->arena).files;
        known->status = answer.count ? take_answer(comp, answer.files, &known->file) : -EBADMSG;
    }
    remember(files, known);
    return files_find_again(comp, path, ret_file);
}

void files_note_use_of_path(struct compilation *comp)
{
    const struct source_file *absent = NULL;
    if (string_after(compilation_source_name(comp), STAND_IN_DIRECTORY))
        files_find(comp, STAND_IN_DIRECTORY STAND_IN_IS_NAMED, &absent);
}

int files_find_again(const struct compilation *comp, const char *path,
                     const struct source_file **ret_file)
{
    const struct known_file *known = find(comp->files->by_path, path);
    if (!known)
        return -EAGAIN;
    if (known->status == 0)
        *ret_file = &known->file;
    return known->status;
}

struct lookup files_answer(const struct compilation *comp, const char *path)
{
    const struct known_file *known = find(comp->files->by_path, path);
    if (!known)
        return (struct lookup){ .path = path, .status = -EAGAIN, .first_path = "" };
    return (struct lookup){ known->file.path, known->status, known->file.digest,
                            known->first ? known->first->file.path : "" };
}

static bool agrees(const struct known_file *known, const struct lookup *lookup)
{
    return known->status == lookup->status && digest_equal(&known->file.digest, &lookup->digest);
}

static struct file_ref expectation(const struct lookup *lookup)
{
    enum file_kind kind = lookup->status == 0         ? FILE_REGULAR
                          : lookup->status == -EISDIR ? FILE_DIRECTORY
                                                      : FILE_MISSING;
    return (struct file_ref){ .path = lookup->path, .kind = kind, .digest = lookup->digest };
}

bool files_hold(struct compilation *comp, const struct lookup *lookups, size_t count)
{
    struct files *files = files_of(comp);
    struct known_file **answers = ARENA_NEW(&comp->arena, struct known_file *, count);
    struct file_list asked = { .files = ARENA_NEW(&comp->arena, struct file_ref, count) };
    for (size_t i = 0; i < count; i++) {
        answers[i] = find(files->by_path, lookups[i].path) ?: answer_here(comp, lookups[i].path);
        if (answers[i]->status == -EAGAIN)
            asked.files[asked.count++] = expectation(&lookups[i]);
        else if (!agrees(answers[i], &lookups[i]))
            return false;
    }

    struct file_list told = { 0 };
    if (asked.count > 0) {
        uplink_send(MESSAGE_CHECK_FILES, &asked);
        told = uplink_receive(MESSAGE_FILES, &comp->arena).files;
    }
    bool holds = true;
    for (size_t i = 0, next = 0; i < count; i++) {
        struct known_file *known = answers[i];
        if (known->status == -EAGAIN && next == told.count)
            return false;
        if (known->status == -EAGAIN)
            known->status = take_answer(comp, &told.files[next++], &known->file);
        if (!find(files->by_path, known->file.path))
            remember(files, known);
        holds &= agrees(known, &lookups[i]) &&
                 string_equal(known->first ? known->first->file.path : "", lookups[i].first_path);
    }
    return holds;
}

static int lookup_in(struct compilation *comp, const char *directory, const char *name,
                     const struct source_file **ret_file)
{
    bool needs_slash = *directory && directory[strlen(directory) - 1] != '/';
    const char *path =
        arena_printf(&comp->arena, "%s%s%s", directory, needs_slash ? "/" : "", name);
    int r = files_find(comp, path, ret_file);
    return r == -EISDIR ? -ENOENT : r;
}

int files_find_include(struct compilation *comp, const char *name, const char *includer,
                       const struct source_file **ret_file)
{
    if (*name == '/')
        return files_find(comp, name, ret_file);
    int r = lookup_in(comp, REQUEST_HEADERS, name, ret_file);
    if (r == -ENOENT && includer)
        r = lookup_in(comp, directory_of(comp, includer), name, ret_file);
    for (size_t i = 0; r == -ENOENT && i < comp->options.count; i++)
        if (string_equal(comp->options.items[i].spec->name, "-I"))
            r = lookup_in(comp, comp->options.items[i].value, name, ret_file);
    return r;
}

const struct source_file *const *files_found(struct compilation *comp, size_t *ret_count)
{
    const struct source_file **files = NULL;
    size_t count = 0;
    for (struct known_file *known = files_of(comp)->by_path; known; known = known->hh.next)
        if (known->status == 0)
            files = compilation_extend_list(comp, files, count++, &known->file);
    *ret_count = count;
    return files;
}

void files_free(struct files *files)
{
    if (!files)
        return;
    HASH_CLEAR(by_identity, files->by_identity);
    HASH_CLEAR(hh, files->by_path);
    HASH_CLEAR(hh, files->headers);
    HASH_CLEAR(hh, files->source);
}
