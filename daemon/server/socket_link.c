#include "daemon/server/socket_link.h"

#include "cache/store/directory.h"
#include "daemon/config.h"
#include "daemon/server/listener.h"
#include "proto/base/log.h"

#include <limits.h>

#define NAME "socket.link"

void socket_link_leave(const char *store_folder, const char *socket_path)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    const char *link_path = arena_printf(&arena, "%s/" NAME, store_folder);
    if (!link_path || (unlink(link_path) < 0 && errno != ENOENT) ||
        symlink(socket_path, link_path) < 0)
        log_debug("cannot leave a link to the socket in %s: %s", store_folder, strerror(errno));
}

bool socket_link_follow(void)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    bool is_stand_in;
    const char *folder = directory_choose(config.cache_dir ?: "", &arena, &is_stand_in);
    const char *link_path = folder ? arena_printf(&arena, "%s/" NAME, folder) : NULL;

    char target[PATH_MAX];
    return link_path && realpath(link_path, target) && listener_forward_to(target);
}
