/* Keeps the settings of `jitcctl run` for a program that a script starts with a list of its own, as
 * in "LD_PRELOAD=libjemalloc.so.2 python3 train.py". A variable that is removed or emptied stays
 * so.
 *
 * execl() and its kin are left alone, because a variable list of arguments cannot be handed on to
 * another library's wrapper. The other exec functions may run after vfork(), so they use only the
 * stack. */
#include "client/dropin/core/calls.h"
#include "client/dropin/core/settings.h"
#include "client/dropin/preload/glibc.h"

#include <alloca.h>
#include <spawn.h>
#include <stdio.h>

static __typeof__(execve) *next_execve, *next_execvpe;
static __typeof__(execv) *next_execv, *next_execvp;
static __typeof__(posix_spawn) *next_posix_spawn, *next_posix_spawnp;
static __typeof__(system) *next_system;
static __typeof__(popen) *next_popen;
static bool is_execv_wrapped, is_execvp_wrapped;

/* Whether a later library has a function @name in front of glibc's, which has @version. */
static bool is_wrapped(const char *name, const char *version)
{
    return dlsym(RTLD_NEXT, name) != dlvsym(RTLD_NEXT, name, version);
}

#ifdef __x86_64__
/* Programs that were linked before this version get functions that also run a script without "#!".
 */
#define SPAWN_VERSION "GLIBC_2.15"
static __typeof__(posix_spawn) *next_old_spawn, *next_old_spawnp;

static void *find_old_spawn(const char *name)
{
    return is_wrapped(name, SPAWN_VERSION) ? dlsym(RTLD_NEXT, name)
                                           : dlvsym(RTLD_NEXT, name, GLIBC_FIRST);
}
#endif

