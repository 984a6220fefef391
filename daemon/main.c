/* jitcd: starting up and shutting down. docs/architecture.md has the map of the rest. */
#include "daemon/client.h"
#include "daemon/config.h"
#include "daemon/disk.h"
#include "daemon/jobs/job.h"
#include "daemon/jobs/toolchain.h"
#include "daemon/jobs/worker.h"
#include "daemon/lookup/hot_index.h"
#include "daemon/lookup/key_state.h"
#include "daemon/lookup/programs.h"
#include "daemon/lookup/rebuild.h"
#include "daemon/lookup/uploads.h"
#include "daemon/resources.h"
#include "daemon/server/housekeeping.h"
#include "daemon/server/listener.h"
#include "daemon/server/socket_link.h"
#include "daemon/systemd.h"
#include "proto/base/log.h"
#include "proto/base/system.h"

#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define WARM_UP_AFTER_US (500 * US_PER_MS)

static uv_timer_t warm_up_timer;
static bool stopping;

/* Forks. The parent exits once the child writes to the descriptor returned here, or dies. */
static int detach(void)
{
    /* A client's descriptor would keep its pipe open, or its file locked. */
    system_close_from(STDERR_FILENO + 1);

    int ready[2];
    pid_t child = pipe2(ready, O_CLOEXEC) < 0 ? -1 : fork();
    if (child < 0) {
        log_error("cannot detach: %s", strerror(errno));
        exit(EXIT_SERVICE);
    }
    close(ready[child ? 1 : 0]);
    if (child) {
        char byte;
        _exit(read(ready[0], &byte, 1) == 1 ? EXIT_SUCCESS : EXIT_SERVICE);
    }
    setsid();
    return ready[1];
}

static void release_parent(int ready_fd)
{
    CLEANUP(closep) int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = STDIN_FILENO; null >= 0 && fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
    if (write(ready_fd, "", 1) < 0)
        log_debug("whoever started this daemon has gone");
    close(ready_fd);
}

static void prepare_process(void)
{
    umask(0077);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* A scheduler sends these to all of a job's processes, to have its program save its state. */
    signal(SIGUSR1, SIG_IGN);
    signal(SIGUSR2, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    if (chdir("/") < 0)
        log_warning("cannot leave the working directory: %s", strerror(errno));

    /* Freed memory is kept until the daemon rests, since taking it again costs page faults. */
    mallopt(M_MMAP_THRESHOLD, 4 * MIB);
    mallopt(M_TRIM_THRESHOLD, 16 * MIB);

    resources_raise_limit(RLIMIT_NOFILE);
}

/* Clients lose their connections and ask again, of the next daemon. */
static void stop(void)
{
    if (stopping)
        return;
    stopping = true;
    systemd_notify("STOPPING=1");
    listener_close();
    housekeeping_stop();
    loop_stop_timer(&warm_up_timer);
    rebuild_stop();
    toolchain_close();
    hot_index_vouch(false);
    client_close_all();
    programs_close();
    jobs_cancel_all();
    worker_retire_all();
    uv_stop(uv_default_loop());
}

static void on_signal(UNUSED uv_signal_t *handle, int number)
{
    log_info("stopping on %s", strsignal(number));
    stop();
}

static void watch_signals(void)
{
    static const int numbers[] = { SIGTERM, SIGINT, SIGHUP };
    static uv_signal_t handles[COUNT_OF(numbers)];
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        uv_signal_init(uv_default_loop(), &handles[i]);
        uv_signal_start(&handles[i], on_signal, numbers[i]);
        uv_unref((uv_handle_t *)&handles[i]);
    }
}

static void on_toolchain_changed(void)
{
    key_state_forget(UID_ALL, true);
}

static void on_toolchain_settled(void)
{
    rebuild_start(housekeeping_note_activity);
}

static const struct toolchain_handlers toolchain_handlers = {
    .start_worker = worker_start_spare,
    .on_checked = hot_index_vouch,
    .on_changed = on_toolchain_changed,
    .on_settled = on_toolchain_settled,
};

static void on_entry_removed(uint32_t uid, const struct digest *key)
{
    hot_index_remove(user_get(uid), key, NULL);
}

/* The first worker starts after a delay, because a program that has started the daemon to load its
 * kernels needs the cores for that. */
static void warm_up(UNUSED uv_timer_t *timer)
{
    if (worker_count() == 0 && toolchain_is_known())
        worker_start_spare();
}

/* Entries are published as they are written, so the remote closes after them. */
static void finish_writes(void)
{
    while (!disk_is_idle())
        loop_run_once();
    hot_index_withdraw();
    stats_flush();
    remote_close();
    while (loop_run_once())
        continue;
    uploads_close();
    disk_close();
}

int main(int argc, char **argv)
{
    log_init(LOG_INFO);
    config_load(argc, argv);
    log_init(config.log_priority);
    int ready_fd = config.detach ? detach() : -1;
    prepare_process();
    if (config.detach && socket_link_follow()) {
        release_parent(ready_fd);
        return EXIT_SUCCESS;
    }
    loop_init();
    watch_signals();

    if (remote_open(&config.remote) < 0)
        return EXIT_USAGE;
    if (disk_open(on_entry_removed) < 0)
        return EXIT_SERVICE;
    if (listener_open(stop) < 0) {
        disk_close();
        return EXIT_SERVICE;
    }
    socket_link_offer(store_directory(the_store));
    toolchain_open(&toolchain_handlers);
    housekeeping_start(stop);
    loop_start_timer(&warm_up_timer, warm_up, WARM_UP_AFTER_US, 0);

    log_info("listening at %s, with the store in %s", listener_path(), store_directory(the_store));
    systemd_notify("READY=1");
    if (ready_fd >= 0)
        release_parent(ready_fd);

    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    finish_writes();
    return EXIT_SUCCESS;
}
