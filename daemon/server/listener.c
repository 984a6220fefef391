#include "daemon/server/listener.h"

#include "daemon/config.h"
#include "daemon/loop.h"
#include "daemon/server/session.h"
#include "daemon/systemd.h"
#include "proto/base/log.h"
#include "proto/wire/socket.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>

#define ACCEPTS_AT_ONCE 64
#define ACCEPT_PAUSE_US (100 * US_PER_MS)
#define LOCK_WAIT_US (2 * US_PER_S)
#define LOCK_RETRY_MS 5

struct listener {
    int fd;
    char path[PATH_MAX];
    ino_t inode; /* 0 if the socket is systemd's */
    uv_poll_t poll;
};

static struct listener first = { .fd = -1 }, second = { .fd = -1 };
static int lock_fd = -1;
static uv_fs_event_t watcher;
static void (*report_lost)(void);
static uv_timer_t pause_timer;

const char *listener_path(void)
{
    return first.path;
}

bool listener_is_systemds(void)
{
    return first.inode == 0;
}

static void on_connection(uv_poll_t *poll, int status, int events);

static void resume(UNUSED uv_timer_t *timer)
{
    uv_poll_start(&first.poll, UV_READABLE, on_connection);
    if (second.poll.loop)
        uv_poll_start(&second.poll, UV_READABLE, on_connection);
}

static void on_connection(uv_poll_t *poll, UNUSED int status, UNUSED int events)
{
    for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
        int fd = accept4(CONTAINER_OF(poll, struct listener, poll)->fd, NULL, NULL,
                         SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd >= 0) {
            session_open(fd);
        } else if (errno == EAGAIN) {
            return;
        } else if (errno != ECONNABORTED && errno != EINTR) {
            log_warning("cannot accept a connection: %s", strerror(errno));
            uv_poll_stop(poll);
            loop_start_timer(&pause_timer, resume, ACCEPT_PAUSE_US, 0);
            return;
        }
    }
}

/* A daemon that is killed as it starts a worker leaves its socket, and its lock, open in that child
 * for a moment. So the process that listened must also be alive. */
static bool someone_listens(const struct sockaddr_un *address)
{
    CLEANUP(closep) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || connect(fd, (const struct sockaddr *)address, sizeof(*address)) < 0)
        return errno == EAGAIN;

    struct ucred listener = { 0 };
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &listener, &(socklen_t){ sizeof(listener) });
    return listener.pid == 0 || kill(listener.pid, 0) == 0 || errno != ESRCH;
}

/* Without a lock, two daemons could each take the other's new socket for a stale one. This waits a
 * little, because the daemon that holds the lock may be about to exit. */
