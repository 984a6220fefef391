#include "daemon/compiler/pipeline/files.h"

#include "daemon/compiler/process/uplink.h"

#include <uthash.h>

/* Above the identities that the daemon gives the client's files. */
#define FIRST_OWN_IDENTITY (UINT64_C(1) << 32)

struct known_file {
    struct source_file file;
    int status;
    bool is_traced;
    UT_hash_handle hh;
};

struct lookups {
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

void lookup_add_toolchain_header(const char *path, struct span contents)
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

int lookup_toolchain_header(const char *path, const struct source_file **ret_file)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    const struct known_file *known = find(toolchain_headers, tidy(&arena, path));
    if (!known)
        return -ENOENT;
    *ret_file = &known->file;
    return 0;
}

static const char *directory_of(struct job *job, const char *path)
{
    const char *slash = strrchr(path, '/');
    return arena_copy(&job->arena, path, slash ? (size_t)(slash + 1 - path) : 0);
}

static void add_input(struct job *job, struct known_file **table, const char *name,
                      struct span contents, uint64_t identity)
{
    struct known_file *known = ARENA_NEW(&job->arena, struct known_file, 1);
    contents.data = arena_copy(&job->arena, contents.data, contents.size);
    known->file = (struct source_file){ tidy(&job->arena, name), contents, identity,
                                        digest_of(contents.data, contents.size) };
    /* As in clCompileProgram, the first header of a name is the one that is used. */
    if (!find(*table, known->file.path))
        add(table, known);
}

static struct lookups *lookups_of(struct job *job)
{
    if (job->lookups)
        return job->lookups;

    struct lookups *lookups = job->lookups = ARENA_NEW(&job->arena, struct lookups, 1);
    add_input(job, &lookups->source, job_source_name(job), job_source_text(job),
              FIRST_OWN_IDENTITY);
    lookups->source_directory = directory_of(job, lookups->source->file.path);
    for (size_t i = 0; i < job->request->header_count; i++) {
        const jitc_input *header = &job->request->headers[i];
        add_input(job, &lookups->headers, header->name,
                  text_without_final_nuls(header->data, header->size), FIRST_OWN_IDENTITY + 1 + i);
    }
    return lookups;
}

void lookup_add_file(struct job *job, const char *path, struct span contents)
{
    struct lookups *lookups = lookups_of(job);
    struct known_file *known = ARENA_NEW(&job->arena, struct known_file, 1);
    known->file = (struct source_file){
        .path = path,
        .contents = contents,
        .identity = 3 * FIRST_OWN_IDENTITY + HASH_COUNT(lookups->by_path),
    };
    add(&lookups->by_path, known);
}

/* The request's headers are in REQUEST_HEADERS, and also beside the source, where #include "..."
 * looks first. */
static struct known_file *find_in_memory(struct job *job, const char *path)
{
    struct lookups *lookups = job->lookups;
    const char *tidied = tidy(&job->arena, path);
    const char *below_headers = string_after(path, REQUEST_HEADERS "/");
    if (below_headers)
        return find(lookups->headers, tidy(&job->arena, below_headers));

    const char *beside_source = string_after(tidied, lookups->source_directory);
    return find(lookups->source, tidied) ?: find(toolchain_headers, tidied) ?:
           find(lookups->headers, beside_source ? beside_source : tidied);
}

static bool is_clients(const struct job *job, const char *path)
{
    return !(job->request->flags & JITC_NO_FILESYSTEM) && *path &&
           !string_after(path, REQUEST_HEADERS "/") && !string_after(path, TOOLCHAIN_HEADERS "/");
}

static int take_answer(struct job *job, const struct file_ref *found, struct source_file *file)
{
    switch (found->kind) {
    case FILE_REGULAR:
        file->identity = found->identity;
        file->digest = found->digest;
        file->contents =
            span_of(arena_copy(&job->arena, found->contents.data, found->contents.size),
                    found->contents.size);
        return 0;
    case FILE_MISSING:
        return -ENOENT;
    case FILE_DIRECTORY:
        return -EISDIR;
    default:
        job->uncacheable = true;
        /* clang would take EINVAL to mean that there is no such file, and search on. */
        return found->error == 0 || found->error == EINVAL ? -ENOTSUP : -(int)found->error;
    }
}

