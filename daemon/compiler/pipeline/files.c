#include "daemon/compiler/pipeline/files.h"

#include "daemon/compiler/process/uplink.h"
#include "proto/format/request.h"

#include <uthash.h>

/* The worker numbers its own files from here, above the numbers of the client's files. */
#define FIRST_OWN_IDENTITY (UINT64_C(1) << 32)

struct known_file {
    struct source_file file;
    int status;
    bool is_traced;
    UT_hash_handle hh;
};

struct files {
    struct known_file *by_path;   /* every answer so far */
    struct known_file *headers;   /* the request's, by their tidied names */
    struct known_file *source;    /* by its tidied name */
    const char *source_directory; /* tidied, and empty or ending in a slash */
    struct lookup_trace *trace;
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

void files_add(struct compilation *comp, const char *path, struct span contents)
{
    struct files *files = files_of(comp);
    struct known_file *known = ARENA_NEW(&comp->arena, struct known_file, 1);
    known->file = (struct source_file){
        .path = path,
        .contents = contents,
        .identity = 3 * FIRST_OWN_IDENTITY + HASH_COUNT(files->by_path),
    };
    add(&files->by_path, known);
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

/* Finds out about those @paths that are not known yet, with one question to the client. */
static void learn(struct compilation *comp, const char *const *paths, size_t count)
{
    struct files *files = files_of(comp);
    const char **asked = NULL;
    size_t asked_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (find(files->by_path, paths[i]))
            continue;
        struct known_file *known = ARENA_NEW(&comp->arena, struct known_file, 1);
        const struct known_file *in_memory = find_in_memory(comp, paths[i]);
        *known = (struct known_file){ .status = in_memory ? 0 : -ENOENT };
        if (in_memory)
            known->file = in_memory->file;
        known->file.path = arena_strdup(&comp->arena, paths[i]);
        add(&files->by_path, known);
        if (!in_memory && is_clients(comp, paths[i]))
            asked = compilation_extend_list(comp, asked, asked_count++, known->file.path);
    }
    if (asked_count == 0)
        return;

    uplink_send(MESSAGE_LOOKUP, &(struct lookup_message){ asked, asked_count });
    struct file_list answer = uplink_receive(MESSAGE_FILES, &comp->arena).files;
    for (size_t i = 0; i < asked_count; i++) {
        struct known_file *known = find(files->by_path, asked[i]);
        known->status =
            i < answer.count ? take_answer(comp, &answer.files[i], &known->file) : -EBADMSG;
    }
}

int files_find(struct compilation *comp, const char *path, const struct source_file **ret_file)
{
    learn(comp, &path, 1);
    struct known_file *known = find(comp->files->by_path, path);
    struct lookup_trace *trace = comp->files->trace;
    if (trace && !known->is_traced)
        trace->paths =
            compilation_extend_list(comp, trace->paths, trace->count++, known->file.path);
    known->is_traced |= trace != NULL;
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

/* A file's identity is a number within one compilation, so what counts is which paths share it. */
static struct digest hash_answers(struct compilation *comp, const struct lookup_trace *trace)
{
    uint64_t *identities = ARENA_NEW(&comp->arena, uint64_t, trace->count);
    size_t found = 0;
    struct hasher hasher;
    hasher_init(&hasher);
    for (size_t i = 0; i < trace->count; i++) {
        const struct known_file *known = find(comp->files->by_path, trace->paths[i]);
        hasher_add_u64(&hasher, (uint64_t)known->status);
        if (known->status < 0)
            continue;
        size_t first = 0;
        for (identities[found++] = known->file.identity; identities[first] != known->file.identity;)
            first++;
        hasher_add_u64(&hasher, first);
        hasher_add(&hasher, &known->file.digest, sizeof(known->file.digest));
    }
    return hasher_finish(&hasher);
}

void files_trace_begin(struct compilation *comp, struct lookup_trace *trace)
{
    files_of(comp)->trace = trace;
}

void files_trace_end(struct compilation *comp)
{
    struct lookup_trace *trace = MOVE(comp->files->trace);
    trace->answers = hash_answers(comp, trace);

    const char **paths = ARENA_NEW(&trace->arena, const char *, trace->count);
    for (size_t i = 0; i < trace->count; i++) {
        find(comp->files->by_path, trace->paths[i])->is_traced = false;
        paths[i] = arena_strdup(&trace->arena, trace->paths[i]);
        trace->reaches_request |= !string_after(paths[i], TOOLCHAIN_HEADERS "/");
    }
    trace->paths = paths;
}

bool files_trace_holds(struct compilation *comp, const struct lookup_trace *trace)
{
    learn(comp, trace->paths, trace->count);
    struct digest answers = hash_answers(comp, trace);
    return digest_equal(&answers, &trace->answers);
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
    HASH_CLEAR(hh, files->by_path);
    HASH_CLEAR(hh, files->headers);
    HASH_CLEAR(hh, files->source);
}
