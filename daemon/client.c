#include "daemon/client.h"

#include "daemon/server/admin.h"
#include "daemon/config.h"
#include "daemon/lookup/hot_index.h"
#include "daemon/jobs/job.h"
#include "daemon/server/put.h"
#include "daemon/server/housekeeping.h"
#include "proto/base/log.h"
#include "proto/limits.h"
#include "proto/wire/socket.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <utlist.h>

/* Past these, a client's next requests wait in its socket, so it holds little by not reading. */
#define UNSENT_BYTES (1 * MIB)
#define LOOKUPS 128

/* Linux doubles this. With less, a batch's client and the loop take turns on one core. */
#define SOCKET_BYTES (208 * KIB)

#define KEPT_BUFFER_BYTES (8 * MIB)

/* When a user is over the memory limit, these are the connections that go. One that only
 * brings a small source with its GET must stay, since that may be a hit; trimmed, its buffer
 * counts for twice its contents at most. */
#define HOARDED_BYTES (2 * BLOCKING_EAGER_BYTES + 16 * KIB)
#define NOT_READING_US (2 * US_PER_S)

static struct session *sessions;
static size_t count;

size_t session_count(void)
{
    return count;
}

struct session *session_ref(struct session *session)
{
    session->references++;
    return session;
}

void session_unref(struct session *session)
{
    if (--session->references == 0)
        free(session);
}

/* A buffer doubles as it grows, so at least half of it has been written to. */
static size_t resident_bytes(const struct buffer *buffer)
{
    return MAX(buffer->size, buffer->capacity / 2);
}

/* Lent bytes are not counted here: their outcome counts them, once. */
static void account(struct session *session)
{
    const struct channel *channel = &session->peer.channel;
    user_hold(session->user, &session->held_bytes,
              resident_bytes(&channel->in) + resident_bytes(&channel->out));
}

static bool is_hoarding(const struct session *session)
{
    return session->held_bytes > HOARDED_BYTES && user_holds_too_much(session->user);
}

void session_send_lending(struct session *session, enum message_type type, uint32_t id,
                          const void *body, struct loan *loan)
{
    struct peer *peer = &session->peer;
    if (channel_unsent(&peer->channel) > UNSENT_BYTES && is_hoarding(session))
        peer->failure = -EDQUOT;
    if (loan)
        peer_send_lending(peer, type, id, body, loan);
    else
        peer_send(peer, type, id, body);
    peer_wake(peer);
    if (!peer->closing)
        account(session);
}

void session_send(struct session *session, enum message_type type, uint32_t id, const void *body)
{
    session_send_lending(session, type, id, body, NULL);
}

void session_fail(struct session *session, uint32_t id, int code, const char *text)
{
    session_send(session, MESSAGE_ERROR, id, &(struct error_message){ code, text });
}

bool session_admit_request(struct session *session, uint32_t id)
{
    if (session->user->requests < config.max_requests)
        return true;
    char text[128];
    snprintf(text, sizeof(text),
             "this user is at the max-requests limit of %" PRIu64 " queued requests",
             config.max_requests);
    session_fail(session, id, JITC_ERROR_LIMIT, text);
    return false;
}

void session_count_lookup(struct session *session, int change)
{
    if (session->lookups >= LOOKUPS)
        peer_wake(&session->peer);
    session->lookups += change;
}

static int admit(struct peer *peer)
{
    struct session *session = CONTAINER_OF(peer, struct session, peer);
    if (peer->channel.in.capacity + peer->channel.out.capacity > KEPT_BUFFER_BYTES ||
        user_holds_too_much(session->user))
        channel_trim(&peer->channel);
    account(session);
    if (is_hoarding(session))
        return -EDQUOT;
    return channel_unsent(&peer->channel) <= UNSENT_BYTES && session->lookups < LOOKUPS;
}

/* Descriptors go with the first byte sent, which the client reads before it handles this frame. */
static void send_mapping(struct session *session)
{
    const int *fds = hot_index_fds(session->user);
    session_send(session, MESSAGE_MAP, 0, NULL);
    channel_flush_with_fds(&session->peer.channel, fds);
}

static int continue_request(struct request *request, struct frame *frame, union message *message)
{
    switch (frame->type) {
    case MESSAGE_VERDICT:
        return request_take_verdict(request, &message->verdict);
    case MESSAGE_INPUT:
        return request_take_input(request, frame);
    case MESSAGE_FILES:
        if (request->job)
            compile_take_files(request->job, request, &message->files);
        return 0;
    case MESSAGE_CANCEL:
        job_take_cancel(request);
        return 0;
    default:
        return -EBADMSG;
    }
}