/* Finds out about those @paths that are not known yet, with one question to the client. */
static void learn(struct job *job, const char *const *paths, size_t count)
{
    struct lookups *lookups = lookups_of(job);
    const char **asked = NULL;
    size_t asked_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (find(lookups->by_path, paths[i]))
            continue;
        struct known_file *known = ARENA_NEW(&job->arena, struct known_file, 1);
        const struct known_file *in_memory = find_in_memory(job, paths[i]);
        *known = (struct known_file){ .status = in_memory ? 0 : -ENOENT };
        if (in_memory)
            known->file = in_memory->file;
        known->file.path = arena_strdup(&job->arena, paths[i]);
        add(&lookups->by_path, known);
        if (!in_memory && is_clients(job, paths[i]))
            asked = job_extend_list(job, asked, asked_count++, known->file.path);
    }
    if (asked_count == 0)
        return;

    uplink_send(MESSAGE_LOOKUP, &(struct lookup_message){ asked, asked_count });
    struct file_list answer = uplink_receive(MESSAGE_FILES, &job->arena).files;
    for (size_t i = 0; i < asked_count; i++) {
        struct known_file *known = find(lookups->by_path, asked[i]);
        known->status =
            i < answer.count ? take_answer(job, &answer.files[i], &known->file) : -EBADMSG;
    }
}

int lookup_file(struct job *job, const char *path, const struct source_file **ret_file)
{
    learn(job, &path, 1);
    struct known_file *known = find(job->lookups->by_path, path);
    struct lookup_trace *trace = job->lookups->trace;
    if (trace && !known->is_traced)
        trace->paths = job_extend_list(job, trace->paths, trace->count++, known->file.path);
    known->is_traced |= trace != NULL;
    return lookup_again(job, path, ret_file);
}

int lookup_again(const struct job *job, const char *path, const struct source_file **ret_file)
{
    const struct known_file *known = find(job->lookups->by_path, path);
    if (!known)
        return -EAGAIN;
    if (known->status == 0)
        *ret_file = &known->file;
    return known->status;
}

/* A file's identity is a number within one job, so what counts is which paths share it. */
static struct digest hash_answers(struct job *job, const struct lookup_trace *trace)
{
    uint64_t *identities = ARENA_NEW(&job->arena, uint64_t, trace->count);
    size_t found = 0;
    struct hasher hasher;
    hasher_init(&hasher);
    for (size_t i = 0; i < trace->count; i++) {
        const struct known_file *known = find(job->lookups->by_path, trace->paths[i]);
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

void lookup_trace_begin(struct job *job, struct lookup_trace *trace)
{
    lookups_of(job)->trace = trace;
}

void lookup_trace_end(struct job *job)
{
    struct lookup_trace *trace = MOVE(job->lookups->trace);
    trace->answers = hash_answers(job, trace);

    const char **paths = ARENA_NEW(&trace->arena, const char *, trace->count);
    for (size_t i = 0; i < trace->count; i++) {
        find(job->lookups->by_path, trace->paths[i])->is_traced = false;
        paths[i] = arena_strdup(&trace->arena, trace->paths[i]);
        trace->reaches_request |= !string_after(paths[i], TOOLCHAIN_HEADERS "/");
    }
    trace->paths = paths;
}

bool lookup_trace_holds(struct job *job, const struct lookup_trace *trace)
{
    learn(job, trace->paths, trace->count);
    struct digest answers = hash_answers(job, trace);
    return digest_equal(&answers, &trace->answers);
}

static int lookup_in(struct job *job, const char *directory, const char *name,
                     const struct source_file **ret_file)
{
    bool needs_slash = *directory && directory[strlen(directory) - 1] != '/';
    const char *path = arena_printf(&job->arena, "%s%s%s", directory, needs_slash ? "/" : "", name);
    int r = lookup_file(job, path, ret_file);
    return r == -EISDIR ? -ENOENT : r;
}

int lookup_include(struct job *job, const char *name, const char *includer,
                   const struct source_file **ret_file)
{
    if (*name == '/')
        return lookup_file(job, name, ret_file);
    int r = lookup_in(job, REQUEST_HEADERS, name, ret_file);
    if (r == -ENOENT && includer)
        r = lookup_in(job, directory_of(job, includer), name, ret_file);
    for (size_t i = 0; r == -ENOENT && i < job->options.count; i++)
        if (string_equal(job->options.items[i].spec->name, "-I"))
            r = lookup_in(job, job->options.items[i].value, name, ret_file);
    return r;
}

const struct source_file *const *lookup_found(struct job *job, size_t *ret_count)
{
    const struct source_file **files = NULL;
    size_t count = 0;
    for (struct known_file *known = lookups_of(job)->by_path; known; known = known->hh.next)
        if (known->status == 0)
            files = job_extend_list(job, files, count++, &known->file);
    *ret_count = count;
    return files;
}

void lookups_free(struct lookups *lookups)
{
    if (!lookups)
        return;
    HASH_CLEAR(hh, lookups->by_path);
    HASH_CLEAR(hh, lookups->headers);
    HASH_CLEAR(hh, lookups->source);
}
