#include "client/ctl/init.h"

#include "client/ctl/child.h"
#include "client/ctl/ctl.h"
#include "client/ctl/helpers.h"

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
 * stop writes and uploads what it holds. One that started on demand is an orphan, and so our child.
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

void init_take_over(void)
{
    if (getpid() != 1)
        return;
    helpers_start_group();
    int status;
    if (!child_fork(&status))
        return;

    child_heed_termination();
    helpers_wait();
    stop_daemons();
    exit(child_end_like(status));
}
