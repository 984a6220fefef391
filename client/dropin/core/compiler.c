#include "client/dropin/core/compiler.h"

#include "client/dropin/core/file_name.h"
#include "client/dropin/core/hooks.h"
#include "client/dropin/core/identity.h"
#include "client/dropin/core/lock.h"

#include <dirent.h>

/* clang-format off */
#define SCHEMA_TYPE struct conditions
DEFINE_SCHEMA(conditions_schema,
    FIELD_LIST(STRING, variables, variable_count),
    FIELD_LIST(STRING, libraries, library_count),
    FIELD_LIST(STRING, directories, directory_count),
    FIELD(DIGEST, state));
#undef SCHEMA_TYPE

/* These variables say where a driver keeps its files or which devices it shows, and differ between jobs that
 * get the same code. The device and the working directory enter the key by other ways. */
static const char *const harmless_variables[] = {
    "HOME", "PWD", "TMPDIR", "TMP", "TEMP", "TEMPDIR", "XDG_CACHE_HOME", "TERM", "COLUMNS",
    "POCL_CACHE_DIR", "CUDA_CACHE_PATH", "CUDA_CACHE_DISABLE", "CUDA_CACHE_MAXSIZE",
    "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "AMD_COMGR_CACHE_DIR",
    "__GL_SHADER_DISK_CACHE", "__GL_SHADER_DISK_CACHE_PATH", "__GL_SHADER_DISK_CACHE_SIZE",
    "__GL_SHADER_DISK_CACHE_SKIP_CLEANUP",
    NULL,
};
/* clang-format on */

/* In conditions, this stands for the directory of the compiler's library, so that a result serves
 * the same compiler wherever that is installed. */
#define ORIGIN "$ORIGIN/"

DEFINE_LOCK(sets)

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (string_after(text, *prefixes))
            return true;
    return false;
}

static bool is_harmless(struct span name)
{
    for (const char *const *harmless = harmless_variables; *harmless; harmless++)
        if (span_equal(name, span_of_string(*harmless)))
            return true;
    return false;
}

static bool is_in_key(const struct compiler_traits *traits, const char *entry)
{
    return starts_with_any(entry, traits->variables) &&
           !is_harmless(span_of(entry, strcspn(entry, "=")));
}

/* Adds up digests, so that the order of the texts does not change @sum. */
static void add_to_sum(struct digest *sum, const char *text)
{
    struct digest digest = digest_of(text, strlen(text));
    for (size_t i = 0; i < DIGEST_BYTES; i++)
        sum->bytes[i] += digest.bytes[i];
}

static void hash_variables(const struct compiler_traits *traits, struct hasher *hasher)
{
    struct digest sum = { { 0 } };
    for (char **entry = environ; entry && *entry; entry++)
        if (is_in_key(traits, *entry))
            add_to_sum(&sum, *entry);
    hasher_update(hasher, &sum, sizeof(sum));
}

void compiler_add_variables(const struct compiler *compiler, struct buffer *out)
{
    for (char **entry = environ; entry && *entry; entry++)
        if (is_in_key(compiler->traits, *entry))
            buffer_printf(out, "%s\n", *entry);
}

static int compare_sonames(const void *left, const void *right)
{
    return strcmp(((const struct library *)left)->soname, ((const struct library *)right)->soname);
}

/* Sorts @libraries, because the order of loading depends on the program. */
static bool identify_marked(struct libraries *libraries, struct hasher *hasher)
{
    qsort(libraries->all.items, libraries->all.count, sizeof(struct library), compare_sonames);
    for (size_t i = 0; i < libraries->all.count; i++)
        if (libraries->all.items[i].marked && !library_identify(&libraries->all.items[i], hasher))
            return false;
    return true;
}

static void mark_back_end(const struct compiler_traits *traits, struct libraries *libraries)
{
    for (size_t i = 0; traits->back_end && i < libraries->all.count; i++)
        if (string_after(libraries->all.items[i].soname, traits->back_end))
            libraries_mark(libraries, &libraries->all.items[i]);
}

