#include "daemon/jobs/worker.h"

#include "daemon/config.h"
#include "daemon/jobs/toolchain.h"
#include "proto/base/log.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <utlist.h>

#define START_TIMEOUT_US (60 * US_PER_S)
#define SWEEP_US (500 * US_PER_MS)
#define LOG_READS_AT_ONCE 16
#define LOADER_FAILED 127 /* the exit status when a library, such as LLVM, is missing */

static struct worker *workers;
static size_t count;
static uv_timer_t sweeper;

size_t worker_count(void)
{
    return count;
}

void worker_read_log(struct worker *worker)
{
    char text[4096];
    ssize_t size;
    for (int i = 0; i < LOG_READS_AT_ONCE && (size = read(worker->log_fd, text, sizeof(text))) > 0;
         i++) {
        size_t kept = MIN((size_t)size, sizeof(worker->log) - worker->log_size);
        memcpy(worker->log + worker->log_size, text, kept);
        worker->log_size += kept;
        log_debug("worker %d: %.*s", worker->process.pid, (int)size, text);
    }
}

static void handle_closed(struct worker *worker)
{
    if (--worker->open_handles > 0)
        return;
    closep(&worker->log_fd);
    free(worker);
}

static void on_process_closed(uv_handle_t *handle)
{
    handle_closed(CONTAINER_OF(handle, struct worker, process));
}

static void on_peer_closed(struct peer *peer)
{
    handle_closed(CONTAINER_OF(peer, struct worker, peer));
}

static void stop_process(struct worker *worker)
{
    if (!worker->exited)
        uv_process_kill(&worker->process, SIGKILL);
}

void worker_retire(struct worker *worker)
{
    if (worker->retired)
        return;
    worker->retired = true;
    worker->owner = NULL;
    DL_DELETE(workers, worker);
    if (--count == 0)
        loop_stop_timer(&sweeper);
    stop_process(worker);
    peer_close(&worker->peer);
}

void worker_release(struct worker *worker)
{
    worker_read_log(worker);
    worker->log_size = 0;
    worker->owner = NULL;
    worker->idle_since_us = now_us();
    DL_DELETE(workers, worker);
    DL_PREPEND(workers, worker);
}

static bool spoke_nonsense(const struct worker *worker)
{
    return worker->lost_with != -ECONNRESET && worker->lost_with != -EPIPE;
}

/* A limit on CPU time counts too, since a worker's earlier compiles have used up most of it. */
static bool was_stopped_from_outside(const struct worker *worker)
{
    int signal = worker->exit_signal;
    return !spoke_nonsense(worker) && (signal == SIGKILL || signal == SIGTERM || signal == SIGINT ||
                                       signal == SIGHUP || signal == SIGXCPU);
}

static int describe_end(struct worker *worker, struct buffer *text)
{
    int code = JITC_ERROR_CRASHED;
    if (spoke_nonsense(worker)) {
        buffer_printf(text, "the compiler returned a malformed result");
    } else if (worker->exit_signal) {
        buffer_printf(text, "the compiler %s (%s)",
                      worker->exit_signal == SIGKILL ? "was killed" : "crashed",
                      strsignal(worker->exit_signal));
    } else if (worker->exit_status == WORKER_EXIT_MEMORY) {
        code = JITC_ERROR_MEMORY;
        buffer_printf(text, "the compiler ran past the worker-memory limit of %" PRIu64 " MiB",
                      config.worker_memory_bytes / MIB);
    } else {
        buffer_printf(text, "the compiler crashed, exiting with status %d and no result",
                      worker->exit_status);
    }

    worker_read_log(worker);
    while (worker->log_size > 0 && worker->log[worker->log_size - 1] == '\n')
        worker->log_size--;
    if (worker->log_size > 0)
        buffer_printf(text, ": %.*s", (int)worker->log_size, worker->log);
    return code;
}

/* The socket may hold a result after the process has gone, and the status comes after the socket
 * has closed, so the verdict waits for both. */
