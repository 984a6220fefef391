#include "daemon/server/socket_link.h"

#include "cache/store/directory.h"
#include "daemon/config.h"
#include "daemon/server/listener.h"
#include "proto/base/log.h"

#include <limits.h>
#include <sys/stat.h>

#define FOLDER "%s/daemon"
#define SOCKET FOLDER "/socket"
/* This leads to systemd's socket, which starts the store's daemon if that is not running. */
#define SYSTEMD_LINK FOLDER "/systemd"

#define TURN_WAIT_US (5 * US_PER_S)

static int turn_fd = -1;

bool socket_link_follow(void)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    const char *obstacle;
    const char *store = directory_choose(config.cache_dir ?: "", &arena, &obstacle) ?: "";
    const char *folder = arena_printf(&arena, FOLDER, store);
    const char *link = arena_printf(&arena, SYSTEMD_LINK, store);
    const char *socket = arena_printf(&arena, SOCKET, store);
    if (arena.failed)
        return false;

    pid_t holder;
    char target[PATH_MAX];
    turn_fd = directory_lock(folder, TURN_WAIT_US, &holder);
    return (realpath(link, target) && listener_forward_to(target)) || listener_forward_to(socket);
}

void socket_link_offer(const char *store_folder)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    const char *folder = arena_printf(&arena, FOLDER, store_folder);
    const char *link = arena_printf(&arena, SYSTEMD_LINK, store_folder);
    const char *socket = arena_printf(&arena, SOCKET, store_folder);
    if (arena.failed || (mkdir(folder, 0700) < 0 && errno != EEXIST) ||
        (unlink(link) < 0 && errno != ENOENT) ||
        (listener_is_systemds() && symlink(listener_path(), link) < 0) || listener_add(socket) < 0)
        log_debug("cannot listen in %s: %s", store_folder, strerror(errno));
    closep(&turn_fd);
}
