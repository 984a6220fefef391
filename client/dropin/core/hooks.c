#include "client/dropin/core/hooks.h"

#include "client/dropin/core/lock.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

static __thread struct observer *current;

#define REPORT(event, ...)                                                                         \
    do {                                                                                           \
        int saved_errno = errno;                                                                   \
        if (current && current->event)                                                             \
            current->event(current, ##__VA_ARGS__);                                                \
        errno = saved_errno;                                                                       \
    } while (0)

void hooks_observe(struct observer *observer)
{
    current = observer;
}

bool hooks_are_observed(void)
{
    return current;
}

static void note_at(int directory, const char *path, enum access_kind kind)
{
    if (path && *path)
        REPORT(on_path, directory == AT_FDCWD || *path == '/' ? kind : ACCESS_OPAQUE, path);
}

static int open_at(int directory, const char *path, int flags, mode_t mode)
{
    bool writes = flags & O_CREAT || (flags & O_ACCMODE) == O_WRONLY;
    note_at(directory, path, writes ? ACCESS_CREATE : ACCESS_READ);
    return openat(directory, path, flags, mode);
}

static mode_t mode_argument(int flags, va_list arguments)
{
    return flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, mode_t) : 0;
}

static int hooked_open(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = mode_argument(flags, arguments);
    va_end(arguments);
    return open_at(AT_FDCWD, path, flags, mode);
}

static int hooked_openat(int directory, const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = mode_argument(flags, arguments);
    va_end(arguments);
    return open_at(directory, path, flags, mode);
}

static FILE *hooked_fopen(const char *path, const char *mode)
{
    if (*mode == 'w' && current && current->divert_output)
        return fdopen(current->divert_output(current, path), mode);
    note_at(AT_FDCWD, path, *mode == 'r' ? ACCESS_READ : ACCESS_CREATE);
    return fopen(path, mode);
}

static DIR *hooked_opendir(const char *path)
{
    note_at(AT_FDCWD, path, ACCESS_LIST);
    return opendir(path);
}

/* Defines hooked_NAME(), which reports a look at @path from @directory and then makes @call. */
#define HOOK_LOOK(name, parameters, directory, call)                                               \
    static int hooked_##name parameters                                                            \
    {                                                                                              \
        note_at(directory, path, ACCESS_LOOK);                                                     \
        return call;                                                                               \
    }

/* Defines hooked_NAME(), which makes @call and, if @succeeded, reports @path as the compiler's. */
#define HOOK_CREATE(type, name, parameters, call, succeeded)                                       \
    static type hooked_##name parameters                                                           \
    {                                                                                              \
        type result = call;                                                                        \
        if (succeeded)                                                                             \
            note_at(AT_FDCWD, path, ACCESS_CREATE);                                                \
        return result;                                                                             \
    }

#define HOOK_CLOCK(type, name, parameters, call)                                                   \
    static type hooked_##name parameters                                                           \
    {                                                                                              \
        REPORT(on_clock);                                                                          \
        return call;                                                                               \
    }

/* clang-format off */
HOOK_CLOCK(struct tm *, localtime, (const time_t *at), localtime(at))
HOOK_CLOCK(struct tm *, localtime_r, (const time_t *at, struct tm *out), localtime_r(at, out))
HOOK_CLOCK(struct tm *, gmtime, (const time_t *at), gmtime(at))
HOOK_CLOCK(struct tm *, gmtime_r, (const time_t *at, struct tm *out), gmtime_r(at, out))
HOOK_CLOCK(char *, ctime_r, (const time_t *at, char *out), ctime_r(at, out))
HOOK_CLOCK(char *, ctime, (const time_t *at), (current ? current->false_time : NULL) ?: ctime(at))

HOOK_LOOK(stat, (const char *path, struct stat *out), AT_FDCWD, stat(path, out))
HOOK_LOOK(lstat, (const char *path, struct stat *out), AT_FDCWD, lstat(path, out))
HOOK_LOOK(fstatat, (int at, const char *path, struct stat *out, int flags), at,
          fstatat(at, path, out, flags))
HOOK_LOOK(statx, (int at, const char *path, int flags, unsigned mask, struct statx *out), at,
          statx(at, path, flags, mask, out))
HOOK_LOOK(access, (const char *path, int mode), AT_FDCWD, access(path, mode))
HOOK_LOOK(faccessat, (int at, const char *path, int mode, int flags), at,
          faccessat(at, path, mode, flags))

/* Libraries that were built for a glibc before 2.33 import these in place of the stat calls. The
 * version can be ignored, because a 64-bit system has only one. */
