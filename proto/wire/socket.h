/* Where the daemon's socket is. */
#pragma once

#include "proto/base/base.h"

#include <limits.h>
#include <sys/un.h>

#define SYSTEM_SOCKET "/run/jitc/socket"
#define SOCKET_PATH_MAX (sizeof(((struct sockaddr_un *)0)->sun_path) - 1)

/* Writes $XDG_RUNTIME_DIR/jitc/socket, or /tmp/jitc-UID/socket if the user has no such folder. */
void socket_user_path(char ret_path[PATH_MAX]);

/* Checks that the folder of the user's socket is theirs alone, making it first if @create.
 * Returns -EPERM if it is not, since anyone can make a folder of that name in /tmp. */
int socket_check_user_folder(const char *socket_path, bool create);

/* Returns -ENAMETOOLONG rather than cut @path short. */
int socket_address(const char *path, struct sockaddr_un *ret_address);

/* The user at the other end of @fd, as the kernel knows them. */
int socket_peer_uid(int fd, uint32_t *ret_uid);

/* The process that connected to @fd, or 0 if it is outside our pid namespace. */
pid_t socket_peer_pid(int fd);

/* Returns a pidfd for the process that connected to @fd, or -ESRCH if that has ended. */
int socket_peer_process(int fd);

/* Writes the folder that holds @path. */
void path_folder(const char *path, char ret_folder[PATH_MAX]);