/* Another library's constructor may start a program before this one has run. */
__attribute__((constructor)) static void find_next_functions(void)
{
    if (next_popen)
        return;
    next_execve = dlsym(RTLD_NEXT, "execve");
    next_execvpe = dlsym(RTLD_NEXT, "execvpe");
    next_execv = dlsym(RTLD_NEXT, "execv");
    next_execvp = dlsym(RTLD_NEXT, "execvp");
    is_execv_wrapped = is_wrapped("execv", GLIBC_FIRST);
    is_execvp_wrapped = is_wrapped("execvp", GLIBC_FIRST);
    next_posix_spawn = dlsym(RTLD_NEXT, "posix_spawn");
    next_posix_spawnp = dlsym(RTLD_NEXT, "posix_spawnp");
#ifdef __x86_64__
    next_old_spawn = find_old_spawn("posix_spawn");
    next_old_spawnp = find_old_spawn("posix_spawnp");
#endif
    next_system = dlsym(RTLD_NEXT, "system");
    next_popen = dlsym(RTLD_NEXT, "popen");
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
static const char *lost_from(const char *entry, char *const *environment)
{
    const char *folders = string_after(entry, "PYTHONPATH=");
    if (!string_is_empty(folders) && !strstr(folders, PYTHON_ENDING)) {
        const char *ours = value_in(environment, PYTHON_VARIABLE "=");
        return string_is_empty(ours) ? NULL : ours;
    }
    const char *libraries = string_after(entry, "LD_PRELOAD=");
    if (!string_is_empty(libraries) && !strstr(libraries, PRELOAD_FILE))
        return value_in(environment, PRELOAD_VARIABLE "=");
    return string_after(entry, "ASAN_OPTIONS=") && !strstr(entry, ASAN_SETTING) ? ASAN_SETTING
                                                                                : NULL;
}

/* The size of a mended copy of @environment, or 0 if it needs no mending. */
static size_t mended_size(char *const *environment)
{
    const char *module = value_in(environment, PRELOAD_VARIABLE "=");
    size_t count = 0, text_size = 0;
    for (; module && environment[count]; count++) {
        const char *lost = lost_from(environment[count], environment);
        text_size += lost ? strlen(environment[count]) + strlen(lost) + sizeof(":") : 0;
    }
    return text_size > 0 ? (count + 1) * sizeof(char *) + text_size : 0;
}

static char *const *mend(char *const *environment, char **copy)
{
    size_t count = 0;
    while (environment[count])
        count++;

    char *text = (char *)&copy[count + 1];
    for (size_t i = 0; i < count; i++) {
        const char *lost = lost_from(environment[i], environment);
        copy[i] = lost ? text : environment[i];

        /* Python runs only the first sitecustomize that it finds. */
        const char *folders = string_after(environment[i], "PYTHONPATH=");
        if (lost && folders)
            text = stpcpy(stpcpy(stpcpy(stpcpy(text, "PYTHONPATH="), lost), ":"), folders) + 1;
        else if (lost)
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

/* These two cannot be given an environment, so to mend it they become the two above. They do not
 * if that would pass by another library's wrapper. */
EXPORT int execv(const char *path, char *const argv[])
{
    char *const *envp = environ;
    MEND(envp);
    return envp == environ || is_execv_wrapped ? next_execv(path, argv)
                                               : next_execve(path, argv, envp);
}

EXPORT int execvp(const char *file, char *const argv[])
{
    char *const *envp = environ;
    MEND(envp);
    return envp == environ || is_execvp_wrapped ? next_execvp(file, argv)
                                                : next_execvpe(file, argv, envp);
}

#define DEFINE_SPAWN(name, next)                                                                   \
    EXPORT __typeof__(posix_spawn) name;                                                           \
    int name(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,              \
             const posix_spawnattr_t *attributes, char *const argv[], char *const envp[])          \
    {                                                                                              \
        MEND(envp);                                                                                \
        return next(pid, path, actions, attributes, argv, envp);                                   \
    }

#ifdef __x86_64__
DEFINE_SPAWN(versioned_spawn, next_posix_spawn)
DEFINE_SPAWN(versioned_spawnp, next_posix_spawnp)
DEFINE_SPAWN(versioned_old_spawn, next_old_spawn)
DEFINE_SPAWN(versioned_old_spawnp, next_old_spawnp)
__asm__(".symver versioned_spawn,posix_spawn@@" SPAWN_VERSION);
__asm__(".symver versioned_spawnp,posix_spawnp@@" SPAWN_VERSION);
__asm__(".symver versioned_old_spawn,posix_spawn@" GLIBC_FIRST);
__asm__(".symver versioned_old_spawnp,posix_spawnp@" GLIBC_FIRST);
#else
DEFINE_SPAWN(posix_spawn, next_posix_spawn)
DEFINE_SPAWN(posix_spawnp, next_posix_spawnp)
#endif

/* system() and popen() take the process's own environment, which must stay as it is. So the shell
 * gets assignments in front of @command, on the same line. Returns NULL if it needs none. */
static char *mend_command(const char *command)
{
    const char *module = value_in(environ, PRELOAD_VARIABLE "=");
    const char *libraries = "", *options = "";
    for (char **entry = environ; module && *entry; entry++) {
        const char *lost = lost_from(*entry, environ);
        if (lost == module)
            libraries = "LD_PRELOAD=$LD_PRELOAD:$" PRELOAD_VARIABLE "; ";
        else if (lost && string_after(*entry, "ASAN_OPTIONS="))
            options = "ASAN_OPTIONS=$ASAN_OPTIONS:" ASAN_SETTING "; ";
    }

    /* A shell that has this module mends the other variables by itself. */
    char *mended;
    return command && *libraries && asprintf(&mended, "%s%s%s", libraries, options, command) >= 0
               ? mended
               : NULL;
}

EXPORT int system(const char *command)
{
    find_next_functions();
    CLEANUP(freep) char *mended = mend_command(command);
    return next_system(mended ?: command);
}

EXPORT FILE *popen(const char *command, const char *modes)
{
    find_next_functions();
    CLEANUP(freep) char *mended = mend_command(command);
    return next_popen(mended ?: command, modes);
}
