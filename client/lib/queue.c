#include "client/lib/queue.h"

#include "client/lib/discovery.h"
#include "client/lib/mapping.h"
#include "client/lib/silence.h"

#include <sys/epoll.h>
#include <sys/param.h>
#include <utlist.h>

#define MAX_ACTIVE_BYTES (64 * MIB)
#define IDLE_BUFFER_BYTES (1 * MIB)
#define KEEP_WAITING_US (100 * US_PER_MS)

/* A request is not retried for ever, since it may be what crashes the daemon. */
#define MAX_ATTEMPTS 5

/* Mapping the index costs more than a round trip, so a process with one request does without. */
#define GETS_BEFORE_MAP 2
#define GETS_BETWEEN_MAPS 8

jitc_queue *queue_new(jitc_client *client)
{
    jitc_queue *queue = calloc(1, sizeof(*queue));
    if (!queue)
        return NULL;
    queue->client = client;
    queue->pid = getpid();
    queue->next_deadline = NO_DEADLINE;
    queue->map_at = GETS_BEFORE_MAP;
    queue->epoll_fd = queue->timer_fd = -1;
    channel_init(&queue->connection.channel, -1);
    return queue;
}

static void free_all(struct conversation *list)
{
    struct conversation *conversation, *next;
    DL_FOREACH_SAFE (list, conversation, next)
        conversation_free(conversation);
}

void jitc_queue_free(jitc_queue *queue)
{
    if (!queue)
        return;
    free_all(queue->waiting);
    free_all(queue->active);
    free_all(queue->finished);
    directory_unref(queue->last_directory);
    connection_close(&queue->connection);
    mapping_close(&queue->hot);
    /* A forked child may have reused these two numbers, so it leaves them to close on exec. */
    if (queue->epoll_fd >= 0 && queue->pid == getpid()) {
        close(queue->epoll_fd);
        close(queue->timer_fd);
    }
    free(queue);
}

void queue_rest(jitc_queue *queue)
{
    struct channel *channel = &queue->connection.channel;
    directory_unref(MOVE(queue->last_directory));
    if (channel->in.capacity + channel->out.capacity > IDLE_BUFFER_BYTES)
        channel_trim(channel);
}

int queue_open_directory(jitc_queue *queue, const char *path, struct directory **ret_directory)
{
    int r = directory_open(path, queue->last_directory, ret_directory);
    if (r < 0)
        return r;
    directory_unref(queue->last_directory);
    queue->last_directory = directory_ref(*ret_directory);
    return 0;
}

static bool is_connected(const jitc_queue *queue)
{
    return queue->connection.channel.fd >= 0;
}

static void disconnect(jitc_queue *queue)
{
    /* The socket is removed by hand, since epoll keeps it for as long as a forked child has a copy.
     */
    if (queue->epoll_fd >= 0)
        epoll_ctl(queue->epoll_fd, EPOLL_CTL_DEL, queue->connection.channel.fd, NULL);
    connection_close(&queue->connection);
    queue->lease_wire_id = 0;
    queue->pinged_us = 0;
    queue->map_at = MIN(queue->map_at, MAX(queue->gets, GETS_BEFORE_MAP));
}

/* Takes @conversation out of the waiting or the active ones. */
static void withdraw(jitc_queue *queue, struct conversation *conversation)
{
    if (!conversation->wire_id) {
        DL_DELETE(queue->waiting, conversation);
        return;
    }
    DL_DELETE(queue->active, conversation);
    queue->by_wire_id[conversation->wire_id % QUEUE_MAX_ACTIVE] = NULL;
    queue->active_count--;
    queue->active_bytes -= conversation->upload_bytes;
    conversation->wire_id = 0;
}

static void finish(jitc_queue *queue, struct conversation *conversation)
{
    if (conversation->leased) {
        queue->lease_wire_id = conversation->wire_id;
        queue->lease_contended = false;
        queue->gets -= queue->gets > 0; /* the hot index is of no use to a process that misses */
    }
    withdraw(queue, conversation);
    queue->unfinished_count--;
    DL_APPEND(queue->finished, conversation);
}

