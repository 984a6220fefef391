#include "client/ctl/process/helpers.h"

#include "client/ctl/ctl.h"
#include "client/dropin/opencl/helper_name.h"
#include "proto/base/system.h"
#include "proto/wire/socket.h"

#include <sys/socket.h>

typedef ARRAY(const char *) helper_names;

void helpers_start_group(void)
{
    uint32_t group = (uint32_t)system_random();
    setenv(GROUP_VARIABLE, ctl_format("%s%08x/", getenv(GROUP_VARIABLE) ?: "", group), true);
}

static void list_helpers(helper_names *names)
{
    CLEANUP(buffer_free) struct buffer table = { 0 };
    buffer_read_file(&table, "/proc/net/unix", SSIZE_MAX);
    const char *start =
        ctl_format(" @" HELPER_NAME_FORMAT, geteuid(), getenv(GROUP_VARIABLE) ?: "");
    for (const char *name = buffer_string(&table); (name = strstr(name, start));) {
        name += strlen(" @");
        CTL_ADD(names, ctl_format("%.*s", (int)strcspn(name, "\n"), name));
    }
}

bool helpers_exist(void)
{
    CLEANUP(array_free) helper_names names = { 0 };
    list_helpers(&names);
    return names.count > 0;
}

/* Returns -1 if the helper has ended, or if the name is another user's, who could keep us waiting.
 */
static int connect_to(const char *name)
{
    struct sockaddr_un address = { AF_UNIX, "" };
    size_t size = strnlen(name, SOCKET_PATH_MAX);
    memcpy(address.sun_path + 1, name, size);
    uint32_t uid;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        ctl_warn("cannot wait for a helper: %s", strerror(errno));
    else if (connect(fd, (struct sockaddr *)&address,
                     (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + size)) < 0 ||
             socket_peer_uid(fd, &uid) < 0 || uid != geteuid())
        closep(&fd);
    return fd;
}

static bool has_ended(int socket, uint64_t deadline)
{
    struct channel channel;
    channel_init(&channel, socket);
    int r = socket < 0 ? 0 : channel_wait(&channel, deadline);
    channel_close(&channel);
    return r == 0;
}

bool helpers_wait(uint64_t deadline)
{
    /* Several helpers are hurried at once, but not so many that they crowd the machine. */
    CLEANUP(array_free) helper_names names = { 0 };
    list_helpers(&names);
    size_t width = (size_t)sysconf(_SC_NPROCESSORS_ONLN);
    int *sockets = CTL_NEW(int, names.count);
    bool is_in_time = true;
    for (size_t i = 0; i < names.count + width; i++) {
        if (i >= width)
            is_in_time &= has_ended(sockets[i - width], deadline);
        if (i < names.count)
            sockets[i] = is_in_time ? connect_to(names.items[i]) : -1;
    }
    return is_in_time;
}
