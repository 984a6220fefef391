/* Sets LD_PRELOAD if it is given a third argument, and then starts a program in one of the C
 * library's ways. Built with WRAPPER, this is instead a library that wraps those functions.
 *
 * Usage: starter FUNCTION PROGRAM [LD_PRELOAD] */
#include <dlfcn.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef WRAPPER
#define WRAP(type, name, parameters, arguments)                                                    \
    type name parameters                                                                           \
    {                                                                                              \
        dprintf(STDOUT_FILENO, "wrapped " #name "\n");                                             \
        return ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))arguments;                             \
    }

/* clang-format off */
WRAP(int, execv, (const char *path, char *const argv[]), (path, argv))
WRAP(int, execvp, (const char *file, char *const argv[]), (file, argv))
WRAP(int, system, (const char *command), (command))
WRAP(FILE *, popen, (const char *command, const char *modes), (command, modes))
WRAP(int, posix_spawn, (pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                        const posix_spawnattr_t *attributes, char *const argv[], char *const envp[]),
     (pid, path, actions, attributes, argv, envp))
/* clang-format on */
#else
/* The versions that x86-64's programs got before glibc 2.15. */
__typeof__(posix_spawn) old_spawn, old_spawnp;
#ifdef __x86_64__
__asm__(".symver old_spawn,posix_spawn@GLIBC_2.2.5");
__asm__(".symver old_spawnp,posix_spawnp@GLIBC_2.2.5");
#else
#define old_spawn posix_spawn
#define old_spawnp posix_spawnp
#endif

static int spawn(__typeof__(posix_spawn) *function, char **argv)
{
    pid_t pid;
    int status;
    int error = function(&pid, argv[0], NULL, NULL, argv, environ);
    return error ? -error : waitpid(pid, &status, 0) < 0 ? -1 : status;
}

static int start(const char *way, char **argv)
{
    /* NOLINTBEGIN(bugprone-command-processor): these are what is tested */
    if (strcmp(way, "system") == 0)
        return system(argv[0]);
    if (strcmp(way, "popen") == 0) {
        FILE *stream = popen(argv[0], "w");
        return stream ? pclose(stream) : -1;
    }
    /* NOLINTEND(bugprone-command-processor) */
    if (strstr(way, "exec"))
        return (strchr(way, 'p') ? execvp : execv)(argv[0], argv);
    if (strstr(way, "old"))
        return spawn(strstr(way, "spawnp") ? old_spawnp : old_spawn, argv);
    return spawn(strstr(way, "spawnp") ? posix_spawnp : posix_spawn, argv);
}

int main(int argc, char **argv)
{
    if (argc > 3)
        setenv("LD_PRELOAD", argv[3], 1);
    printf("status %d\n", start(argv[1], (char *[]){ argv[2], NULL }));
    return 0;
}
#endif
