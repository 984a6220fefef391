#include "daemon/server/session.h"

#include "daemon/lookup/hot_index.h"
#include "daemon/lookup/programs.h"
#include "daemon/lookup/request.h"
#include "daemon/lookup/window.h"
#include "daemon/server/admin.h"
#include "daemon/server/housekeeping.h"
#include "daemon/server/put.h"
#include "daemon/server/status.h"
#include "daemon/server/transfers.h"
#include "daemon/stats.h"

struct session {
    struct client client; /* it comes first, since its last reference frees the whole */
    struct request *requests;
    struct window *window;
};

static void take_get(struct client *client, uint32_t id, union message *message)
{
    struct session *session = CONTAINER_OF(client, struct session, client);
    request_start(&session->requests, client, id, &message->get);
}

static void take_ping(struct client *client, UNUSED uint32_t id, UNUSED union message *message)
{
    client_send(client, MESSAGE_PING, 0, NULL);
}

/* Descriptors go with the first byte sent, which the client reads before it handles this frame. */
static void take_map(struct client *client, UNUSED uint32_t id, UNUSED union message *message)
{
    const int *fds = hot_index_fds(client->user);
    client_send(client, MESSAGE_MAP, 0, NULL);
    channel_flush_with_fds(&client->peer.channel, fds);
}

static struct window **window_of(struct client *client)
{
    return &CONTAINER_OF(client, struct session, client)->window;
}

static void take_close_window(struct client *client, UNUSED uint32_t id,
                              UNUSED union message *message)
{
    window_close(MOVE(*window_of(client)));
}

static void take_open_window(struct client *client, uint32_t id, union message *message)
{
    take_close_window(client, id, message);
    *window_of(client) = window_open(client, id);
}

static void take_get_many(struct client *client, uint32_t id, union message *message)
{
    if (!window_get_many(*window_of(client), id, &message->get_many))
        client_fail(client, id, -EINVAL, "there is no such free pane");
}

static void take_taken(struct client *client, UNUSED uint32_t id, union message *message)
{
    window_count_taken(*window_of(client), &message->taken);
}

static void take_count(struct client *client, uint32_t id, union message *message)
{
    stats_count_under(client->user, message->count.target, COUNTER_PASSED, message->count.name);
    client_send(client, MESSAGE_OK, id, NULL);
}

static void take_unused(struct client *client, uint32_t id, union message *message)
{
    stats_retract(client->user, &message->unused);
    if (id)
        client_send(client, MESSAGE_OK, id, NULL);
}

/* A message opens a conversation, continues a request, or is a question that takes time. */
static const struct route {
    void (*opens)(struct client *client, uint32_t id, union message *message);
    int (*continues)(struct request *request, struct frame *frame, union message *message);
    const struct question_kind *asks;
} routes[MESSAGE_TYPE_COUNT] = {
    [MESSAGE_GET] = { .opens = take_get },
    [MESSAGE_VERDICT] = { .continues = request_take_verdict },
    [MESSAGE_INPUT] = { .continues = request_take_input },
    [MESSAGE_FILES] = { .continues = request_take_files },
    [MESSAGE_CANCEL] = { .continues = request_take_cancel },
    [MESSAGE_PUT] = { .opens = put_take },
    [MESSAGE_IMPORT] = { .opens = put_take_import },
    [MESSAGE_REMOVE] = { .opens = put_take_removal },
    [MESSAGE_REPLACE] = { .opens = put_take_replacement },
    [MESSAGE_COUNT] = { .opens = take_count },
    [MESSAGE_UNUSED] = { .opens = take_unused },
    [MESSAGE_MAP] = { .opens = take_map },
    [MESSAGE_OPEN_WINDOW] = { .opens = take_open_window },
    [MESSAGE_GET_MANY] = { .opens = take_get_many },
    [MESSAGE_TAKEN] = { .opens = take_taken },
    [MESSAGE_CLOSE_WINDOW] = { .opens = take_close_window },
    [MESSAGE_PING] = { .opens = take_ping },
    [MESSAGE_GET_STATUS] = { .asks = &status_question },
    [MESSAGE_GET_TOOLCHAIN] = { .asks = &admin_toolchain },
    [MESSAGE_LIST] = { .asks = &admin_list },
    [MESSAGE_PURGE] = { .asks = &admin_purge },
    [MESSAGE_VERIFY] = { .asks = &admin_verify },
    [MESSAGE_PROGRAM] = { .opens = transfers_take_program },
    [MESSAGE_AWAIT_UPLOADS] = { .asks = &transfers_await },
    [MESSAGE_PUSH] = { .asks = &transfers_push },
};

static int on_frame(struct client *client, struct frame *frame)
{
    housekeeping_note_activity();
    CLEANUP(arena_free) struct arena arena = { 0 };
    union message message;
    int r = frame_decode(frame, &arena, &message);
    if (r < 0)
        return r;

    const struct route *route = &routes[frame->type];
    struct request *request =
        request_find(CONTAINER_OF(client, struct session, client)->requests, frame->id);
    /* A message with no request has crossed the end of its conversation, which is no fault. */
    if (route->continues)
        return request ? route->continues(request, frame, &message) : 0;
    if (request || (!route->opens && !route->asks))
        return -EBADMSG;
    if (route->asks)
        return question_take(route->asks, client, frame);
    route->opens(client, frame->id, &message);
    return 0;
}

static void on_closing(struct client *client)
{
    struct session *session = CONTAINER_OF(client, struct session, client);
    while (session->requests)
        request_free(session->requests);
    window_close(MOVE(session->window));
    programs_leave(client);
    housekeeping_note_activity();
}

void session_open(int fd)
{
    static const struct client_handlers handlers = { on_frame, on_closing };
    client_open(&NEW(struct session)->client, fd, &handlers);
    housekeeping_note_activity();
}
