#include "client/ctl/process/init.h"

#include "client/ctl/ctl.h"
#include "client/ctl/process/child.h"
#include "client/ctl/process/helpers.h"
#include "client/ctl/remote.h"

#include <glob.h>
#include <signal.h>
#include <sys/wait.h>

static bool is_daemon(const char *name_file)
{
    CLEANUP(buffer_free) struct buffer name = { 0 };
    buffer_read_file(&name, name_file, KIB);
    return string_equal(buffer_string(&name), "jitcd\n");
}

/* The kernel kills a container's other processes as the first one exits. A daemon that is told to
 * stop writes what it holds. One that started on demand is an orphan, and so our child.
 */
static void stop_daemons(void)
{
    glob_t found;
    if (glob("/proc/[0-9]*/comm", GLOB_NOSORT, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        pid_t pid = (pid_t)strtol(found.gl_pathv[i] + strlen("/proc/"), NULL, 10);
        if (is_daemon(found.gl_pathv[i]) && waitpid(pid, NULL, WNOHANG) == 0 &&
            kill(pid, SIGTERM) == 0)
            waitpid(pid, NULL, 0);
    }
    globfree(&found);
}

static pid_t command_process;

/* A daemon that is stopping gives its uploads only a moment. The command waits for them, since it
 * alone knows which daemon it has used. Processes that it has forked inherit this handler. */
static void finish_uploads(void)
{
    if (getpid() != command_process)
        return;
    fflush(stdout);
    remote_finish_uploads();
    ctl_finish();
}

void init_take_over(void)
{
    if (getpid() != 1)
        return;
    helpers_start_group();
    int status;
    if (!child_fork(&status)) {
        remote_timeout_us(); /* A wrong one is refused now, not at the exit. */
        command_process = getpid();
        atexit(finish_uploads);
        return;
    }

    child_end_when_told(status);
    helpers_wait(NO_DEADLINE);
    stop_daemons();
    exit(child_end_like(status));
}