static void abandon(jitc_queue *queue, struct conversation *conversation, int code,
                    const char *text)
{
    if (conversation->wire_id)
        channel_queue(&queue->connection.channel, MESSAGE_CANCEL, conversation->wire_id, NULL);
    conversation_fail(conversation, code, text);
    finish(queue, conversation);
}

/* Ends every conversation with @code and the thread's error text. */
static void fail_all(jitc_queue *queue, int code)
{
    disconnect(queue);
    while (queue->active || queue->waiting) {
        struct conversation *conversation = queue->active ?: queue->waiting;
        conversation_fail(conversation, code, jitc_last_error());
        finish(queue, conversation);
    }
}

static void wait_in_turn(jitc_queue *queue, struct conversation *conversation)
{
    struct conversation *before = queue->waiting ? queue->waiting->prev : NULL;
    while (before && before->get.priority < conversation->get.priority)
        before = before == queue->waiting ? NULL : before->prev;
    DL_APPEND_ELEM(queue->waiting, before, conversation);
}

/* The connection broke with @code. What was under way goes back to the front, to start again. */
static void lose_connection(jitc_queue *queue, int code)
{
    if (code != -ECONNRESET && code != -EPIPE) {
        code = code == -EBADMSG || code == -EMSGSIZE ? JITC_ERROR_PROTOCOL : code;
        fail_all(queue, error_set(code, "talking to the daemon failed: %s", jitc_strerror(code)));
        return;
    }

    client_log(queue->client, JITC_LOG_INFO, "the daemon closed the connection");
    disconnect(queue);
    while (queue->active) {
        struct conversation *conversation = queue->active->prev;
        if (++conversation->attempts < MAX_ATTEMPTS) {
            withdraw(queue, conversation);
            DL_PREPEND(queue->waiting, conversation);
        } else {
            conversation_fail(conversation, JITC_ERROR_UNAVAILABLE,
                              "the daemon keeps closing the connection during this request");
            finish(queue, conversation);
        }
    }
}

void queue_add(jitc_queue *queue, struct conversation *conversation)
{
    conversation->id = ++queue->last_id;
    if (conversation->done) {
        DL_APPEND(queue->finished, conversation);
        return;
    }

    /* The application may have forked or closed the descriptor while the queue was idle. */
    if (queue->unfinished_count++ == 0) {
        if (!connection_is_usable(&queue->connection))
            disconnect(queue);
        queue->next_deadline = NO_DEADLINE;
        queue->heard_us = now_us();
    }
    queue->next_deadline = MIN(queue->next_deadline, conversation->deadline);
    wait_in_turn(queue, conversation);
}

int queue_cancel(jitc_queue *queue, uint64_t id)
{
    struct conversation *conversation;
    DL_SEARCH_SCALAR(queue->active, conversation, id, id);
    if (!conversation)
        DL_SEARCH_SCALAR(queue->waiting, conversation, id, id);
    if (!conversation)
        return -ENOENT;
    abandon(queue, conversation, -ECANCELED, "the request was cancelled");
    return 0;
}

static int ask_for_mapping(jitc_queue *queue, enum message_type type)
{
    if (type != MESSAGE_GET && type != MESSAGE_OPEN_WINDOW)
        return 0;
    queue->gets += type == MESSAGE_GET ? 1 : PANE_KEYS;
    if (queue->gets < queue->map_at || mapping_is_alive(&queue->hot))
        return 0;
    queue->map_at = queue->gets + GETS_BETWEEN_MAPS;
    return channel_queue(&queue->connection.channel, MESSAGE_MAP, 0, NULL);
}

static void activate(jitc_queue *queue, struct conversation *conversation)
{
    withdraw(queue, conversation);
    do
        conversation->wire_id = ++queue->last_wire_id;
    while (!conversation->wire_id || queue->by_wire_id[conversation->wire_id % QUEUE_MAX_ACTIVE]);
    queue->by_wire_id[conversation->wire_id % QUEUE_MAX_ACTIVE] = conversation;
    queue->active_count++;
    queue->active_bytes += conversation->upload_bytes;
    DL_APPEND(queue->active, conversation);

    int r = ask_for_mapping(queue, conversation->type);
    if (r == 0)
        r = conversation_begin(conversation, &queue->connection.channel);
    if (r < 0)
        abandon(queue, conversation, r, NULL);
}

