#include "client/dropin/opencl/clone.h"

#include "proto/limits.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

/* The deadline is long because PoCL takes minutes to compile hashcat's kernels. */
#define DEADLINE_US (900 * US_PER_S)
#define POLL_MS 20

#define TICK_US (20 * US_PER_MS)
#define IDLE_TICK_US 500 /* the watchdog's own work is well below this */
#define STALLED_TICKS 10

#define RESULT_FD (STDERR_FILENO + 1)
#define EXIT_STALLED 2

/* glibc's entry for C++ thread_local destructors. */
extern int __cxa_thread_atexit_impl(void (*function)(void *), void *argument, void *module);
extern void *__dso_handle;

bool call_before_exit_handlers(void (*function)(void *unused))
{
    return __cxa_thread_atexit_impl(function, NULL, (void *)&__dso_handle) == 0;
}

static void fail(UNUSED void *unused)
{
    _exit(EXIT_FAILURE);
}

/* The watchdog ends the child after a run of ticks in which it used no CPU. Ticks that come while
 * it waits for a processor or a disk merge into one, so only a sleep gives such a run. A tick does
 * not count while the child has a child of its own, such as the linker. */
static void on_tick(UNUSED int number)
{
    static uint64_t last_us;
    static unsigned idle_ticks;
    int saved_errno = errno;
    siginfo_t child;
    uint64_t used_us = clock_us(CLOCK_THREAD_CPUTIME_ID);
    bool is_idle = used_us - last_us < IDLE_TICK_US &&
                   waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) < 0;
    last_us = used_us;
    idle_ticks = is_idle ? idle_ticks + 1 : 0;
    if (idle_ticks == STALLED_TICKS)
        _exit(EXIT_STALLED);
    errno = saved_errno;
}

/* Puts every signal back to its default, but for the watchdog's, and unblocks them. */
static bool reset_signals(void)
{
    for (int number = 1; number < NSIG; number++)
        sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);

    const struct sigaction watchdog = { .sa_handler = on_tick, .sa_flags = SA_RESTART };
    const struct timeval tick = { .tv_usec = TICK_US };
    sigset_t none;
    sigemptyset(&none);
    return sigaction(SIGALRM, &watchdog, NULL) == 0 &&
           setitimer(ITIMER_REAL, &(struct itimerval){ tick, tick }, NULL) == 0 &&
           pthread_sigmask(SIG_SETMASK, &none, NULL) == 0;
}

/* A copy of a descriptor would keep the application's pipe open, or its file locked. */
static bool reset_descriptors(int result)
{
    if (dup2(result, RESULT_FD) < 0)
        return false;
    closefrom(RESULT_FD + 1);
    for (int fd = 0; fd < RESULT_FD; fd++) {
        close(fd);
        if (open("/dev/null", O_RDWR) != fd)
            return false;
    }
    return true;
}

static bool leave_application(pid_t parent, int result)
{
    /* PR_SET_DUMPABLE is needed too, because RLIMIT_CORE is ignored where cores go to a program. */
    return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
           setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 }) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0 &&
           reset_descriptors(result) && reset_signals() && call_before_exit_handlers(fail);
}

static bool produce(clone_function *function, void *context)
{
    CLEANUP(buffer_free) struct buffer out = { 0 };
    return function(context, &out) && !out.failed &&
           pwrite(RESULT_FD, out.data, out.size, 0) == (ssize_t)out.size;
}

/* Unlike fork(), this runs no fork handlers. A child without an exit signal raises no SIGCHLD and
 * is hidden from wait(). Returns as fork() does, with all signals blocked in the child. */
static pid_t clone_quietly(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t pid = (pid_t)syscall(SYS_clone, CLONE_UNTRACED, NULL, NULL, NULL, NULL);
    if (pid != 0)
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    return pid;
}

static int wait_for(pid_t pid)
{
    /* On a kernel that has no such descriptors, poll() just sleeps. */
    CLEANUP(closep) int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    uint64_t deadline_us = now_us() + DEADLINE_US;
    int status = 0;
    pid_t ended;
    while ((ended = waitpid(pid, &status, WNOHANG | __WCLONE)) == 0) {
        if (now_us() > deadline_us)
            kill(pid, SIGKILL);
        poll(&(struct pollfd){ pidfd, .events = POLLIN }, 1, POLL_MS);
    }
    if (ended < 0)
        return negative_errno();
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_STALLED)
        return -EDEADLK;
    return status == 0 ? 0 : -EIO;
}

int clone_run(clone_function *function, void *context, struct buffer *out)
{
    CLEANUP(closep) int result = memfd_create("jitc-child", MFD_CLOEXEC);
    pid_t parent = getpid();
    pid_t pid = result < 0 ? -1 : clone_quietly();
    if (pid < 0)
        return negative_errno();
    if (pid == 0)
        _exit(leave_application(parent, result) && produce(function, context) ? EXIT_SUCCESS
                                                                              : EXIT_FAILURE);
    return wait_for(pid) ?: buffer_read_fd(out, result, LIMIT_RECORD_BYTES);
}
