#include "client/lib/client.h"

#include "client/lib/queue.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/param.h>

#define LARGEST_STRUCT 4096

int client_copy_sized(void *ours, size_t our_size, const void *theirs)
{
    size_t size = theirs ? *(const size_t *)theirs : 0;
    if (size < sizeof(size_t) || size > LARGEST_STRUCT)
        return error_set(-EINVAL, "a struct is NULL, or its struct_size is not set");
    for (size_t i = our_size; i < size; i++)
        if (((const char *)theirs)[i] != 0)
            return error_set(-EINVAL, "a struct uses members that only a newer library has");

    memset(ours, 0, our_size);
    memcpy(ours, theirs, MIN(size, our_size));
    return 0;
}

void client_log(const jitc_client *client, enum jitc_log_level level, const char *format, ...)
{
    if (!client->log)
        return;
    char text[ERROR_TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    client->log(client->log_context, level, text);
}

jitc_queue *client_borrow(jitc_client *client)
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

void client_return(jitc_queue *queue)
{
    queue_rest(queue);
    for (size_t i = 0; i < CLIENT_IDLE_QUEUES; i++) {
        jitc_queue *none = NULL;
        if (atomic_compare_exchange_strong(&queue->client->idle[i], &none, queue))
            return;
    }
    jitc_queue_free(queue);
}

static bool environment_says(const char *name, bool otherwise)
{
    const char *value = secure_getenv(name);
    return string_is_empty(value) ? otherwise : !string_equal(value, "0");
}

bool client_is_disabled(void)
{
    return environment_says("JITC_DISABLE", false);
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
    client->autostart =
        !given.no_autostart && !getauxval(AT_SECURE) && environment_says("JITC_AUTOSTART", true);
    client->log = given.log;
    client->log_context = given.log_context;

    const char *socket = given.socket ?: secure_getenv("JITC_SOCKET");
    if (!string_is_empty(socket) && !(client->socket = strdup(socket)))
        return error_plain(-ENOMEM);

    CLEANUP(client_returnp) jitc_queue *queue = client_borrow(client);
    if (!queue)
        return error_plain(-ENOMEM);
    int r = connection_open(&queue->connection, client, &client->first_socket);
    if (r < 0)
        return r;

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
