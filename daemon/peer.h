/* A channel on the event loop: the daemon's end of a client, a worker or the remote process. */
#pragma once

#include "daemon/loop.h"
#include "proto/wire/channel.h"

struct peer;

struct peer_handlers {
    /* A negative code loses the peer. */
    int (*on_frame)(struct peer *peer, struct frame *frame);
    /* The peer closed, failed or spoke nonsense. Must call peer_close(). Never runs inside
     * peer_send(). */
    void (*on_lost)(struct peer *peer, int code);
    /* After peer_close(), once the memory that holds @peer can be freed. */
    void (*on_closed)(struct peer *peer);
    /* Optional: 1 to take more frames, 0 to leave them unread until peer_wake(), or a negative
     * code to lose the peer. Asked again whenever bytes have moved. */
    int (*admit)(struct peer *peer);
};

struct peer {
    struct channel channel;
    const struct peer_handlers *handlers;
    uv_poll_t poll;
    int events;
    struct deferred turn;
    uint64_t sent_us; /* when the socket last took bytes, or had none waiting */
    int failure;
    bool closing;
};

/* Takes over @fd if it succeeds. */
int peer_open(struct peer *peer, int fd, const struct peer_handlers *handlers);

/* Sends what the socket will take at once, and drops the rest. */
void peer_close(struct peer *peer);

/* Delivers the frames that are in the socket now, which takes no more. */
void peer_read_rest(struct peer *peer);

void peer_send(struct peer *peer, enum message_type type, uint32_t id, const void *body);
void peer_send_as(struct peer *peer, uint16_t type, uint32_t id, const struct schema *schema,
                  const void *body);
void peer_send_lending(struct peer *peer, enum message_type type, uint32_t id, const void *body,
                       struct loan *loan);
void peer_wake(struct peer *peer);