static void bury_if_over(struct worker *worker)
{
    if (worker->retired || !worker->exited || !worker->lost_with)
        return;

    CLEANUP(buffer_free) struct buffer text = { 0 };
    int code = describe_end(worker, &text);
    bool from_outside = was_stopped_from_outside(worker);
    void *owner = worker->owner;
    worker_retire(worker);
    if (!worker->ready)
        toolchain_start_failed(buffer_string(&text), from_outside ? START_UNLUCKY
                                                     : worker->exit_status == LOADER_FAILED
                                                         ? START_NOT_INSTALLED
                                                         : START_BROKEN);
    if (owner)
        worker->handlers->on_lost(owner, code, buffer_string(&text), from_outside);
}

static void on_exit_status(uv_process_t *process, int64_t status, int signal)
{
    struct worker *worker = CONTAINER_OF(process, struct worker, process);
    worker->exited = true;
    worker->exit_status = (int)status;
    worker->exit_signal = signal;
    uv_close((uv_handle_t *)process, on_process_closed);
    bury_if_over(worker);
}

static void on_lost(struct peer *peer, int code)
{
    struct worker *worker = CONTAINER_OF(peer, struct worker, peer);
    worker->lost_with = code;
    peer_close(peer);
    stop_process(worker);
    bury_if_over(worker);
}

static int take_greeting(struct worker *worker, const struct frame *frame)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    union message message;
    if (frame->type != MESSAGE_TOOLCHAIN || frame_decode(frame, &arena, &message) < 0)
        return -EBADMSG;

    void *owner = worker->owner;
    worker->ready = true;
    worker->confined = message.toolchain.confined;
    worker->idle_since_us = now_us();
    bool is_current = toolchain_announce(&message.toolchain, worker->started_us);
    worker->generation = toolchain_generation();
    if (!is_current)
        worker_retire(worker);

    if (owner && is_current)
        worker->handlers->on_ready(owner);
    else if (owner)
        worker->handlers->on_lost(owner, JITC_ERROR_TOOLCHAIN, "the toolchain keeps changing",
                                  true);
    return 0;
}

static int on_frame(struct peer *peer, struct frame *frame)
{
    struct worker *worker = CONTAINER_OF(peer, struct worker, peer);
    if (!worker->ready)
        return take_greeting(worker, frame);
    return worker->owner ? worker->handlers->on_frame(worker->owner, frame) : -EBADMSG;
}

static void sweep(UNUSED uv_timer_t *timer)
{
    uint64_t now = now_us();
    struct worker *worker, *next;
    DL_FOREACH_SAFE (workers, worker, next) {
        if (!worker->ready && now - worker->started_us > START_TIMEOUT_US)
            uv_process_kill(&worker->process, SIGABRT);
        else if (worker->ready && !worker->owner &&
                 (now - worker->idle_since_us > config.worker_idle_us ||
                  worker->generation != toolchain_generation()))
            worker_retire(worker);
        else if (!worker->owner)
            channel_trim(&worker->peer.channel);
    }
}

static int start_process(struct worker *worker, int socket_fd, int log_fd)
{
    char memory[32];
    snprintf(memory, sizeof(memory), "%" PRIu64, config.worker_memory_bytes);
    const char *arguments[10] = { config.worker, "--memory", memory };
    const char **next = arguments + 3;
    if (config.device_libs) {
        *next++ = "--device-libs";
        *next++ = config.device_libs;
    }
    if (config.rocm_path) {
        *next++ = "--rocm-path";
        *next++ = config.rocm_path;
    }
    if (config.cuda_dir) {
        *next++ = "--cuda-dir";
        *next++ = config.cuda_dir;
    }

    uv_stdio_container_t streams[] = {
        [STDIN_FILENO] = { .flags = UV_IGNORE },
        [STDOUT_FILENO] = { .flags = UV_INHERIT_FD, .data.fd = log_fd },
        [STDERR_FILENO] = { .flags = UV_INHERIT_FD, .data.fd = log_fd },
        [WORKER_FD] = { .flags = UV_INHERIT_FD, .data.fd = socket_fd },
    };
    /* A worker stays in the daemon's session. The kernel gives each session an equal share of the
     * CPUs, whatever the priority of its processes. */
    uv_process_options_t options = {
        .file = config.worker,
        .args = (char **)arguments,
        .env = (char *[]){ NULL },
        .stdio = streams,
        .stdio_count = COUNT_OF(streams),
        .exit_cb = on_exit_status,
    };
    worker->open_handles++;
    int r = uv_spawn(uv_default_loop(), &worker->process, &options);
    if (r < 0)
        uv_close((uv_handle_t *)&worker->process, on_process_closed);
    return r;
}

