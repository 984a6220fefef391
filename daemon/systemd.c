#include "daemon/systemd.h"

#include "proto/base/text.h"
#include "proto/wire/socket.h"

#include <fcntl.h>
#include <sys/socket.h>

#define FIRST_PASSED_FD 3

/* Returns 0 if @variable holds no number. */
static uint64_t number_in(const char *variable)
{
    uint64_t number;
    return text_parse_count(getenv(variable) ?: "", INT64_MAX, &number) == 0 ? number : 0;
}

static int option_of(int fd, int option)
{
    int value;
    return getsockopt(fd, SOL_SOCKET, option, &value, &(socklen_t){ sizeof(value) }) == 0 ? value
                                                                                          : -1;
}

int systemd_take_socket(void)
{
    uint64_t count = number_in("LISTEN_PID") == (uint64_t)getpid() ? number_in("LISTEN_FDS") : 0;
    if (count == 0)
        return -ENOENT;

    int fd = FIRST_PASSED_FD;
    bool is_suitable = count == 1 && option_of(fd, SO_DOMAIN) == AF_UNIX &&
                       option_of(fd, SO_TYPE) == SOCK_STREAM && option_of(fd, SO_ACCEPTCONN) == 1;
    return is_suitable && fcntl(fd, F_SETFD, FD_CLOEXEC) == 0 ? fd : -EINVAL;
}

void systemd_notify(const char *state)
{
    const char *path = getenv("NOTIFY_SOCKET") ?: "";
    struct sockaddr_un address;
    if (!*path || socket_address(path, &address) < 0)
        return;
    if (*path == '@')
        address.sun_path[0] = '\0';

    CLEANUP(closep) int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd >= 0)
        sendto(fd, state, strlen(state), MSG_NOSIGNAL, (struct sockaddr *)&address,
               (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path)));
}

uint64_t systemd_watchdog_us(void)
{
    uint64_t watched = number_in("WATCHDOG_PID");
    return watched == 0 || watched == (uint64_t)getpid() ? number_in("WATCHDOG_USEC") : 0;
}
