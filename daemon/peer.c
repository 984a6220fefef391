#include "daemon/peer.h"

#include <sys/socket.h>

static void on_poll(uv_poll_t *poll, int status, int events);

static int admit(struct peer *peer)
{
    return peer->handlers->admit ? peer->handlers->admit(peer) : 1;
}

/* Returns 1 if it ran out of frames, 0 if the rest must wait, or a failure. */
static int deliver_frames(struct peer *peer)
{
    while (!peer->closing && !peer->failure) {
        struct frame frame;
        int r = admit(peer);
        if (r <= 0)
            return r;
        r = channel_next(&peer->channel, &frame);
        if (r <= 0)
            return r == 0 ? 1 : r;
        r = peer->handlers->on_frame(peer, &frame);
        if (r < 0)
            return r;
    }
    return peer->failure;
}

static void watch(struct peer *peer, bool for_frames)
{
    int events =
        (for_frames ? UV_READABLE : 0) | (channel_unsent(&peer->channel) ? UV_WRITABLE : 0);
    if (events != peer->events)
        uv_poll_start(&peer->poll, events, on_poll);
    peer->events = events;
}

/* This sends before it delivers, because a peer with too much unsent is not read. Replies to the
 * frames that it delivers go out in a later turn. */
static void take_turn(struct deferred *turn)
{
    struct peer *peer = CONTAINER_OF(turn, struct peer, turn);
    size_t unsent = channel_unsent(&peer->channel);
    int sent = channel_flush(&peer->channel);
    if (unsent == 0 || channel_unsent(&peer->channel) < unsent)
        peer->sent_us = now_us();
    int r = deliver_frames(peer);
    if (peer->closing)
        return;

    /* A peer that has gone may have said why, so a broken pipe is read to its end. */
    if (sent < 0 && sent != -EAGAIN && r == 0)
        r = sent;
    if (r < 0)
        peer->handlers->on_lost(peer, r);
    else if (!peer->turn.pending)
        watch(peer, r > 0);
}

static void on_poll(uv_poll_t *poll, int status, int events)
{
    struct peer *peer = CONTAINER_OF(poll, struct peer, poll);
    if (status < 0)
        peer->events = 0; /* libuv has stopped the handle */
    if (status < 0 || events & UV_READABLE) {
        int r = channel_fill(&peer->channel);
        if (r < 0 && r != -EAGAIN)
            peer->failure = r;
    }
    loop_cancel(&peer->turn);
    take_turn(&peer->turn);
}

void peer_read_rest(struct peer *peer)
{
    shutdown(peer->channel.fd, SHUT_RD);
    while (deliver_frames(peer) > 0 && channel_fill(&peer->channel) == 0)
        continue;
}

int peer_open(struct peer *peer, int fd, const struct peer_handlers *handlers)
{
    *peer = (struct peer){ .handlers = handlers, .turn.run = take_turn };
    int r = uv_poll_init(uv_default_loop(), &peer->poll, fd);
    if (r < 0)
        return r;
    channel_init(&peer->channel, fd);
    watch(peer, true);
    return 0;
}

static void on_handle_closed(uv_handle_t *handle)
{
    struct peer *peer = CONTAINER_OF(handle, struct peer, poll);
    channel_close(&peer->channel);
    peer->handlers->on_closed(peer);
}

void peer_close(struct peer *peer)
{
    if (peer->closing)
        return;
    peer->closing = true;
    loop_cancel(&peer->turn);
    channel_flush(&peer->channel);
    uv_close((uv_handle_t *)&peer->poll, on_handle_closed);
}

void peer_wake(struct peer *peer)
{
    if (!peer->closing)
        loop_defer(&peer->turn);
}

void peer_send_as(struct peer *peer, uint16_t type, uint32_t id, const struct schema *schema,
                  const void *body)
{
    if (peer->closing || peer->failure)
        return;
    peer->failure = channel_queue_as(&peer->channel, type, id, schema, body);
    peer_wake(peer);
}

void peer_send(struct peer *peer, enum message_type type, uint32_t id, const void *body)
{
    peer_send_as(peer, (uint16_t)type, id, message_schema(type), body);
}

void peer_send_lending(struct peer *peer, enum message_type type, uint32_t id, const void *body,
                       struct loan *loan)
{
    if (peer->closing || peer->failure) {
        loan->give_back(loan);
        return;
    }
    peer->failure = channel_queue_lending(&peer->channel, type, id, body, loan);
    peer_wake(peer);
}
