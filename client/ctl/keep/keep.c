#include "client/ctl/keep/keep.h"

#include "client/ctl/ctl.h"
#include "client/ctl/keep/keys.h"
#include "client/ctl/keep/restore.h"
#include "client/lib/client.h"

#include <limits.h>
#include <signal.h>

/* Makes @path absolute, with no empty or "." parts. Links and ".." stay as the user gave them. */
static const char *normalize(const char *path)
{
    CLEANUP(freep) char *current = *path == '/' ? strdup("") : getcwd(NULL, 0);
    if (!current)
        ctl_fail(EXIT_USAGE, "cannot find where %s is: %s", path, strerror(errno));
    const char *normal = "";
    char *rest = ctl_need(arena_printf(&ctl_arena, "%s/%s", current, path));
    for (const char *part; (part = strsep(&rest, "/"));)
        if (*part && !string_equal(part, "."))
            normal = ctl_format("%s/%s", normal, part);
    return normal;
}

void keep_add(struct keep *keep, const char *path)
{
    const char *normal = *path ? normalize(path) : "";
    if (!*normal)
        ctl_fail(EXIT_USAGE, "--keep-dir takes a cache directory, not '%s'", path);
    for (size_t i = 0; i < keep->directories.count; i++) {
        const char *other = keep->directories.items[i].path;
        if (string_equal(normal, other))
            return;
        if (path_below(normal, other) || path_below(other, normal))
            ctl_fail(EXIT_USAGE, "one of %s and %s is inside the other; keep only the outer one",
                     other, normal);
    }
    CTL_ADD(&keep->directories, (struct kept_directory){ .path = normal });
}

/* Returns whether the directory is new. It will hold code, so only its owner may enter it. */
static bool make_directory(const char *path)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
        mkdir(ctl_format("%.*s", (int)(slash - path), path), ACCESSPERMS);
    return mkdir(path, S_IRWXU) == 0;
}

/* Returns whether @directory can be kept. @client is NULL if there is no daemon. */
static bool prepare(jitc_client *client, struct kept_directory *directory, char *const *command)
{
    bool is_new = make_directory(directory->path);
    int error = errno;
    char real_path[PATH_MAX];
    if (!realpath(ctl_format("%s/", directory->path), real_path)) {
        ctl_warn("%s is not kept: %s", directory->path, strerror(error == EEXIST ? errno : error));
        return false;
    }
    directory->real_path = ctl_format("%s", real_path);
    directory->latest_key = keys_latest(directory->path);
    directory->own_key = keys_own(directory->path, command);
    if (client && restore_directory(client, directory, is_new) < 0)
        ctl_warn("%s is not restored: %s", directory->path, jitc_last_error());
    return true;
}

void keep_start(struct keep *keep, char *const *command)
{
    if (keep->directories.count == 0 || client_is_disabled())
        return;

    /* The caller has warned already if there is no daemon. */
    jitc_client *client;
    int reported = ctl_connect(&client);

    /* A limit on the size of files must fail the restore, not end this process. */
    sighandler_t given_action = signal(SIGXFSZ, SIG_IGN);
    struct kept_directory *directories = keep->directories.items;
    size_t count = 0;
    for (size_t i = 0; i < keep->directories.count; i++)
        if (prepare(client, &directories[i], command))
            directories[count++] = directories[i];
    signal(SIGXFSZ, given_action);

    keep->directories.count = count;
    keep->keeper = keeper_start(directories, count, reported);
}

void keep_finish(struct keep *keep, int status)
{
    keeper_finish(&keep->keeper, status);
    for (size_t i = 0; i < keep->directories.count; i++)
        tree_free(keep->directories.items[i].tree);
    array_free(&keep->directories);
}
