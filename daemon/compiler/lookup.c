#include "daemon/compiler/lookup.h"

#include "daemon/compiler/uplink.h"

#include <uthash.h>

/* Above the identities that the daemon gives the client's files. */
#define FIRST_OWN_IDENTITY (UINT64_C(1) << 32)

struct known_file {
    struct source_file file;
    int status;
    UT_hash_handle hh;
};

struct lookups {
    struct known_file *by_path;   /* every answer so far */
    struct known_file *headers;   /* the request's, by their tidied names */
    struct known_file *source;    /* by its tidied name */
    const char *source_directory; /* tidied, and empty or ending in a slash */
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
    struct known_file *known = find(toolchain_headers, path);
    if (known) {
        known->file.contents = contents;
        return;
    }
    known = calloc(1, sizeof(*known));
    known->file = (struct source_file){ strdup(path), contents,
                                        2 * FIRST_OWN_IDENTITY + HASH_COUNT(toolchain_headers) };
    add(&toolchain_headers, known);
}

/* Drops "." and empty steps, and undoes a step at "..". That is right only where there are no
 * symbolic links, so the client's own paths are passed on as they are. */
static const char *tidy(struct job *job, const char *path)
{
    char *tidied = ARENA_NEW(&job->arena, char, strlen(path) + 2);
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
    known->file = (struct source_file){ tidy(job, name), contents, identity };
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

/* The request's headers are in REQUEST_HEADERS, and also beside the source, where #include "..."
 * looks first. */
static struct known_file *find_in_memory(struct job *job, const char *path)
{
    struct lookups *lookups = job->lookups;
    const char *tidied = tidy(job, path);
    const char *below_headers = string_after(path, REQUEST_HEADERS "/");
    if (below_headers)
        return find(lookups->headers, tidy(job, below_headers));

    const char *beside_source = string_after(tidied, lookups->source_directory);
    return find(lookups->source, tidied) ?: find(toolchain_headers, tidied) ?:
           find(lookups->headers, beside_source ? beside_source : tidied);
}

static bool is_clients(const struct job *job, const char *path)
{
    return !(job->request->flags & JITC_NO_FILESYSTEM) && *path &&
           !string_after(path, REQUEST_HEADERS "/") && !string_after(path, TOOLCHAIN_HEADERS "/");
}

static int ask_client(struct job *job, struct source_file *file)
{
    uplink_send(MESSAGE_LOOKUP, &(struct lookup_message){ &file->path, 1 });
    struct file_list answer = uplink_receive(MESSAGE_FILES, &job->arena).files;
    if (answer.count != 1)
        return -EBADMSG;

    const struct file_ref *found = &answer.files[0];
    switch (found->kind) {
    case FILE_REGULAR:
        file->identity = found->identity;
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

static struct known_file *learn(struct job *job, const char *path)
{
    struct known_file *known = ARENA_NEW(&job->arena, struct known_file, 1);
    const struct known_file *in_memory = find_in_memory(job, path);
    if (in_memory)
        known->file = in_memory->file;
    known->file.path = arena_strdup(&job->arena, path);
    if (!in_memory)
        known->status = is_clients(job, path) ? ask_client(job, &known->file) : -ENOENT;
    add(&job->lookups->by_path, known);
    return known;
}

int lookup_file(struct job *job, const char *path, const struct source_file **ret_file)
{
    struct known_file *known = find(lookups_of(job)->by_path, path) ?: learn(job, path);
    if (known->status == 0)
        *ret_file = &known->file;
    return known->status;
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
