#include "client/ctl/init.h"

#include "client/ctl/child.h"
#include "client/ctl/ctl.h"
#include "client/ctl/helpers.h"
#include "client/ctl/keep/blobs.h"

#include <glob.h>
#include <signal.h>
#include <sys/wait.h>

static bool is_daemon(const char *name_file)
{
    CLEANUP(buffer_free) struct buffer name = { 0 };
    buffer_read_file(&name, name_file, KIB);
    return string_equal(buffer_string(&name), "jitcd\n");
}

/* A daemon that is stopping gives its uploads only a moment. One that started on demand has its
 * socket among its arguments. */
static void wait_for_uploads(pid_t daemon)
{
    static const char option[] = "--socket";
    CLEANUP(buffer_free) struct buffer arguments = { 0 };
    buffer_read_file(&arguments, ctl_format("/proc/%d/cmdline", daemon), MIB);
    const char *found = memmem(buffer_string(&arguments), arguments.size, option, sizeof(option));
    const char *socket = found ? found + sizeof(option) : NULL;

    jitc_client *client;
    if (jitc_open(&JITC_OPTIONS(.socket = socket, .no_autostart = true), &client) < 0)
        return;
    blobs_wait_for_uploads(client, 0);
    jitc_close(client);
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
        if (!is_daemon(found.gl_pathv[i]) || waitpid(pid, NULL, WNOHANG) != 0)
            continue;
        wait_for_uploads(pid);
        if (kill(pid, SIGTERM) == 0)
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
