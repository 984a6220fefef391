#include "client/lib/spawn.h"

#include "proto/wire/socket.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define START_TIMEOUT_US (10 * US_PER_S)
#define MAX_VARIABLES 256

/* Prefers the jitcd that was built or installed with this code, wherever that tree is now. This
 * code is in PREFIX/bin, PREFIX/lib, or up to two folders below that. */
static void find_daemon(char ret_path[PATH_MAX])
{
    static const char *const places[] = { "../bin", "../../bin", "../../../bin" };

    Dl_info symbol;
    struct link_map *module;
    char self[PATH_MAX];
    char folder[PATH_MAX];
    struct stat own;
    if (dladdr1(places, &symbol, (void **)&module, RTLD_DL_LINKMAP) &&
        realpath(module->l_name[0] ? module->l_name : "/proc/self/exe", self) &&
        stat(self, &own) == 0) {
        path_folder(self, folder);
        for (size_t i = 0; i < COUNT_OF(places); i++) {
            struct stat found;
            if (snprintf(ret_path, PATH_MAX, "%s/%s/jitcd", folder, places[i]) < PATH_MAX &&
                stat(ret_path, &found) == 0 && found.st_uid == own.st_uid)
                return;
        }
    }
    snprintf(ret_path, PATH_MAX, "%s", JITC_BINDIR "/jitcd");
}

/* The daemon gets only the variables that say where its files and its remote are, and so none of
 * the loader's. PATH is for AWS's credential_process. */
static void pick_environment(char *ret_variables[MAX_VARIABLES + 1])
{
    static const char *const kept[] = {
        "HOME=",
        "XDG_CACHE_HOME=",
        "XDG_CONFIG_HOME=",
        "XDG_RUNTIME_DIR=",
        "JITC_CACHE_DIR=",
        "ROCM_PATH=",
        "SSL_CERT_FILE=",
        "JITC_REMOTE",
        "AWS_",
        "PATH=",
        "http_proxy=",
        "https_proxy=",
        "HTTPS_PROXY=",
        "all_proxy=",
        "ALL_PROXY=",
        "no_proxy=",
        "NO_PROXY=",
    };

    size_t count = 0;
    for (char **variable = environ; variable && *variable; variable++)
        for (size_t i = 0; i < COUNT_OF(kept) && count < MAX_VARIABLES; i++)
            if (string_after(*variable, kept[i]))
                ret_variables[count++] = *variable;
    ret_variables[count] = NULL;
}

static int start(const char *program, const char *socket_path, int error_fd, pid_t *ret_pid)
{
    char *environment[MAX_VARIABLES + 1];
    pick_environment(environment);
    const char *arguments[] = { program, "--detach", "--socket", socket_path, NULL };

    sigset_t none;
    sigset_t all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int error = posix_spawn_file_actions_adddup2(&actions, error_fd, STDERR_FILENO);
    for (int fd = STDIN_FILENO; fd < STDERR_FILENO && !error; fd++)
        error = posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    if (!error)
        error =
            posix_spawn(ret_pid, program, &actions, &attributes, (char **)arguments, environment);

    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return -error;
}

/* The child exits once its own child, the daemon, listens. The application may reap it first. */
static int reap(pid_t pid)
{
    uint64_t deadline = now_us() + START_TIMEOUT_US;
    int status = 0;
    while (waitpid(pid, &status, WNOHANG) == 0) {
        if (now_us() > deadline)
            kill(pid, SIGKILL);
        poll(NULL, 0, 1);
    }
    return status == 0 ? 0 : -ECHILD;
}

int spawn_daemon(const char *socket_path, char ret_complaint[ERROR_TEXT_BYTES])
{
    char program[PATH_MAX];
    find_daemon(program);

    int ends[2] = { -1, -1 };
    int r = pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0 ? negative_errno() : 0;
    CLEANUP(closep) int read_end = ends[0];
    CLEANUP(closep) int write_end = ends[1];
    pid_t pid = -1;
    if (r == 0)
        r = start(program, socket_path, write_end, &pid);
    if (r < 0) {
        snprintf(ret_complaint, ERROR_TEXT_BYTES, "%.512s: %s", program, jitc_strerror(r));
        return r;
    }

    r = reap(pid);
    ssize_t size = read(read_end, ret_complaint, ERROR_TEXT_BYTES - 1);
    if (size > 0)
        ret_complaint[size - (ret_complaint[size - 1] == '\n')] = '\0';
    else
        snprintf(ret_complaint, ERROR_TEXT_BYTES, "%.512s gave no reason", program);
    return r;
}