static int take_lock(const struct sockaddr_un *address)
{
    char lock_path[PATH_MAX + 8];
    snprintf(lock_path, sizeof(lock_path), "%s.lock", first.path);
    lock_fd = open(lock_path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (lock_fd < 0)
        return negative_errno();

    uint64_t deadline = now_us() + LOCK_WAIT_US;
    while (flock(lock_fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
        if (now_us() > deadline || someone_listens(address))
            return -EADDRINUSE;
        poll(NULL, 0, LOCK_RETRY_MS);
    }
    return someone_listens(address) ? -EADDRINUSE : 0;
}

/* Clients trust only their own user's daemon and root's. */
static bool is_for_everyone(void)
{
    return geteuid() == 0 && !config.detach;
}

static int make_folder(void)
{
    if (!config.socket)
        return socket_check_user_folder(first.path, true);

    char folder[PATH_MAX];
    path_folder(first.path, folder);
    if (mkdir(folder, 0700) == 0 && is_for_everyone())
        chmod(folder, 0755);
    return 0;
}

/* Takes the lock, and removes a stale socket or a link to one. */
static int claim_path(struct sockaddr_un *ret_address)
{
    if (config.socket)
        snprintf(first.path, sizeof(first.path), "%s", config.socket);
    else
        socket_user_path(first.path);
    int r = socket_address(first.path, ret_address) ?: make_folder() ?: take_lock(ret_address);
    if (r < 0)
        return r;

    struct stat status;
    if (stat(first.path, &status) == 0 && !S_ISSOCK(status.st_mode))
        return -EEXIST;
    unlink(first.path);
    return 0;
}

/* An address holds a short path, so this reaches @any_path through a descriptor of its folder,
 * which it returns. */
static int shorten(const char *any_path, struct sockaddr_un *ret_address)
{
    char folder[PATH_MAX];
    path_folder(any_path, folder);
    int fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    *ret_address = (struct sockaddr_un){ .sun_family = AF_UNIX };
    snprintf(ret_address->sun_path, sizeof(ret_address->sun_path), "/proc/self/fd/%d/%s", fd,
             basename(any_path));
    return fd;
}

bool listener_forward_to(const char *other)
{
    struct sockaddr_un theirs, ours;
    struct stat status;
    CLEANUP(closep) int folder = shorten(other, &theirs);
    if (folder < 0 || stat(other, &status) < 0 || status.st_uid != geteuid() ||
        !someone_listens(&theirs))
        return false;

    int r = claim_path(&ours);
    bool forwarded = r == -EADDRINUSE || (r == 0 && symlink(other, first.path) == 0);
    closep(&lock_fd);
    return forwarded;
}

static bool is_still_ours(const struct listener *listener)
{
    struct stat status;
    return lstat(listener->path, &status) == 0 && status.st_ino == listener->inode;
}

static void on_socket_changed(UNUSED uv_fs_event_t *handle, UNUSED const char *name,
                              UNUSED int events, UNUSED int status)
{
    if (is_still_ours(&first))
        return;
    log_info("stopping, since %s has been removed", first.path);
    report_lost();
}

static int bind_own(struct listener *listener, const struct sockaddr_un *address, mode_t mode)
{
    listener->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener->fd < 0)
        return negative_errno();
    mode_t mask = umask(0777 & ~mode);
    int r = bind(listener->fd, (const struct sockaddr *)address, sizeof(*address));
    umask(mask);
    struct stat status;
    if (r < 0 || listen(listener->fd, SOMAXCONN) < 0 || lstat(listener->path, &status) < 0)
        return negative_errno();
    listener->inode = status.st_ino;
    return 0;
}

static int open_own(void)
{
    struct sockaddr_un address;
    int r = claim_path(&address) ?: bind_own(&first, &address, is_for_everyone() ? 0666 : 0600);
    if (r == 0) {
        uv_fs_event_init(uv_default_loop(), &watcher);
        uv_fs_event_start(&watcher, on_socket_changed, first.path, 0);
    }
    if (r == -ENAMETOOLONG)
        log_error("the socket path is %zu bytes long; the limit is %zu: %s", strlen(first.path),
                  SOCKET_PATH_MAX, first.path);
    else if (r == -EADDRINUSE)
        log_error("another daemon is listening at %s", first.path);
    else if (r == -EEXIST)
        log_error("%s is there already, and is not a socket", first.path);
    else if (r < 0)
        log_error("cannot listen at %s: %s", first.path,
                  r == -EPERM ? "its folder is not yours alone" : strerror(-r));
    return r;
}

static int take_systemds(int fd)
{
    if (fd < 0) {
        log_error("systemd must pass exactly one listening Unix stream socket");
        return -EINVAL;
    }
    first.fd = fd;
    struct sockaddr_un address = { 0 };
    getsockname(first.fd, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) - 1 });
    snprintf(first.path, sizeof(first.path), "%s", address.sun_path);
    return 0;
}

static int start_accepting(struct listener *listener)
{
    int r = uv_poll_init(uv_default_loop(), &listener->poll, listener->fd);
    return r ?: uv_poll_start(&listener->poll, UV_READABLE, on_connection);
}

int listener_open(void (*on_lost)(void))
{
    report_lost = on_lost;
    int passed = systemd_take_socket();
    return (passed == -ENOENT ? open_own() : take_systemds(passed)) ?: start_accepting(&first);
}

int listener_add(const char *second_path)
{
    struct sockaddr_un address;
    CLEANUP(closep) int folder = shorten(second_path, &address);
    if (folder < 0)
        return negative_errno();
    snprintf(second.path, sizeof(second.path), "%s", second_path);
    unlink(second_path);
    return bind_own(&second, &address, 0600) ?: start_accepting(&second);
}

static void on_closed(uv_handle_t *handle)
{
    closep(&CONTAINER_OF(handle, struct listener, poll)->fd);
    closep(&lock_fd);
}

static void stop_accepting(struct listener *listener)
{
    if (is_still_ours(listener))
        unlink(listener->path);
    if (listener->poll.loop)
        uv_close((uv_handle_t *)&listener->poll, on_closed);
}

void listener_close(void)
{
    if (!listener_is_systemds())
        uv_close((uv_handle_t *)&watcher, NULL);
    loop_stop_timer(&pause_timer);
    stop_accepting(&second);
    stop_accepting(&first);
}