HOOK_LOOK(xstat, (UNUSED int version, const char *path, struct stat *out), AT_FDCWD,
          stat(path, out))
HOOK_LOOK(lxstat, (UNUSED int version, const char *path, struct stat *out), AT_FDCWD,
          lstat(path, out))
HOOK_LOOK(fxstatat, (UNUSED int version, int at, const char *path, struct stat *out, int flags), at,
          fstatat(at, path, out, flags))

HOOK_CREATE(int, mkstemp, (char *path), mkstemp(path), result >= 0)
HOOK_CREATE(int, mkstemps, (char *path, int suffix), mkstemps(path, suffix), result >= 0)
HOOK_CREATE(int, mkostemp, (char *path, int flags), mkostemp(path, flags), result >= 0)
HOOK_CREATE(int, mkostemps, (char *path, int suffix, int flags), mkostemps(path, suffix, flags),
            result >= 0)
HOOK_CREATE(char *, mkdtemp, (char *path), mkdtemp(path), result)
HOOK_CREATE(int, mkdir, (const char *path, mode_t mode), mkdir(path, mode), result == 0)
HOOK_CREATE(int, rename, (const char *from, const char *path), rename(from, path), result == 0)
/* clang-format on */

static char *hooked_getenv(const char *name)
{
    REPORT(on_variable, name);
    return getenv(name);
}

static char *hooked_secure_getenv(const char *name)
{
    REPORT(on_variable, name);
    return secure_getenv(name);
}

/* A driver that loads its compiler during a build has to look a symbol up before it can call it.
 * This must stay a tail call: RTLD_NEXT and RTLD_DEFAULT go by the return address. */
static void *hooked_dlsym(void *handle, const char *name)
{
    REPORT(on_symbol_lookup);
    return dlsym(handle, name);
}

/* A row also matches its name with "64" added, which is the same function on a 64-bit system. */
static const struct hook {
    const char *name;
    void *function;
} hooks[] = {
    { "open", hooked_open },
    { "__open_2", hooked_open },
    { "__open64_2", hooked_open },
    { "openat", hooked_openat },
    { "__openat_2", hooked_openat },
    { "__openat64_2", hooked_openat },
    { "fopen", hooked_fopen },
    { "opendir", hooked_opendir },
    { "stat", hooked_stat },
    { "lstat", hooked_lstat },
    { "fstatat", hooked_fstatat },
    { "statx", hooked_statx },
    { "__xstat", hooked_xstat },
    { "__lxstat", hooked_lxstat },
    { "__fxstatat", hooked_fxstatat },
    { "access", hooked_access },
    { "faccessat", hooked_faccessat },
    { "mkstemp", hooked_mkstemp },
    { "mkstemps", hooked_mkstemps },
    { "mkostemp", hooked_mkostemp },
    { "mkostemps", hooked_mkostemps },
    { "mkdtemp", hooked_mkdtemp },
    { "mkdir", hooked_mkdir },
    { "rename", hooked_rename },
    { "getenv", hooked_getenv },
    { "secure_getenv", hooked_secure_getenv },
    { "dlsym", hooked_dlsym },
    { "localtime", hooked_localtime },
    { "localtime_r", hooked_localtime_r },
    { "gmtime", hooked_gmtime },
    { "gmtime_r", hooked_gmtime_r },
    { "ctime", hooked_ctime },
    { "ctime_r", hooked_ctime_r },
};

static void *hook_for(const char *symbol)
{
    if (string_after(symbol, "_Z"))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(hooks); i++) {
        const char *rest = *symbol == *hooks[i].name ? string_after(symbol, hooks[i].name) : NULL;
        if (rest && (!*rest || string_equal(rest, "64")))
            return hooks[i].function;
    }
    return NULL;
}

static int hook_import(const struct image *image, const char *name, uint64_t *word,
                       UNUSED void *context)
{
    uintptr_t hook = (uintptr_t)hook_for(name);
    return hook && *word != hook ? image_write(image, word, hook) : 0;
}

DEFINE_LOCK(writes)

int hooks_install(const struct library *library)
{
    /* dlopen() waits for a thread that is still relocating the library, and keeps it loaded. */
    void *handle = dlopen(library->path, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle)
        return -ENOENT;

    struct link_map *map;
    int r = -ENOENT;
    if (dlinfo(handle, RTLD_DI_LINKMAP, (void *)&map) == 0 && map->l_ld == library->image.dynamic) {
        lock_writes();
        r = image_visit_imports(&library->image, hook_import, NULL);
        unlock_writes();
    }
    dlclose(handle);
    return r;
}
