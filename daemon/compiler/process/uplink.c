#include "daemon/compiler/process/uplink.h"

#include "proto/wire/channel.h"

#include <stdio.h>

static struct channel channel;

static void check(int r)
{
    if (r == -ECONNRESET || r == -EPIPE)
        _exit(EXIT_SUCCESS);
    if (r < 0) {
        fprintf(stderr, "jitc-worker: cannot talk to the daemon: %s\n", strerror(-r));
        _exit(EXIT_FAILURE);
    }
}

void uplink_init(int fd)
{
    channel_init(&channel, fd);
}

void uplink_send(enum message_type type, const void *body)
{
    check(channel_queue(&channel, type, 0, body));
}

void uplink_flush(void)
{
    check(channel_drain(&channel, NO_DEADLINE));
}

bool uplink_stays_quiet(uint64_t us)
{
    uplink_flush();
    return channel_wait(&channel, now_us() + us) == -ETIMEDOUT;
}

union message uplink_receive(enum message_type type, struct arena *arena)
{
    struct frame frame;
    union message message;
    check(channel_receive(&channel, NO_DEADLINE, &frame));
    check(frame.type == type ? 0 : -EBADMSG);
    check(frame_keep(&frame, arena));
    check(frame_decode(&frame, arena, &message));
    channel_trim(&channel);
    return message;
}
