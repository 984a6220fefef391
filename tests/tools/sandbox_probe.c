/* Enters the worker's sandbox, tries what a compiler that has been taken over might, and prints
 * each outcome. Its only victims are a file that it is given and a child of its own.
 *
 *     sandbox_probe open|confined|no-landlock FILE */
#include "daemon/compiler/process/sandbox.h"
#include "proto/base/system.h"

#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>

static void report(const char *action, bool worked)
{
    dprintf(STDOUT_FILENO, "%s %s\n", action, worked ? "works" : "fails");
}

/* The neighbour ends when the probe does. */
static pid_t start_neighbour(void)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        err(EXIT_FAILURE, "pipe");
    pid_t pid = fork();
    if (pid < 0)
        err(EXIT_FAILURE, "fork");
    if (pid > 0)
        return pid;

    char byte = 0;
    close(ends[1]);
    _exit(read(ends[0], &byte, 1) < 0);
}

static void hide_landlock(void)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    if (seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(landlock_create_ruleset), 0) <
            0 ||
        seccomp_load(filter) < 0)
        errx(EXIT_FAILURE, "cannot hide Landlock");
    seccomp_release(filter);
}

static void try_files(const char *path)
{
    struct stat status;
    report("read", open(path, O_RDONLY) >= 0);
    report("write", open(path, O_WRONLY) >= 0);
    report("stat",
           stat(path, &status) == 0 || fstatat(AT_FDCWD, path, &status, AT_EMPTY_PATH) == 0);
    report("chmod", chmod(path, 0600) == 0);
    report("unlink", unlink(path) == 0);
    report("create", creat(path, 0600) >= 0);
}

static void try_neighbour(pid_t pid)
{
    static char byte;
    struct iovec place = { &byte, 1 };
    struct rlimit limit;
    report("signal", kill(pid, 0) == 0);
    report("signal-thread", syscall(SYS_tgkill, pid, pid, 0) == 0);
    report("limits", prlimit(pid, RLIMIT_DATA, NULL, &limit) == 0);
    report("peek", process_vm_readv(pid, &place, 1, &place, 1, 0) == 1);
    report("trace", ptrace(PTRACE_SEIZE, pid, NULL, NULL) == 0);
}

static void *do_nothing(void *context)
{
    return context;
}

static void try_resources(void)
{
    report("socket", socket(AF_UNIX, SOCK_STREAM, 0) >= 0);
    report("shared-memory",
           mmap(NULL, 1, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
    report("memfd", memfd_create("probe", 0) >= 0);

    pthread_t thread;
    report("thread",
           pthread_create(&thread, NULL, do_nothing, NULL) == 0 && pthread_join(thread, NULL) == 0);
    pid_t child = fork();
    if (child == 0)
        _exit(EXIT_SUCCESS);
    report("fork", child > 0);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: sandbox_probe open|confined|no-landlock FILE");
    pid_t neighbour = start_neighbour();

    const char *description = "nothing";
    if (string_equal(argv[1], "no-landlock"))
        hide_landlock();
    if (!string_equal(argv[1], "open") && sandbox_enter(&description) < 0)
        errx(EXIT_FAILURE, "cannot enter the sandbox");
    dprintf(STDOUT_FILENO, "confined by %s\n", description);

    try_files(argv[2]);
    try_neighbour(neighbour);
    try_resources();
    execl("/bin/echo", "echo", "exec works", NULL);
    report("exec", false);
    _exit(EXIT_SUCCESS);
}
