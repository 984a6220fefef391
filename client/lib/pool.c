#include "client/lib/pool.h"

#include "client/lib/discovery.h"
#include "client/lib/events.h"

jitc_queue *pool_borrow(jitc_client *client)
{
    for (size_t i = 0; i < CLIENT_IDLE_QUEUES; i++) {
        jitc_queue *queue = NULL;
        if (atomic_load_explicit(&client->idle[i], memory_order_relaxed))
            queue = atomic_exchange(&client->idle[i], NULL);
        if (queue)
            return queue;
    }
    return queue_new(client);
}

void pool_return(jitc_queue *queue)
{
    queue_rest(queue);
    for (size_t i = 0; i < CLIENT_IDLE_QUEUES; i++) {
        jitc_queue *none = NULL;
        if (atomic_compare_exchange_strong(&queue->client->idle[i], &none, queue))
            return;
    }
    jitc_queue_free(queue);
}

DEFINE_CLEANUP(jitc_client *, jitc_close)

int jitc_open(const jitc_options *options, jitc_client **ret_client)
{
    jitc_options given = { 0 };
    if (!ret_client)
        return error_plain(-EINVAL);
    if (options && client_copy_sized(&given, sizeof(given), options) < 0)
        return -EINVAL;
    if (client_is_disabled())
        return error_set(JITC_ERROR_UNAVAILABLE, "jitc is turned off by JITC_DISABLE");

    CLEANUP(jitc_closep) jitc_client *client = calloc(1, sizeof(*client));
    if (!client)
        return error_plain(-ENOMEM);
    client->autostart = !given.no_autostart && client_may_autostart();
    client->in_summary = events_are_wanted();
    client->log = given.log;
    client->log_context = given.log_context;
    client->keep_waiting = given.keep_waiting;
    client->wait_context = given.wait_context;

    const char *socket = given.socket ?: secure_getenv("JITC_SOCKET");
    if (!string_is_empty(socket) && !(client->socket = strdup(socket)))
        return error_plain(-ENOMEM);

    CLEANUP(pool_returnp) jitc_queue *queue = pool_borrow(client);
    if (!queue)
        return error_plain(-ENOMEM);
    int r = discovery_connect(&queue->connection, client);
    if (r < 0)
        return r;
    client->first_socket = strdup(queue->connection.address.sun_path);
    if (!client->first_socket)
        return error_plain(-ENOMEM);

    *ret_client = MOVE(client);
    return 0;
}

void jitc_close(jitc_client *client)
{
    if (!client)
        return;
    for (size_t i = 0; i < CLIENT_IDLE_QUEUES; i++)
        jitc_queue_free(client->idle[i]);
    free(client->socket);
    free(client->first_socket);
    free(client);
}