static int on_frame(struct peer *peer, struct frame *frame)
{
    struct session *session = CONTAINER_OF(peer, struct session, peer);
    session->stalled = false;
    upkeep_note_activity();

    CLEANUP(arena_free) struct arena arena = { 0 };
    union message message;
    int r = frame_decode(frame, &arena, &message);
    if (r < 0)
        return r;

    struct request *request;
    HASH_FIND(hh, session->requests, &frame->id, sizeof(frame->id), request);
    if (request)
        return continue_request(request, frame, &message);

    switch (frame->type) {
    case MESSAGE_GET:
        request_start(session, frame->id, &message.get);
        return 0;
    case MESSAGE_VERDICT:
    case MESSAGE_INPUT:
    case MESSAGE_FILES:
    case MESSAGE_CANCEL:
        return 0; /* it crossed the end of its conversation */
    case MESSAGE_PING:
        session_send(session, MESSAGE_PING, 0, NULL);
        return 0;
    case MESSAGE_MAP:
        send_mapping(session);
        return 0;
    case MESSAGE_PUT:
        put_take(session, frame->id, &message.put);
        return 0;
    default:
        return admin_take(session, frame, &message);
    }
}

/* What the client sent is still read, and then the end, as if it had closed the socket. */
static void hang_up(struct session *session)
{
    shutdown(session->peer.channel.fd, SHUT_RDWR);
}

static void on_process_ended(uv_poll_t *poll, UNUSED int status, UNUSED int events)
{
    uv_poll_stop(poll);
    hang_up(CONTAINER_OF(poll, struct session, process_poll));
}

void session_watch_process(struct session *session)
{
    if (session->process_fd >= 0 || session->peer.closing)
        return;
    CLEANUP(closep) int fd = socket_peer_process(session->peer.channel.fd);
    if (fd == -ESRCH)
        hang_up(session);
    if (fd < 0 || uv_poll_init(uv_default_loop(), &session->process_poll, fd) < 0)
        return;
    session_ref(session)->process_fd = MOVE_FD(fd);
    uv_poll_start(&session->process_poll, UV_READABLE, on_process_ended);
}

static void on_process_poll_closed(uv_handle_t *handle)
{
    struct session *session = CONTAINER_OF(handle, struct session, process_poll);
    closep(&session->process_fd);
    session_unref(session);
}

static void session_close(struct session *session)
{
    peer_close(&session->peer);
    if (session->process_fd >= 0)
        uv_close((uv_handle_t *)&session->process_poll, on_process_poll_closed);
    session->stalled = true; /* so that no job picks another of its requests to lead */
    while (session->requests)
        request_free(session->requests);
    user_hold(session->user, &session->held_bytes, 0);
    session->user->connections--;
    DL_DELETE(sessions, session);
    count--;
    upkeep_note_activity();
}

static void dismiss(struct session *session, int code, const char *text)
{
    log_debug("user %u: %s", session->user->uid, text);
    channel_queue(&session->peer.channel, MESSAGE_ERROR, 0, &(struct error_message){ code, text });
    session_close(session);
}

static void on_lost(struct peer *peer, int code)
{
    struct session *session = CONTAINER_OF(peer, struct session, peer);
    struct frame frame;
    char text[128];
    if (code == -EPROTONOSUPPORT && channel_next(&peer->channel, &frame) == code) {
        snprintf(text, sizeof(text),
                 "the client speaks protocol version %u and the daemon version %u", frame.version,
                 PROTOCOL_VERSION);
        dismiss(session, JITC_ERROR_VERSION, text);
    } else if (code == -EDQUOT) {
        dismiss(session, JITC_ERROR_LIMIT, USER_MEMORY_TEXT);
    } else if (code == -EMSGSIZE) {
        dismiss(session, JITC_ERROR_LIMIT, "a message is over the frame size limit of 384 MiB");
    } else if (code == -EBADMSG) {
        dismiss(session, JITC_ERROR_PROTOCOL, "the daemon got a malformed message");
    } else {
        session_close(session);
    }
}

static void on_closed(struct peer *peer)
{
    session_unref(CONTAINER_OF(peer, struct session, peer));
}

void session_open(int fd)
{
    static const struct peer_handlers handlers = { on_frame, on_lost, on_closed, admit };

    uint32_t uid;
    struct session *session = NEW(struct session);
    if (socket_peer_uid(fd, &uid) < 0 || uid == UID_ALL ||
        peer_open(&session->peer, fd, &handlers) < 0) {
        close(fd);
        free(session);
        return;
    }
    setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){ SOCKET_BYTES }, sizeof(int));
    session->references = 1;
    session->process_fd = -1;
    session->user = user_get(uid);
    DL_APPEND(sessions, session);
    count++;
    upkeep_note_activity();

    if (++session->user->connections > config.max_connections) {
        char text[128];
        snprintf(text, sizeof(text), "this user is at the max-connections limit of %" PRIu64,
                 config.max_connections);
        dismiss(session, JITC_ERROR_LIMIT, text);
    }
}

void session_close_all(void)
{
    while (sessions)
        session_close(sessions);
}

static void tend(struct session *session)
{
    struct peer *peer = &session->peer;
    channel_trim(&peer->channel);
    account(session);

    if (channel_unsent(&peer->channel) > 0) {
        if (user_holds_too_much(session->user) && now_us() - peer->sent_us > NOT_READING_US)
            dismiss(session, JITC_ERROR_LIMIT, USER_MEMORY_TEXT);
    } else if (session->lookups >= LOOKUPS) {
        /* Its own ping is not being read. */
        session_send(session, MESSAGE_PING, 0, NULL);
    }
}

void session_tend_all(void)
{
    struct session *session, *next;
    DL_FOREACH_SAFE (sessions, session, next)
        tend(session);
}
