#include "client/ctl/process/child.h"

#include "client/ctl/ctl.h"
#include "client/ctl/process/witness.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define WAKER_INTERVAL_MS 100

void child_become(char **command)
{
    execvp(command[0], command);
    int error = errno;
    ctl_warn("cannot run '%s': %s", command[0], strerror(error));
    _exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE);
}

static sigset_t set_of(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

static void take_default_action(int number)
{
    sigset_t only = set_of(number);
    signal(number, SIG_DFL);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    sigprocmask(SIG_BLOCK, &only, NULL);
}

static bool is_stopped(pid_t process)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%d/stat", process);
    CLEANUP(buffer_free) struct buffer text = { 0 };
    buffer_read_file(&text, path, 4 * KIB);
    const char *after_name = strrchr(buffer_string(&text), ')') ?: "";
    return string_after(after_name, ") T") || string_after(after_name, ") t");
}

/* Starts a process that continues this one when @child is no longer stopped. Someone may continue
 * or kill @child alone, and this process cannot notice that while it is stopped itself. */
static pid_t start_waker(pid_t child)
{
    pid_t sleeper = getpid();
    pid_t waker = fork();
    if (waker != 0)
        return waker;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (; getppid() == sleeper; poll(NULL, 0, WAKER_INTERVAL_MS))
        if (!is_stopped(child))
            kill(sleeper, SIGCONT);
    _exit(0);
}

static bool has_changed_state(pid_t child)
{
    siginfo_t info = { 0 };
    waitid(P_PID, (id_t)child, &info, WEXITED | WSTOPPED | WCONTINUED | WNOHANG | WNOWAIT);
    return info.si_pid == child;
}

/* Stops as @child has, which is how a shell learns of it, until one of us is continued. */
static void stop_like(pid_t child, int number)
{
    pid_t waker = start_waker(child);
    if (waker < 0)
        return;

    /* Stopping would discard a SIGCONT that has come already. */
    sigset_t pending;
    sigpending(&pending);
    if (!sigismember(&pending, SIGCONT))
        take_default_action(number);
    kill(waker, SIGKILL);
    waitpid(waker, NULL, 0);

    /* A child that was continued along with us may have stopped again, and must stay so. */
    siginfo_t info;
    sigset_t only = set_of(SIGCONT);
    if (sigtimedwait(&only, &info, &(struct timespec){ 0 }) == SIGCONT && info.si_pid != waker &&
        !has_changed_state(child))
        kill(child, SIGCONT);
}

/* Whether @child has got this signal already, because it was sent to the whole group. Those that
 * stop and continue cancel each other, so no witness can keep them; twice, they do no harm. */
static bool has_reached(pid_t child, const siginfo_t *info, struct witness *witness)
{
    int number = info->si_signo;
    bool stops = number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
    bool is_for_all =
        stops ? info->si_code == SI_KERNEL : number != SIGCONT && witness_has_seen(witness, info);
    return is_for_all && getpgid(child) == getpgrp();
}

/* Waits for @child to end, and returns its wait status. */
static int relay_signals(pid_t child, const sigset_t *signals)
{
    CLEANUP(witness_stop) struct witness witness = witness_start();
    for (;;) {
        siginfo_t info;
        int status = 0;
        int number = sigwaitinfo(signals, &info);
        if (number > 0 && number != SIGCHLD && !has_reached(child, &info, &witness))
            kill(child, number);

        /* As a container's first process, this one also inherits orphans, and has to reap them. */
        pid_t changed = 0;
        while (number == SIGCHLD && (changed = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0 &&
               changed != child)
            continue;
        if (changed != child)
            continue;
        if (!WIFSTOPPED(status))
            return status;
        if (getpid() != 1) /* which cannot stop */
            stop_like(child, WSTOPSIG(status));
    }
}

bool child_fork(int *ret_status)
{
    sigset_t signals;
    sigset_t given_mask;
    sigfillset(&signals);
    sigprocmask(SIG_BLOCK, &signals, &given_mask);
    sighandler_t given_action = signal(SIGCHLD, SIG_DFL);

    pid_t child = fork();
    if (child > 0) {
        *ret_status = relay_signals(child, &signals);
        return true;
    }
    if (child < 0)
        ctl_warn("running without a summary: cannot start a process: %s", strerror(errno));
    else
        prctl(PR_SET_PDEATHSIG, SIGKILL); /* SIGKILL cannot be relayed */
    signal(SIGCHLD, given_action);
    sigprocmask(SIG_SETMASK, &given_mask, NULL);
    return false;
}

int child_supervise(char **command)
{
    int status;
    if (!child_fork(&status))
        child_become(command);
    return status;
}

void child_unblock_signals(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static void forbid_core_dump(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
}

static int imitate(int status)
{
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    take_default_action(WTERMSIG(status));
    return EXIT_BY_SIGNAL + WTERMSIG(status);
}

int child_end_like(int status)
{
    forbid_core_dump();
    return imitate(status);
}

static volatile sig_atomic_t ended_status;

static void end_now(UNUSED int number)
{
    _exit(imitate(ended_status));
}

void child_end_when_told(int status)
{
    static const int endings[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
    sigset_t blocked;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGTSTP);
    forbid_core_dump();
    ended_status = status;
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        struct sigaction given;
        if (sigaction(endings[i], NULL, &given) == 0 && given.sa_handler != SIG_IGN)
            signal(endings[i], end_now);
        sigdelset(&blocked, endings[i]);
    }
    sigprocmask(SIG_SETMASK, &blocked, NULL);
}
