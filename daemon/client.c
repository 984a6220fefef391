#include "daemon/client.h"

#include "daemon/config.h"
#include "proto/base/log.h"
#include "proto/limits.h"
#include "proto/wire/socket.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <utlist.h>

/* Past these limits a client's next requests wait in its socket, so one that does not read its
 * answers holds little memory. */
#define UNSENT_BYTES (1 * MIB)
#define LOOKUPS 128

/* Linux doubles this size. With a smaller socket buffer, a client that sends a batch and the daemon
 * wait for each other instead of running side by side. */
#define SOCKET_BYTES (208 * KIB)

#define KEPT_BUFFER_BYTES (8 * MIB)

/* When a user is over the memory limit, a connection is dropped if it holds this much, or has read
 * nothing for this long. One that only brings a small source with its GET must stay, since that may
 * be a hit; its trimmed buffer counts for at most twice its contents. */
#define HOARDED_BYTES (2 * BLOCKING_EAGER_BYTES + 16 * KIB)
#define NOT_READING_US (2 * US_PER_S)

static struct client *clients;
static size_t count;

size_t client_count(void)
{
    return count;
}

struct client *client_ref(struct client *client)
{
    client->references++;
    return client;
}

void client_unref(struct client *client)
{
    if (--client->references == 0)
        free(client);
}

/* A buffer doubles as it grows, so at least half of it has been written to. */
static size_t resident_bytes(const struct buffer *buffer)
{
    return MAX(buffer->size, buffer->capacity / 2);
}

/* Lent bytes are not counted here: their outcome counts them, once. */
static void account(struct client *client)
{
    const struct channel *channel = &client->peer.channel;
    user_hold(client->user, &client->held_bytes,
              resident_bytes(&channel->in) + resident_bytes(&channel->out));
}

static bool is_hoarding(const struct client *client)
{
    return client->held_bytes > HOARDED_BYTES && user_holds_too_much(client->user);
}

void client_send_lending(struct client *client, enum message_type type, uint32_t id,
                         const void *body, struct loan *loan)
{
    struct peer *peer = &client->peer;
    if (channel_unsent(&peer->channel) > UNSENT_BYTES && is_hoarding(client))
        peer->failure = -EDQUOT;
    if (loan)
        peer_send_lending(peer, type, id, body, loan);
    else
        peer_send(peer, type, id, body);
    peer_wake(peer);
    if (!peer->closing)
        account(client);
}

void client_send(struct client *client, enum message_type type, uint32_t id, const void *body)
{
    client_send_lending(client, type, id, body, NULL);
}

void client_fail(struct client *client, uint32_t id, int code, const char *text)
{
    client_send(client, MESSAGE_ERROR, id, &(struct error_message){ code, text });
}

bool client_admit_request(struct client *client, uint32_t id)
{
    if (client->user->requests < config.max_requests)
        return true;
    char text[128];
    snprintf(text, sizeof(text),
             "this user is at the max-requests limit of %" PRIu64 " queued requests",
             config.max_requests);
    client_fail(client, id, JITC_ERROR_LIMIT, text);
    return false;
}

void client_count_lookup(struct client *client, int change)
{
    if (client->lookups >= LOOKUPS)
        peer_wake(&client->peer);
    client->lookups += change;
}

static int admit(struct peer *peer)
{
    struct client *client = CONTAINER_OF(peer, struct client, peer);
    if (peer->channel.in.capacity + peer->channel.out.capacity > KEPT_BUFFER_BYTES ||
        user_holds_too_much(client->user))
        channel_trim(&peer->channel);
    account(client);
    if (is_hoarding(client))
        return -EDQUOT;
    return channel_unsent(&peer->channel) <= UNSENT_BYTES && client->lookups < LOOKUPS;
}

static int on_frame(struct peer *peer, struct frame *frame)
{
    struct client *client = CONTAINER_OF(peer, struct client, peer);
    client->stalled = false;
    return client->handlers->on_frame(client, frame);
}

/* What the client sent is still read, and then the end, as if it had closed the socket. */
static void hang_up(struct client *client)
{
    shutdown(client->peer.channel.fd, SHUT_RDWR);
}

static void on_process_ended(uv_poll_t *poll, UNUSED int status, UNUSED int events)
{
    uv_poll_stop(poll);
    hang_up(CONTAINER_OF(poll, struct client, process_poll));
}

