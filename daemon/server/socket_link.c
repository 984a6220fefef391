#include "daemon/server/socket_link.h"

#include "cache/store/directory.h"
#include "daemon/config.h"
#include "daemon/server/listener.h"
#include "proto/base/log.h"

#include <limits.h>

#define NAME "socket.link"

void signpost_leave(const char *store_folder, const char *socket_path)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    const char *signpost = arena_printf(&arena, "%s/" NAME, store_folder);
    if (!signpost || (unlink(signpost) < 0 && errno != ENOENT) ||
        symlink(socket_path, signpost) < 0)
        log_debug("cannot leave a link to the socket in %s: %s", store_folder, strerror(errno));
}

bool signpost_follow(void)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    bool is_stand_in;
    const char *folder = directory_choose(config.cache_dir ?: "", &arena, &is_stand_in);
    const char *signpost = folder ? arena_printf(&arena, "%s/" NAME, folder) : NULL;

    char target[PATH_MAX];
    return signpost && realpath(signpost, target) && listener_forward_to(target);
}