static void note_life(jitc_queue *queue)
{
    queue->heard_us = now_us();
    queue->pinged_us = 0;
}

static int silence_error(const jitc_queue *queue)
{
    return error_set(JITC_ERROR_UNAVAILABLE, "the daemon at %s does not answer",
                     queue->connection.address.sun_path);
}

static int check_silence(const jitc_queue *queue)
{
    return silence_lasts(queue->connection.address.sun_path) ? silence_error(queue) : 0;
}

/* Silence is checked before connecting too, or each call would add to a stopped daemon's backlog.
 */
static int reach_daemon(jitc_queue *queue)
{
    int r = check_silence(queue);
    if (r < 0 || is_connected(queue))
        return r;
    r = discovery_connect(&queue->connection, queue->client) ?: check_silence(queue);
    note_life(queue);
    return r;
}

void queue_send(jitc_queue *queue)
{
    int r = queue->waiting ? reach_daemon(queue) : 0;
    if (r < 0)
        fail_all(queue, r);
    while (queue->waiting && queue->active_count < QUEUE_MAX_ACTIVE &&
           queue->active_bytes < MAX_ACTIVE_BYTES)
        activate(queue, queue->waiting);

    /* A closed connection is left for the next read to find, so that the daemon's last error is
     * read. */
    struct channel *channel = &queue->connection.channel;
    size_t unsent = channel_unsent(channel);
    r = channel_flush(channel);
    if (r == -EAGAIN && channel_unsent(channel) < unsent)
        note_life(queue);
    else if (r < 0 && r != -EAGAIN && r != -EPIPE && r != -ECONNRESET)
        lose_connection(queue, r);
}

void queue_notify(jitc_queue *queue, enum message_type type, uint32_t id, const void *body)
{
    if (connection_is_usable(&queue->connection) &&
        channel_unsent(&queue->connection.channel) < IDLE_BUFFER_BYTES &&
        channel_queue(&queue->connection.channel, type, id, body) == 0)
        queue_send(queue);
}

/* A frame with id 0 is about the connection as a whole. */
static int handle_general(jitc_queue *queue, const struct frame *frame)
{
    struct channel *channel = &queue->connection.channel;
    if (frame->type == MESSAGE_MAP) {
        mapping_open(&queue->hot, channel->fds[0], channel->fds[1]);
        closep(&channel->fds[0]);
        closep(&channel->fds[1]);
    } else if (frame->type == MESSAGE_ERROR) {
        CLEANUP(arena_free) struct arena arena = { 0 };
        union message message;
        if (frame_decode(frame, &arena, &message) < 0 || message.error.code >= 0)
            return -EBADMSG;
        fail_all(queue, error_set(message.error.code, "%s", message.error.text));
    }
    return 0;
}

static int handle(jitc_queue *queue, struct frame *frame)
{
    if (frame->id == 0)
        return handle_general(queue, frame);
    if (frame->type == MESSAGE_CONTENDED) {
        queue->lease_contended |= frame->id == queue->lease_wire_id;
        return 0;
    }

    struct conversation *conversation = queue->by_wire_id[frame->id % QUEUE_MAX_ACTIVE];
    if (!conversation || conversation->wire_id != frame->id)
        return 0; /* The daemon sent this before it saw our CANCEL. */
    int r = conversation_handle(conversation, &queue->connection.channel, frame);
    if (r == 0 && conversation->done)
        finish(queue, conversation);
    return r;
}

static void receive(jitc_queue *queue)
{
    struct channel *channel = &queue->connection.channel;
    int r = channel_fill(channel);
    if (r == -EAGAIN)
        return;

    struct frame frame = { 0 };
    while (r == 0 && (r = channel_next(channel, &frame)) > 0)
        r = handle(queue, &frame);
    note_life(queue);

    if (r == -EPROTONOSUPPORT)
        fail_all(queue,
                 error_set(JITC_ERROR_VERSION,
                           "the daemon speaks protocol version %u and this client version %u",
                           frame.version, PROTOCOL_VERSION));
    else if (r < 0)
        lose_connection(queue, r);
}