void client_watch_process(struct client *client)
{
    if (client->process_fd >= 0 || client->peer.closing)
        return;
    CLEANUP(closep) int fd = socket_peer_process(client->peer.channel.fd);
    if (fd == -ESRCH)
        hang_up(client);
    if (fd < 0 || uv_poll_init(uv_default_loop(), &client->process_poll, fd) < 0)
        return;
    client_ref(client)->process_fd = MOVE_FD(fd);
    uv_poll_start(&client->process_poll, UV_READABLE, on_process_ended);
}

static void on_process_poll_closed(uv_handle_t *handle)
{
    struct client *client = CONTAINER_OF(handle, struct client, process_poll);
    closep(&client->process_fd);
    client_unref(client);
}

static void client_close(struct client *client)
{
    peer_close(&client->peer);
    if (client->process_fd >= 0)
        uv_close((uv_handle_t *)&client->process_poll, on_process_poll_closed);
    user_hold(client->user, &client->held_bytes, 0);
    client->user->connections--;
    DL_DELETE(clients, client);
    count--;
    client->handlers->on_closing(client);
}

static void dismiss(struct client *client, int code, const char *text)
{
    log_debug("user %u: %s", client->user->uid, text);
    channel_queue(&client->peer.channel, MESSAGE_ERROR, 0, &(struct error_message){ code, text });
    client_close(client);
}

static void on_lost(struct peer *peer, int code)
{
    struct client *client = CONTAINER_OF(peer, struct client, peer);
    struct frame frame;
    char text[128];
    if (code == -EPROTONOSUPPORT && channel_next(&peer->channel, &frame) == code) {
        snprintf(text, sizeof(text),
                 "the client speaks protocol version %u and the daemon version %u", frame.version,
                 PROTOCOL_VERSION);
        dismiss(client, JITC_ERROR_VERSION, text);
    } else if (code == -EDQUOT) {
        dismiss(client, JITC_ERROR_LIMIT, USER_MEMORY_TEXT);
    } else if (code == -EMSGSIZE) {
        dismiss(client, JITC_ERROR_LIMIT, "a message is over the frame size limit of 384 MiB");
    } else if (code == -EBADMSG) {
        dismiss(client, JITC_ERROR_PROTOCOL, "the daemon got a malformed message");
    } else {
        client_close(client);
    }
}

static void on_closed(struct peer *peer)
{
    client_unref(CONTAINER_OF(peer, struct client, peer));
}

void client_open(struct client *client, int fd, const struct client_handlers *handlers)
{
    static const struct peer_handlers peer_handlers = { on_frame, on_lost, on_closed, admit };

    uint32_t uid;
    if (socket_peer_uid(fd, &uid) < 0 || uid == UID_ALL ||
        peer_open(&client->peer, fd, &peer_handlers) < 0) {
        close(fd);
        free(client);
        return;
    }
    setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){ SOCKET_BYTES }, sizeof(int));
    client->handlers = handlers;
    client->references = 1;
    client->process_fd = -1;
    client->user = user_get(uid);
    DL_APPEND(clients, client);
    count++;

    if (++client->user->connections > config.max_connections) {
        char text[128];
        snprintf(text, sizeof(text), "this user is at the max-connections limit of %" PRIu64,
                 config.max_connections);
        dismiss(client, JITC_ERROR_LIMIT, text);
    }
}

/* A drop-in may have sent its blob and ended without waiting for the reply. */
static void read_and_close(struct client *client)
{
    peer_read_rest(&client->peer);
    if (!client->peer.closing)
        client_close(client);
}

void client_close_all(void)
{
    while (clients)
        read_and_close(clients);
}

void client_close_departed(const struct user *user)
{
    struct client *client, *next;
    DL_FOREACH_SAFE (clients, client, next)
        if (client->user == user &&
            poll(&(struct pollfd){ client->peer.channel.fd, POLLRDHUP, 0 }, 1, 0) > 0)
            read_and_close(client);
}

static void tend(struct client *client)
{
    struct peer *peer = &client->peer;
    channel_trim(&peer->channel);
    account(client);

    if (channel_unsent(&peer->channel) > 0) {
        if (user_holds_too_much(client->user) && now_us() - peer->sent_us > NOT_READING_US)
            dismiss(client, JITC_ERROR_LIMIT, USER_MEMORY_TEXT);
    } else if (client->lookups >= LOOKUPS) {
        /* The client's ping lies unread in its socket, and without a reply it would give up. */
        client_send(client, MESSAGE_PING, 0, NULL);
    }
}

void client_tend_all(void)
{
    struct client *client, *next;
    DL_FOREACH_SAFE (clients, client, next)
        tend(client);
}