/* Compilers are never freed. This list keeps them in sight of leak checkers. */
static struct compiler *compilers;

struct compiler *compiler_new(const struct compiler_traits *traits, const void *address)
{
    CLEANUP(libraries_free) struct libraries libraries = { 0 };
    struct library *library =
        libraries_list(&libraries) == 0 ? libraries_find_at(&libraries, address) : NULL;
    if (!library)
        return NULL;

    CLEANUP(freep) char *path = strdup(library->path);
    CLEANUP(freep) struct compiler *compiler = malloc(sizeof(*compiler));
    struct hasher hasher;
    hasher_init(&hasher);
    hasher_add_string(&hasher, "jitc drop-in " JITC_VERSION);
    libraries_mark(&libraries, library);
    mark_back_end(traits, &libraries);
    if (!path || !compiler || !identify_marked(&libraries, &hasher))
        return NULL;

    /* The compiler may keep what it read at its start, whatever the program sets later. */
    hash_variables(traits, &hasher);
    *compiler = (struct compiler){ .traits = traits,
                                   .path = MOVE(path),
                                   .identity = hasher_finish(&hasher) };
    lock_sets();
    compiler->older = compilers;
    compilers = compiler;
    unlock_sets();
    return MOVE(compiler);
}

void compiler_start_key(const struct compiler *compiler, struct hasher *ret_key)
{
    hasher_init(ret_key);
    hasher_update(ret_key, &compiler->identity, sizeof(compiler->identity));
    hash_variables(compiler->traits, ret_key);
}

static void note(struct string_set *set, const char *text)
{
    lock_sets();
    string_set_add(set, span_of_string(text));
    unlock_sets();
}

void compiler_note_variable(struct compiler *compiler, const char *name)
{
    if (!is_harmless(span_of_string(name)))
        note(&compiler->variables_read, name);
}

void compiler_note_directory(struct compiler *compiler, const char *path)
{
    note(&compiler->directories_listed, path);
}

void compiler_note_builtins(struct compiler *compiler, const char *path)
{
    note(&compiler->builtins_read, path);
}

void compiler_visit_builtins(struct compiler *compiler, path_visitor *visit, void *context)
{
    lock_sets();
    STRING_SET_FOREACH(&compiler->builtins_read, item)
    visit(context, item->text);
    unlock_sets();
}

/* Whether @library is one that the compiler loaded, rather than one that it is linked with. */
static bool adopts(struct compiler *compiler, const struct library *library,
                   const struct libraries *earlier)
{
    const struct compiler_traits *traits = compiler->traits;
    if (starts_with_any(basename(library->path), traits->companions) ||
        (traits->loads_others && !libraries_find(earlier, library->path)))
        note(&compiler->libraries_loaded, library->path);

    lock_sets();
    bool adopted = string_set_has(&compiler->libraries_loaded, span_of_string(library->path));
    unlock_sets();
    return adopted;
}

int compiler_hook(struct compiler *compiler, const struct libraries *earlier)
{
    CLEANUP(libraries_free) struct libraries now = { 0 };
    int r = libraries_list(&now);
    if (r < 0)
        return r;

    for (size_t i = 0; i < now.all.count; i++)
        if (string_equal(now.all.items[i].path, compiler->path))
            libraries_mark(&now, &now.all.items[i]);
    mark_back_end(compiler->traits, &now);
    for (size_t i = 0; i < now.all.count && r == 0; i++)
        if (now.all.items[i].marked || adopts(compiler, &now.all.items[i], earlier))
            r = hooks_install(&now.all.items[i]);
    return r;
}

static const char **copy_set(const struct string_set *set, struct arena *arena, size_t *ret_count)
{
    const char **list = ARENA_NEW(arena, const char *, HASH_COUNT(set->items) + 1);
    *ret_count = 0;
    for (const struct string_item *item = set->items; list && item; item = item->hh.next)
        list[(*ret_count)++] = arena_strdup(arena, item->text);
    return list;
}

static int origin_length(const struct compiler *compiler)
{
    return (int)(basename(compiler->path) - compiler->path);
}

