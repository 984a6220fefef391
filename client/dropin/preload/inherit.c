/* Keeps the settings of `jitcctl run` for a program that a script starts with a list of its own, as
 * in "LD_PRELOAD=libjemalloc.so.2 python3 train.py". A variable that is removed or emptied stays
 * so.
 *
 * These functions may run after vfork(), so they use only the stack. */
#include "client/dropin/core/calls.h"
#include "client/dropin/core/settings.h"

#include <alloca.h>
#include <dlfcn.h>
#include <spawn.h>

static __typeof__(execve) *next_execve;
static __typeof__(execvpe) *next_execvpe;
static __typeof__(posix_spawn) *next_posix_spawn;
static __typeof__(posix_spawnp) *next_posix_spawnp;

/* Another library's constructor may start a program before this one has run. */
__attribute__((constructor)) static void find_next_functions(void)
{
    if (next_posix_spawnp)
        return;
    next_execve = dlsym(RTLD_NEXT, "execve");
    next_execvpe = dlsym(RTLD_NEXT, "execvpe");
    next_posix_spawn = dlsym(RTLD_NEXT, "posix_spawn");
    next_posix_spawnp = dlsym(RTLD_NEXT, "posix_spawnp");
}

/* ASan asks for this, unless the program has a function of its own. It covers an ASAN_OPTIONS that
 * was replaced by a program which does not use the C library. */
EXPORT const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return ASAN_SETTING;
}

static const char *value_in(char *const *environment, const char *prefix)
{
    for (; environment && *environment; environment++)
        if (string_after(*environment, prefix))
            return *environment + strlen(prefix);
    return NULL;
}

/* What the variable @entry has lost, or NULL. */
static const char *lost_from(const char *entry, const char *module)
{
    const char *libraries = string_after(entry, "LD_PRELOAD=");
    if (!string_is_empty(libraries) && !strstr(libraries, PRELOAD_FILE))
        return module;
    return string_after(entry, "ASAN_OPTIONS=") && !strstr(entry, ASAN_SETTING) ? ASAN_SETTING
                                                                                : NULL;
}

/* The size of a mended copy of @environment, or 0 if it needs no mending. */
static size_t mended_size(char *const *environment)
{
    const char *module = value_in(environment, PRELOAD_VARIABLE "=");
    size_t count = 0, text_size = 0;
    for (; module && environment[count]; count++) {
        const char *lost = lost_from(environment[count], module);
        text_size += lost ? strlen(environment[count]) + strlen(lost) + sizeof(":") : 0;
    }
    return text_size > 0 ? (count + 1) * sizeof(char *) + text_size : 0;
}

static char *const *mend(char *const *environment, char **copy)
{
    const char *module = value_in(environment, PRELOAD_VARIABLE "=");
    size_t count = 0;
    while (environment[count])
        count++;

    char *text = (char *)&copy[count + 1];
    for (size_t i = 0; i < count; i++) {
        const char *lost = lost_from(environment[i], module);
        copy[i] = lost ? text : environment[i];
        if (lost)
            text = stpcpy(stpcpy(stpcpy(text, environment[i]), ":"), lost) + 1;
    }
    copy[count] = NULL;
    return copy;
}

#define MEND(environment)                                                                          \
    find_next_functions();                                                                         \
    size_t size = mended_size(environment);                                                        \
    if (size > 0)                                                                                  \
    environment = mend(environment, (char **)alloca(size))

EXPORT int execve(const char *path, char *const argv[], char *const envp[])
{
    MEND(envp);
    return next_execve(path, argv, envp);
}

EXPORT int execvpe(const char *file, char *const argv[], char *const envp[])
{
    MEND(envp);
    return next_execvpe(file, argv, envp);
}

EXPORT int execv(const char *path, char *const argv[])
{
    char *const *envp = environ;
    MEND(envp);
    return next_execve(path, argv, envp);
}

EXPORT int execvp(const char *file, char *const argv[])
{
    char *const *envp = environ;
    MEND(envp);
    return next_execvpe(file, argv, envp);
}

EXPORT int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *file_actions,
                       const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])
{
    MEND(envp);
    return next_posix_spawn(pid, path, file_actions, attrp, argv, envp);
}

EXPORT int posix_spawnp(pid_t *pid, const char *file,
                        const posix_spawn_file_actions_t *file_actions,
                        const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])
{
    MEND(envp);
    return next_posix_spawnp(pid, file, file_actions, attrp, argv, envp);
}
