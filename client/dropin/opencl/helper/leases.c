#include "client/dropin/opencl/helper/leases.h"

#include "client/dropin/core/service.h"
#include "client/lib/call.h"
#include "client/lib/connection.h"

#include <sys/param.h>

static struct connection connection = { .channel = { .fd = -1, .fds = { -1, -1 } } };
static struct channel *const channel = &connection.channel;

uint32_t leases_take(const struct entry *entry, uint64_t limit_us)
{
    static uint32_t last_number;
    if (channel->fd < 0) {
        jitc_client *client = service_client();
        if (!client || connection_open(&connection, client_socket_path(client)) < 0)
            return 0;
    }
    struct get_message get = { .key = entry->key,
                               .mode = GET_BACKGROUND_LEASE,
                               .target = entry->target,
                               .lease_ms = (uint32_t)MIN(limit_us / US_PER_MS, UINT32_MAX) };
    channel_queue(channel, MESSAGE_GET, ++last_number, &get);
    channel_flush(channel);
    return last_number;
}

void leases_drop(uint32_t number)
{
    if (number > 0 && channel->fd >= 0 && channel_queue(channel, MESSAGE_CANCEL, number, NULL) == 0)
        channel_flush(channel);
}

struct pollfd leases_event(void)
{
    return (struct pollfd){ channel->fd, channel_unsent(channel) > 0 ? POLLIN | POLLOUT : POLLIN,
                            0 };
}

void leases_work(void (*on_wanted)(uint32_t number))
{
    channel_flush(channel);
    int r = channel_fill(channel);
    struct frame frame;
    while (r >= 0 && (r = channel_next(channel, &frame)) > 0)
        if (frame.type == MESSAGE_CONTENDED)
            on_wanted(frame.id);
    if (r < 0 && r != -EAGAIN)
        connection_close(&connection);
}