static const char *with_origin(const struct compiler *compiler, const char *path,
                               struct arena *arena)
{
    int length = origin_length(compiler);
    return path && length > 0 && strncmp(path, compiler->path, (size_t)length) == 0
               ? arena_printf(arena, ORIGIN "%s", path + length)
               : path;
}

static const char *without_origin(const struct compiler *compiler, const char *path,
                                  struct arena *arena)
{
    const char *rest = string_after(path, ORIGIN);
    return rest ? arena_printf(arena, "%.*s%s", origin_length(compiler), compiler->path, rest)
                : path;
}

static void add_variables(struct conditions *conditions, const char *const *names,
                          struct arena *arena)
{
    size_t count = names_count(names);
    const char **list = ARENA_NEW(arena, const char *, conditions->variable_count + count);
    if (!list)
        return;
    for (size_t i = 0; i < conditions->variable_count + count; i++)
        list[i] = i < count ? names[i] : conditions->variables[i - count];
    conditions->variables = list;
    conditions->variable_count += count;
}

int compiler_conditions(struct compiler *compiler, const struct source *source, struct arena *arena,
                        struct conditions *ret_conditions)
{
    struct conditions conditions;
    lock_sets();
    /* LD_LIBRARY_PATH decides which file the compiler would load a library from. */
    if (compiler->libraries_loaded.items)
        string_set_add(&compiler->variables_read, span_of_string("LD_LIBRARY_PATH"));
    conditions.variables = copy_set(&compiler->variables_read, arena, &conditions.variable_count);
    const char **libraries =
        copy_set(&compiler->libraries_loaded, arena, &conditions.library_count);
    conditions.directories =
        copy_set(&compiler->directories_listed, arena, &conditions.directory_count);
    bool failed = compiler->directories_listed.failed || compiler->variables_read.failed ||
                  compiler->libraries_loaded.failed || compiler->builtins_read.failed;
    unlock_sets();

    conditions.libraries = libraries;
    for (size_t i = 0; i < conditions.library_count; i++)
        libraries[i] = with_origin(compiler, libraries[i], arena);
    if (compiler->traits->source_places && file_name_is_mentioned(source))
        add_variables(&conditions, compiler->traits->source_places, arena);
    int r = failed || arena->failed ? -ENOMEM
                                    : conditions_state(compiler, &conditions, &conditions.state);
    if (r == 0)
        *ret_conditions = conditions;
    return r;
}

/* clang's driver lists directories to find an installation of ROCm. */
static void hash_listing(const char *path, struct hasher *hasher)
{
    struct digest sum = { { 0 } };
    DIR *directory = opendir(path);
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        add_to_sum(&sum, entry->d_name);
    if (directory)
        closedir(directory);
    hasher_update(hasher, &sum, sizeof(sum));
}

int conditions_state(const struct compiler *compiler, const struct conditions *conditions,
                     struct digest *ret_state)
{
    struct hasher hasher;
    hasher_init(&hasher);
    for (size_t i = 0; i < conditions->variable_count; i++) {
        const char *value = getenv(conditions->variables[i]);
        if (value) {
            hasher_add_string(&hasher, conditions->variables[i]);
            hasher_add_string(&hasher, value);
        }
    }
    for (size_t i = 0; i < conditions->directory_count; i++)
        hash_listing(conditions->directories[i], &hasher);

    CLEANUP(libraries_free) struct libraries loaded = { 0 };
    if (conditions->library_count > 0 && libraries_list(&loaded) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < conditions->library_count; i++) {
        const char *path = without_origin(compiler, conditions->libraries[i], &loaded.arena);
        if (!path)
            return -ENOMEM;
        const struct library *library = libraries_find(&loaded, path);
        if (!library && access(path, F_OK) < 0)
            hasher_add_string(&hasher, "gone");
        else if (library ? !library_identify(library, &hasher)
                         : !library_identify_file(path, &hasher))
            return -ESTALE;
    }
    *ret_state = hasher_finish(&hasher);
    return 0;
}
