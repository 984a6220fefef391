#include "daemon/remote/process.h"

#include "cache/remote/wire.h"
#include "proto/wire/socket.h"

#include <signal.h>

struct process {
    struct peer peer;
    struct peer_handlers handlers;
    uv_process_t child; /* if we started it */
    unsigned open_handles;
};

static void drop_handle(struct process *process)
{
    if (--process->open_handles == 0)
        free(process);
}

static void on_peer_closed(struct peer *peer)
{
    drop_handle(CONTAINER_OF(peer, struct process, peer));
}

static void on_child_closed(uv_handle_t *handle)
{
    drop_handle(CONTAINER_OF(handle, struct process, child));
}

static void on_child_exit(uv_process_t *child, UNUSED int64_t status, UNUSED int signal)
{
    uv_close((uv_handle_t *)child, on_child_closed);
}

static void kill_child(struct process *process)
{
    if (uv_is_active((uv_handle_t *)&process->child))
        uv_process_kill(&process->child, SIGKILL);
}

/* What answers there supplies code to every user, so it must be root's or our own. */
static int connect_to(const char *path)
{
    struct sockaddr_un address;
    uint32_t owner;
    CLEANUP(closep) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || socket_address(path, &address) < 0 ||
        connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
        socket_peer_uid(fd, &owner) < 0)
        return -ECONNREFUSED;
    return owner == 0 || owner == geteuid() ? MOVE_FD(fd) : -EPERM;
}

/* The environment is passed on, for the proxy settings and systemd's credentials. */
static int spawn(struct process *process, const char *program)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return negative_errno();
    CLEANUP(closep) int ours = pair[0];
    CLEANUP(closep) int theirs = pair[1];

    uv_stdio_container_t stdio[] = {
        [STDERR_FILENO] = { UV_INHERIT_FD, { .fd = STDERR_FILENO } },
        [REMOTE_FD] = { UV_INHERIT_FD, { .fd = theirs } },
    };
    uv_process_options_t options = {
        .exit_cb = on_child_exit,
        .file = program,
        .args = (char *[]){ (char *)program, NULL },
        .stdio_count = COUNT_OF(stdio),
        .stdio = stdio,
    };
    process->open_handles++;
    int r = uv_spawn(uv_default_loop(), &process->child, &options);
    if (r < 0)
        uv_close((uv_handle_t *)&process->child, on_child_closed);
    return r < 0 ? r : MOVE_FD(ours);
}

int process_start(const struct remote_options *options, struct peer_handlers handlers,
                  struct peer **ret_peer)
{
    struct process *process = NEW(struct process);
    process->open_handles = 1;
    process->handlers = handlers;
    process->handlers.on_closed = on_peer_closed;
    CLEANUP(closep) int fd = string_is_empty(options->socket) ? -1 : connect_to(options->socket);
    if (fd < 0)
        fd = spawn(process, options->program);
    int r = fd < 0 ? fd : peer_open(&process->peer, fd, &process->handlers);
    if (r < 0) {
        kill_child(process);
        drop_handle(process);
        return r;
    }

    fd = -1;
    peer_send_as(&process->peer, REMOTE_CONFIGURE, 0, &remote_settings_schema, &options->settings);
    *ret_peer = &process->peer;
    return 0;
}

void process_stop(struct peer *peer)
{
    if (!peer)
        return;
    kill_child(CONTAINER_OF(peer, struct process, peer));
    peer_close(peer);
}
