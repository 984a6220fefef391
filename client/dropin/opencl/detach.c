/* A child that has no exit signal is hidden from wait(), but execve() gives it one. So a hidden
 * go-between starts the program and then ends, which leaves the program to init. Both borrow the
 * application's memory, as after vfork(), and make only raw system calls, which no sanitizer or
 * preloaded library takes over.
 *
 * The program kills the go-between, because valgrind prints a report for a process that exits. */
#include "client/dropin/opencl/detach.h"

#include "proto/base/system.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define STACK_BYTES (32 * KIB)
#define BORROWING (CLONE_VM | CLONE_VFORK | CLONE_UNTRACED)
#define UNSANITIZED __attribute__((no_sanitize("address", "thread")))

/* This is glibc's other name for clone(), which ThreadSanitizer would take for a fork. */
extern int __clone(int (*function)(void *), void *stack, int flags, void *argument, ...);

struct launch {
    char *const *arguments;
    char *const *environment;
    int own_end, program_end;
    char *stack;
};

UNSANITIZED static int become_program(void *context)
{
    const struct launch *launch = context;
    syscall(SYS_fcntl, launch->program_end, F_SETFD, 0);
    syscall(SYS_execve, launch->arguments[0], launch->arguments, launch->environment);
    return EXIT_FAILURE;
}

UNSANITIZED static int go_between(void *context)
{
    struct launch *launch = context;
    pid_t self = (pid_t)syscall(SYS_getpid);
    if (syscall(SYS_write, launch->own_end, &self, sizeof(self)) == sizeof(self) &&
        __clone(become_program, launch->stack, BORROWING | SIGCHLD, launch) > 0)
        syscall(SYS_wait4, -1, NULL, 0, NULL);
    return EXIT_FAILURE;
}

bool detach_is_noticed(void)
{
    int is_subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    return is_subreaper || getpid() == 1;
}

int detach_start(const char *path, char *const *environment)
{
    int ends[2];
    CLEANUP(freep) char *stacks = malloc(2 * STACK_BYTES);
    if (!stacks || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;

    char number[16];
    snprintf(number, sizeof(number), "%d", ends[1]);
    struct launch launch = { (char *const[]){ (char *)path, number, NULL }, environment, ends[0],
                             ends[1], stacks + STACK_BYTES };
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int status = 0;
    pid_t pid = __clone(go_between, stacks + 2 * STACK_BYTES, BORROWING, &launch);
    if (pid > 0)
        syscall(SYS_wait4, pid, &status, __WCLONE, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);

    /* An application that has closed a standard stream must not find the socket in its place. */
    int socket = WIFSIGNALED(status) ? fcntl(ends[0], F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
    close(ends[0]);
    close(ends[1]);
    return socket;
}

bool detach_begin(const char *argument)
{
    /* A copy of a descriptor would keep the application's pipe open, or its file locked. */
    if (dup2((int)strtol(argument, NULL, 10), STDIN_FILENO) < 0)
        return false;
    system_close_from(STDOUT_FILENO);
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (open("/dev/null", O_WRONLY) != fd)
            return false;

    /* A new process group keeps the terminal's signals away. A new session would too, but the
     * scheduler may give each session an equal share, whatever its priority. */
    for (int number = 1; number < NSIG; number++)
        signal(number, number == SIGHUP ? SIG_IGN : SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    return setpgid(0, 0) == 0 && sigprocmask(SIG_SETMASK, &none, NULL) == 0 && chdir("/") == 0;
}

bool detach_finish(void)
{
    pid_t go_between_pid;
    return read(STDIN_FILENO, &go_between_pid, sizeof(pid_t)) == sizeof(pid_t) &&
           go_between_pid == getppid() && kill(go_between_pid, SIGKILL) == 0;
}
