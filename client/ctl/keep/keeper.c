#include "client/ctl/keep/keeper.h"

#include "client/ctl/ctl.h"
#include "client/ctl/keep/save.h"
#include "client/ctl/keep/scan.h"
#include "client/ctl/process/child.h"
#include "client/ctl/remote.h"
#include "client/lib/events.h"

#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define QUIET_US (2 * US_PER_S)
#define RETRY_US (60 * US_PER_S)

/* A large directory is scanned less often, so that watching it takes a hundredth of a core. */
#define SCAN_INTERVAL_US (500 * US_PER_MS)
#define SCAN_SHARE 100

#define FINAL_ATTEMPTS 3

struct watch {
    struct kept_directory *directory;
    struct digest stamp; /* at the last scan */
    uint64_t due_us;     /* when to store it if it stays so; 0 if there is nothing to store */
    int reported;        /* the failure that the user has heard of */
};

static int save(struct watch *watch)
{
    jitc_client *client;
    int r = ctl_connect(&client) ?: save_directory(client, watch->directory);
    if (r < 0 && r != -EAGAIN && r != watch->reported) {
        ctl_warn("%s is not stored: %s", watch->directory->path, jitc_last_error());
        watch->reported = r;
    }
    return r;
}

/* A directory that cannot be scanned is left for the end, when save() says why. */
static void scan(struct watch *watch)
{
    CLEANUP(closep) int fd = scan_open(watch->directory);
    CLEANUP(tree_freep) struct tree *tree = NULL;
    struct digest stamp = { 0 };
    if (fd >= 0 && scan_tree(watch->directory, fd, &tree) == 0)
        stamp = tree_stamp(tree);
    if (!digest_equal(&stamp, &watch->stamp))
        watch->due_us = tree && tree->node_count > 1 ? now_us() + QUIET_US : 0;
    watch->stamp = stamp;
}

/* Returns how long to wait for the next round. */
static uint64_t save_quiet(struct watch *watches, size_t count)
{
    uint64_t scans_us = 0;
    for (struct watch *watch = watches; watch < watches + count; watch++) {
        uint64_t started_us = clock_us(CLOCK_PROCESS_CPUTIME_ID);
        scan(watch);
        scans_us += clock_us(CLOCK_PROCESS_CPUTIME_ID) - started_us;
        if (watch->due_us == 0 || now_us() < watch->due_us)
            continue;
        int r = save(watch);
        watch->due_us = r == 0 ? 0 : now_us() + (r == -EAGAIN ? QUIET_US : RETRY_US);
    }
    return MAX(SCAN_INTERVAL_US, SCAN_SHARE * scans_us);
}

/* A program that was killed may have left half a file, which nothing tells from a whole one. */
static void report_killed(struct watch *watch)
{
    scan(watch);
    struct digest stored =
        watch->directory->tree ? tree_stamp(watch->directory->tree) : (struct digest){ 0 };
    if (watch->due_us != 0 && !digest_equal(&stored, &watch->stamp))
        event_add(EVENT_UNSTORED, KEEP_DRIVER ": the program was killed");
}

static void save_finally(struct watch *watch)
{
    int r = -EAGAIN;
    for (int i = 0; i < FINAL_ATTEMPTS && r == -EAGAIN; i++)
        r = save(watch);
    if (r < 0)
        event_add(EVENT_UNSTORED, KEEP_DRIVER ": %s", jitc_last_error());
}

_Noreturn static void keep(int socket, struct kept_directory *directories, size_t count,
                           int reported)
{
    struct watch *watches = CTL_NEW(struct watch, count);
    for (size_t i = 0; i < count; i++)
        watches[i] = (struct watch){ .directory = &directories[i], .reported = reported };

    uint64_t wait_us = SCAN_INTERVAL_US;
    while (poll(&(struct pollfd){ socket, POLLIN, 0 }, 1, (int)(wait_us / US_PER_MS)) == 0)
        wait_us = save_quiet(watches, count);

    int status;
    if (read(socket, &status, sizeof(status)) != sizeof(status))
        _exit(EXIT_DONE);
    remote_start_deadline();
    bool was_killed = !WIFEXITED(status) || (WEXITSTATUS(status) > EXIT_BY_SIGNAL &&
                                             WEXITSTATUS(status) <= EXIT_BY_SIGNAL + SIGRTMAX);
    for (size_t i = 0; i < count; i++)
        (was_killed ? report_killed : save_finally)(&watches[i]);
    send(socket, "", 1, MSG_NOSIGNAL);
    _exit(EXIT_DONE);
}

struct keeper keeper_start(struct kept_directory *directories, size_t count, int reported)
{
    /* Signals to the whole group, such as Ctrl-C, are for the program. */
    sigset_t all, given;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &given);

    int ends[2] = { -1, -1 };
    pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        close(ends[0]);
        keep(ends[1], directories, count, reported);
    }
    if (pid < 0) {
        ctl_warn("no directory will be stored: cannot start a process: %s", strerror(errno));
        closep(&ends[0]);
    }
    closep(&ends[1]);
    sigprocmask(SIG_SETMASK, &given, NULL);
    return (struct keeper){ MAX(pid, 0), ends[0] };
}

void keeper_finish(struct keeper *keeper, int status)
{
    if (keeper->pid == 0)
        return;
    send(keeper->socket, &status, sizeof(status), MSG_NOSIGNAL);
    child_unblock_signals();
    char done;
    if (TEMP_FAILURE_RETRY(read(keeper->socket, &done, 1)) != 1)
        ctl_warn("the process that stores the kept directories has died");
    waitpid(keeper->pid, NULL, 0);
    closep(&keeper->socket);
    keeper->pid = 0;
}
