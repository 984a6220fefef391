#include "daemon/compiler/pipeline/inventory.h"

#include "proto/base/build_id.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>

#define LARGEST_FILE (1 * GIB)

/* Makes room for one more element in an array whose capacity is a power of two. */
static void *extend(struct inventory *inventory, void *array, size_t count, size_t size)
{
    if (count & (count - 1))
        return array;
    void *larger = arena_alloc(&inventory->arena, 2 * count + 1, size);
    return count > 0 ? memcpy(larger, array, count * size) : larger;
}

#define APPEND(inventory, array, count)                                                            \
    ((array) = extend(inventory, array, count, sizeof(*(array))), &(array)[(count)++])

static struct file_ref *watch(struct inventory *inventory, const char *path)
{
    struct file_list *list = &inventory->toolchain.files;
    struct file_ref *file = APPEND(inventory, list->files, list->count);
    file_stat(AT_FDCWD, arena_strdup(&inventory->arena, path), file);
    return file;
}

/* Paths are not hashed: the same toolchain in another place gives the same results. */
struct span inventory_read(struct inventory *inventory, const char *path)
{
    struct buffer contents = { 0 };
    watch(inventory, path);
    if (buffer_read_file(&contents, path, LARGEST_FILE) < 0) {
        buffer_free(&contents);
        return span_of(NULL, 0);
    }
    hasher_add_string(&inventory->identity, basename(path));
    hasher_add(&inventory->identity, contents.data, contents.size);
    return span_of(arena_adopt(&inventory->arena, contents.data), contents.size);
}

bool inventory_exists(struct inventory *inventory, const char *path)
{
    uint32_t kind = watch(inventory, path)->kind;
    bool exists = kind == FILE_REGULAR || kind == FILE_DIRECTORY;
    if (exists)
        hasher_add_string(&inventory->identity, basename(path));
    return exists;
}

/* The build ID is read from memory, so that it names the running code even if the file has
 * changed. */
static void hash_loaded_object(struct hasher *hasher, const struct dl_phdr_info *object)
{
    struct span id = build_id_of_loaded(object->dlpi_addr, object->dlpi_phdr, object->dlpi_phnum);
    if (id.data) {
        hasher_add(hasher, id.data, id.size);
        return;
    }
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W))
            hasher_add(hasher, (const void *)(object->dlpi_addr + segment->p_vaddr),
                       segment->p_filesz);
    }
}

/* Whether the file that is mapped at @address has lost its name, by the text of /proc/self/maps. */
static bool was_replaced(const char *maps, uintptr_t address)
{
    for (const char *mark = maps; (mark = strstr(mark, " (deleted)\n")); mark++) {
        const char *line = memrchr(maps, '\n', (size_t)(mark - maps));
        char *end = NULL;
        if (strtoull(line ? line : maps, &end, 16) <= address &&
            address < strtoull(end + 1, NULL, 16))
            return true;
    }
    return false;
}

/* A bundled toolchain runs on each machine's own C library, and with whatever that machine
 * preloads. Those stay out of its identity. @asked_for is a library that is in it nevertheless. */
static bool is_in_identity(const struct places *places, const char *name, const char *asked_for)
{
    return !places->bundle || !*name || string_after(name, places->bundle) ||
           string_equal(name, asked_for);
}

static void add_loaded_object(struct inventory *inventory, const struct dl_phdr_info *object,
                              const char *maps, const char *asked_for)
{
    if (is_in_identity(&inventory->places, object->dlpi_name, asked_for))
        hash_loaded_object(&inventory->identity, object);

    const char *path = *object->dlpi_name ? object->dlpi_name : (const char *)getauxval(AT_EXECFN);
    struct file_ref *file = watch(inventory, path);

    /* The loader came before the stamp. If the file was replaced in between, a stamp that matches
     * nothing has the daemon start another worker. */
    if (was_replaced(maps, (uintptr_t)object->dlpi_phdr))
        *file = (struct file_ref){ .path = file->path, .kind = FILE_REGULAR };
    struct file_list *mapped = &inventory->toolchain.mapped;
    *APPEND(inventory, mapped->files, mapped->count) = *file;
}

struct object_walk {
    struct inventory *inventory;
    const char *asked_for;
    struct buffer maps;
    size_t index;
};

static int visit_object(struct dl_phdr_info *object, UNUSED size_t size, void *context)
{
    struct object_walk *walk = context;
    bool is_kernels = *object->dlpi_name && !strchr(object->dlpi_name, '/');
    if (walk->index++ >= walk->inventory->loaded_objects && !is_kernels)
        add_loaded_object(walk->inventory, object, buffer_string(&walk->maps), walk->asked_for);
    return 0;
}

static void add_new_objects(struct inventory *inventory, const char *asked_for)
{
    struct object_walk walk = { .inventory = inventory, .asked_for = asked_for };
    buffer_read_file(&walk.maps, "/proc/self/maps", LARGEST_FILE);
    dl_iterate_phdr(visit_object, &walk);
    buffer_free(&walk.maps);
    inventory->loaded_objects = walk.index;
}

void inventory_add_process(struct inventory *inventory)
{
    add_new_objects(inventory, "");
}

void *inventory_dlopen(struct inventory *inventory, const char *path)
{
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (library)
        add_new_objects(inventory, path);
    else if (strchr(path, '/'))
        watch(inventory, path);
    return library;
}

void inventory_add_target(struct inventory *inventory, const char *name, const char *builtins,
                          uint32_t wave_size)
{
    struct toolchain *toolchain = &inventory->toolchain;
    *APPEND(inventory, toolchain->targets, toolchain->target_count) = (struct target_info){
        .name = name,
        .backend = inventory->backend->name,
        .builtins = builtins,
        .wave_size = wave_size,
    };
}