static void ping(jitc_queue *queue, uint64_t now)
{
    if (queue->pinged_us || !is_connected(queue))
        return;
    queue->pinged_us = now;
    channel_queue(&queue->connection.channel, MESSAGE_PING, 0, NULL);
}

static void expire(jitc_queue *queue, struct conversation *list, uint64_t now)
{
    struct conversation *conversation, *next;
    DL_FOREACH_SAFE (list, conversation, next) {
        if (conversation->deadline > now) {
            queue->next_deadline = MIN(queue->next_deadline, conversation->deadline);
            continue;
        }
        /* The ping outlives the request, so that a series of short timeouts finds silence too. */
        ping(queue, now);
        abandon(queue, conversation, -ETIMEDOUT, "the request ran past its timeout");
    }
}

static uint64_t silence_deadline(const jitc_queue *queue)
{
    return queue->pinged_us ? queue->pinged_us + SILENCE_PING_TIMEOUT_US
                            : queue->heard_us + SILENCE_PING_AFTER_US;
}

static void watch_clock(jitc_queue *queue)
{
    uint64_t now = now_us();
    if (now >= queue->next_deadline) {
        queue->next_deadline = NO_DEADLINE;
        expire(queue, queue->waiting, now);
        expire(queue, queue->active, now);
    }
    if (!queue->active || now < silence_deadline(queue))
        return;

    if (queue->pinged_us) {
        silence_begin(queue->connection.address.sun_path);
        fail_all(queue, silence_error(queue));
    } else {
        ping(queue, now);
    }
}

void queue_work(jitc_queue *queue)
{
    if (is_connected(queue))
        receive(queue);
    watch_clock(queue);
    queue_send(queue);
}

uint64_t queue_next_wakeup(const jitc_queue *queue)
{
    return queue->unfinished_count ? MIN(queue->next_deadline, silence_deadline(queue))
                                   : NO_DEADLINE;
}

struct conversation *queue_take(jitc_queue *queue, uint64_t deadline)
{
    if (!queue->finished)
        queue_send(queue);
    while (!queue->finished && queue->unfinished_count > 0) {
        channel_wait(&queue->connection.channel, MIN(deadline, queue_next_wakeup(queue)));
        queue_work(queue);
        if (now_us() >= deadline)
            break;
    }

    struct conversation *conversation = queue->finished;
    if (conversation)
        DL_DELETE(queue->finished, conversation);
    return conversation;
}

struct conversation *queue_wait(jitc_queue *queue)
{
    const jitc_client *client = queue->client;
    if (!client->keep_waiting)
        return queue_take(queue, NO_DEADLINE);

    struct conversation *conversation;
    while (!(conversation = queue_take(queue, now_us() + KEEP_WAITING_US)) &&
           queue->unfinished_count > 0)
        if (!client->keep_waiting(client->wait_context))
            fail_all(queue, error_set(-ECANCELED, "the wait was interrupted"));
    return conversation;
}

void queue_wait_for(jitc_queue *queue, struct conversation *conversation)
{
    struct conversation *others = NULL;
    for (struct conversation *taken; (taken = queue_wait(queue)) && taken != conversation;)
        DL_APPEND(others, taken);
    DL_CONCAT(queue->finished, others);
}

int queue_run(jitc_queue *queue, struct conversation *conversation, jitc_result **ret_result)
{
    queue_add(queue, conversation);
    queue_wait(queue);
    return conversation_outcome(conversation, ret_result);
}

int queue_post(jitc_queue *queue, struct conversation *conversation)
{
    queue_add(queue, conversation);
    queue_send(queue);
    if (conversation->wire_id && channel_unsent(&queue->connection.channel) == 0)
        finish(queue, conversation);
    queue_take(queue, NO_DEADLINE);
    return conversation_outcome(conversation, NULL);
}
