#include "proto/wire/socket.h"

#include "proto/base/system.h"

#include <libgen.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>

#ifndef SO_PEERPIDFD
#define SO_PEERPIDFD 77
#endif

void path_folder(const char *path, char ret_folder[PATH_MAX])
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof(copy), "%s", path);
    snprintf(ret_folder, PATH_MAX, "%s", dirname(copy));
}

void socket_user_path(char ret_path[PATH_MAX])
{
    /* After su, the variable often still names the first user's folder. */
    struct stat status;
    const char *runtime = secure_getenv("XDG_RUNTIME_DIR");
    if (runtime && runtime[0] == '/' && stat(runtime, &status) == 0 && status.st_uid == geteuid()) {
        snprintf(ret_path, PATH_MAX, "%s/jitc/socket", runtime);
        return;
    }

    /* A process that cannot write to /tmp can still reach a daemon that is there. */
    snprintf(ret_path, PATH_MAX, "/tmp/jitc-%u/socket", geteuid());
    if (stat(ret_path, &status) < 0 && !system_can_write("/tmp"))
        snprintf(ret_path, PATH_MAX, SCRATCH_OF_LAST_RESORT "/jitc-%u/socket", geteuid());
}

int socket_check_user_folder(const char *socket_path, bool create)
{
    char folder[PATH_MAX];
    path_folder(socket_path, folder);
    if (create && mkdir(folder, 0700) < 0 && errno != EEXIST)
        return negative_errno();

    struct stat status;
    if (lstat(folder, &status) < 0)
        return negative_errno();
    bool is_ours = S_ISDIR(status.st_mode) && status.st_uid == geteuid();
    return is_ours && !(status.st_mode & (S_IWGRP | S_IWOTH)) ? 0 : -EPERM;
}

int socket_address(const char *path, struct sockaddr_un *ret_address)
{
    size_t length = strlen(path);
    if (length > SOCKET_PATH_MAX)
        return -ENAMETOOLONG;
    *ret_address = (struct sockaddr_un){ .sun_family = AF_UNIX };
    memcpy(ret_address->sun_path, path, length + 1);
    return 0;
}

static int peer_credentials(int fd, struct ucred *ret_peer)
{
    socklen_t size = sizeof(*ret_peer);
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, ret_peer, &size) < 0 ? negative_errno() : 0;
}

int socket_peer_uid(int fd, uint32_t *ret_uid)
{
    struct ucred peer;
    int r = peer_credentials(fd, &peer);
    if (r < 0)
        return r;
    *ret_uid = peer.uid;
    return 0;
}

pid_t socket_peer_pid(int fd)
{
    struct ucred peer;
    return peer_credentials(fd, &peer) < 0 ? 0 : peer.pid;
}

int socket_peer_process(int fd)
{
    int process;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERPIDFD, &process, &(socklen_t){ sizeof(process) }) == 0)
        return process;

    /* Before Linux 6.5 there is only the pid. That of a process outside our pid namespace is 0,
     * which gives -EINVAL. */
    struct ucred peer;
    int r = peer_credentials(fd, &peer);
    if (r < 0)
        return r;
    process = (int)syscall(__NR_pidfd_open, peer.pid, 0);
    return process < 0 ? negative_errno() : process;
}
