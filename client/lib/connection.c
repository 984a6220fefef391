#include "client/lib/connection.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

int connection_open(struct connection *connection, const char *path)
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
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return error_plain(negative_errno());

    if (connect(fd, (const struct sockaddr *)&address, sizeof(address)) < 0) {
        int r = negative_errno();
        return error_set(r, "no daemon answers at %s: %s", path, jitc_strerror(r));
    }

    /* The daemon chooses the code that this process runs, so it must be this user's or root's. A
     * socket that systemd opened is root's. */
    uint32_t uid = UID_ALL;
    if (socket_peer_uid(fd, &uid) < 0 || (uid != geteuid() && uid != 0))
        return error_set(-EPERM, "the socket %s belongs to user %u, who is neither you nor root",
                         path, uid);

    *connection = (struct connection){
        .address = address, .pid = getpid(), .device = status.st_dev, .inode = status.st_ino
    };
    channel_init(&connection->channel, MOVE_FD(fd));
    connection->channel.takes_fds = true;
    return 0;
}

bool connection_has_descriptor(const struct connection *connection)
{
    struct stat status;
    return connection->channel.fd >= 0 && fstat(connection->channel.fd, &status) == 0 &&
           status.st_dev == connection->device && status.st_ino == connection->inode;
}

bool connection_is_usable(const struct connection *connection)
{
    return connection_has_descriptor(connection) && connection->pid == getpid();
}

void connection_close(struct connection *connection)
{
    /* Without shutdown(), a forked child's copy would keep the connection open for the daemon. */
    if (connection_is_usable(connection))
        shutdown(connection->channel.fd, SHUT_RDWR);
    else if (!connection_has_descriptor(connection))
        connection->channel.fd = -1;
    channel_close(&connection->channel);
}
