#include "client/lib/connection.h"

#include "client/lib/spawn.h"
#include "proto/wire/socket.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>

#define BACKLOG_WAIT_US (2 * US_PER_S)
#define START_TURN_WAIT_US (5 * US_PER_S)
#define RETRY_MS 2

static bool nobody_listens(int code)
{
    return code == -ENOENT || code == -ECONNREFUSED;
}

/* Returns the socket, or a negated errno value with the reason in the thread's error text. */
static int connect_to(const char *path)
{
    struct sockaddr_un address;
    if (socket_address(path, &address) < 0)
        return error_set(-ENAMETOOLONG, "the socket path is %zu bytes long; the limit is %zu: %s",
                         strlen(path), SOCKET_PATH_MAX, path);

    CLEANUP(closep) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    /* An application that has closed its standard streams would print into the socket. */
    if (fd >= 0 && fd <= STDERR_FILENO) {
        CLEANUP(closep) int low = fd;
        fd = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    }
    if (fd < 0)
        return error_plain(negative_errno());

    uint64_t deadline = now_us() + BACKLOG_WAIT_US;
    while (connect(fd, (const struct sockaddr *)&address, sizeof(address)) < 0) {
        int r = negative_errno();
        if (r != -EAGAIN || now_us() > deadline)
            return error_set(r, "no daemon answers at %s: %s", path, jitc_strerror(r));
        poll(NULL, 0, RETRY_MS);
    }

    /* The daemon chooses the code that this process runs, so it must be this user's or root's. A
     * socket that systemd opened is root's. */
    uint32_t uid = UID_ALL;
    if (socket_peer_uid(fd, &uid) < 0 || (uid != geteuid() && uid != 0))
        return error_set(-EPERM, "the socket %s belongs to user %u, who is neither you nor root",
                         path, uid);
    return MOVE_FD(fd);
}

/* Clients take turns through a lock on the socket's folder, so that a crowd starts one daemon. That
 * only saves work: daemons exclude each other by themselves. */
static int start_and_connect(const jitc_client *client, const char *path)
{
    char folder[PATH_MAX];
    path_folder(path, folder);
    CLEANUP(closep) int turn = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    uint64_t deadline = now_us() + START_TURN_WAIT_US;
    bool our_turn;
    int fd;
    do {
        our_turn =
            flock(turn, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK || now_us() > deadline;
        fd = connect_to(path);
    } while (nobody_listens(fd) && !our_turn && poll(NULL, 0, RETRY_MS) <= 0);

    if (nobody_listens(fd)) {
        client_log(client, JITC_LOG_INFO, "starting a daemon at %s", path);
        char complaint[ERROR_TEXT_BYTES];
        int r = spawn_daemon(path, complaint);
        fd = connect_to(path);
        if (nobody_listens(fd) && r < 0)
            error_set(fd, "no daemon answers at %s, and none could be started: %s", path,
                      complaint);
    }
    /* A child that another thread has forked would keep the lock past close(). */
    flock(turn, LOCK_UN);
    return fd;
}

static int refuse_folder(int code, const char *path)
{
    return error_set(code, "the folder of %s cannot be used: %s", path,
                     code == -EPERM ? "it is not yours alone" : jitc_strerror(code));
}

static int find_and_connect(const jitc_client *client, char user_path[PATH_MAX],
                            const char **ret_path)
{
    if (client->socket) {
        *ret_path = client->socket;
        int fd = connect_to(client->socket);
        return nobody_listens(fd) && client->autostart ? start_and_connect(client, *ret_path) : fd;
    }

    socket_user_path(user_path);
    *ret_path = user_path;
    int fd = socket_check_user_folder(user_path, false) ?: connect_to(user_path);
    if (fd >= 0)
        return fd;

    int system_fd = connect_to(SYSTEM_SOCKET);
    if (system_fd >= 0) {
        *ret_path = SYSTEM_SOCKET;
        return system_fd;
    }

    int r = socket_check_user_folder(user_path, client->autostart);
    if (r < 0 && r != -ENOENT)
        return refuse_folder(r, user_path);
    if (!client->autostart)
        return error_set(fd, "no daemon answers at %s or %s", user_path, SYSTEM_SOCKET);
    return start_and_connect(client, user_path);
}

int connection_open(struct connection *connection, const jitc_client *client, char **ret_path)
{
    char user_path[PATH_MAX];
    const char *path;
    CLEANUP(closep) int fd = find_and_connect(client, user_path, &path);
    if (fd < 0) {
        client_log(client, JITC_LOG_ERROR, "%s", jitc_last_error());
        return JITC_ERROR_UNAVAILABLE;
    }

    struct stat status;
    if (fstat(fd, &status) < 0 || (ret_path && !(*ret_path = strdup(path))))
        return error_plain(negative_errno());

    channel_init(&connection->channel, MOVE_FD(fd));
    connection->channel.takes_fds = true;
    connection->pid = getpid();
    connection->device = status.st_dev;
    connection->inode = status.st_ino;
    return 0;
}

static bool descriptor_is_ours(const struct connection *connection)
{
    struct stat status;
    return connection->channel.fd >= 0 && fstat(connection->channel.fd, &status) == 0 &&
           status.st_dev == connection->device && status.st_ino == connection->inode;
}

bool connection_is_usable(const struct connection *connection)
{
    return descriptor_is_ours(connection) && connection->pid == getpid();
}

void connection_close(struct connection *connection)
{
    /* Without shutdown(), a forked child's copy would keep the connection open for the daemon. */
    if (connection_is_usable(connection))
        shutdown(connection->channel.fd, SHUT_RDWR);
    else if (!descriptor_is_ours(connection))
        connection->channel.fd = -1;
    channel_close(&connection->channel);
}