static int connect_and_start(struct worker *worker)
{
    static const struct peer_handlers handlers = { on_frame, on_lost, on_peer_closed, NULL };

    /* An installation without a worker keeps looking for one, and should not fork to do so. */
    worker->log_fd = -1;
    if (access(config.worker, F_OK) < 0)
        return negative_errno();

    int sockets[2] = { -1, -1 };
    int log[2] = { -1, -1 };
    bool made = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) == 0 &&
                pipe2(log, O_CLOEXEC) == 0 && fcntl(log[0], F_SETFL, O_NONBLOCK) == 0;
    int r = made ? 0 : negative_errno();
    CLEANUP(closep) int ours = sockets[0];
    CLEANUP(closep) int theirs = sockets[1];
    CLEANUP(closep) int their_log = log[1];
    worker->log_fd = log[0];
    if (r == 0)
        r = peer_open(&worker->peer, ours, &handlers);
    if (r < 0)
        return r;

    ours = -1;
    worker->open_handles++;
    r = start_process(worker, theirs, their_log);
    if (r < 0)
        peer_close(&worker->peer);
    return r;
}

static void retire_least_recent(void)
{
    struct worker *last = NULL;
    struct worker *worker;
    DL_FOREACH (workers, worker)
        if (!worker->owner && worker->ready)
            last = worker;
    if (last)
        worker_retire(last);
}

static struct worker *spawn(void)
{
    if (count >= config_max_workers())
        retire_least_recent();

    struct worker *worker = NEW(struct worker);
    worker->started_us = now_us();
    worker->open_handles = 1;
    int r = connect_and_start(worker);
    if (r < 0) {
        CLEANUP(buffer_free) struct buffer text = { 0 };
        buffer_printf(&text, "%s: %s", config.worker, strerror(-r));
        toolchain_start_failed(buffer_string(&text), r != -ENOENT              ? START_UNLUCKY
                                                     : config.is_worker_chosen ? START_NOT_INSTALLED
                                                                               : START_LEFT_OUT);
        handle_closed(worker);
        return NULL;
    }

    worker->open_handles--;
    DL_APPEND(workers, worker);
    if (count++ == 0)
        loop_start_timer(&sweeper, sweep, SWEEP_US, SWEEP_US);
    return worker;
}

static struct worker *find_idle(const struct worker_role *role)
{
    struct worker *worker;
    DL_FOREACH (workers, worker)
        if (!worker->owner && !worker->lost_with && worker->role.user == role->user &&
            worker->role.is_untrusted == role->is_untrusted &&
            worker->role.is_background == role->is_background &&
            (!worker->ready || worker->generation == toolchain_generation()))
            break;
    return worker;
}

struct worker *worker_acquire(const struct worker_role *role,
                              const struct worker_handlers *handlers, void *owner)
{
    struct worker *worker = find_idle(role) ?: find_idle(&(struct worker_role){ 0 }) ?: spawn();
    if (!worker)
        return NULL;
    worker->role = *role;
    worker->handlers = handlers;
    worker->owner = owner;
    if (role->is_background)
        uv_os_setpriority(worker->process.pid, UV_PRIORITY_LOW);
    return worker;
}

void worker_start_spare(void)
{
    struct worker *worker;
    DL_FOREACH (workers, worker)
        if (!worker->ready)
            return;
    spawn();
}

void worker_retire_all(void)
{
    while (workers)
        worker_retire(workers);
}
