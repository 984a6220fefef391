#include "cache/remote/redis/connection.h"

#include "cache/remote/network.h"

#include <poll.h>
#include <stdarg.h>

struct redis_connection {
    CURL *curl;
    curl_socket_t socket;
    redisReader *reader;
    unsigned ignored; /* replies that have yet to be read and dropped */
};

struct redis_command redis_format(const char *key, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = redisvFormatCommand(&text, format, arguments);
    va_end(arguments);
    return (struct redis_command){ key, size < 0 ? NULL : text, size < 0 ? 0 : (size_t)size };
}

void redis_command_free(struct redis_command *command)
{
    redisFreeCommand(MOVE(command->text));
}

void redis_close(struct redis_connection *connection)
{
    curl_easy_cleanup(connection->curl);
    if (connection->reader)
        redisReaderFree(connection->reader);
    free(connection);
}

static void wait_until_ready(const struct redis_connection *connection, short events)
{
    poll(&(struct pollfd){ .fd = connection->socket, .events = events }, 1, -1);
}

/* libcurl has various codes for the use of a connection that is gone. */
static bool fail_as_lost(struct link *link)
{
    link_fail(link, "the connection was lost");
    link->is_passing = true;
    return false;
}

bool redis_send(struct link *link, struct redis_connection *connection, struct span commands)
{
    while (commands.size > 0) {
        size_t sent = 0;
        CURLcode code = curl_easy_send(connection->curl, commands.data, commands.size, &sent);
        if (code == CURLE_AGAIN)
            wait_until_ready(connection, POLLOUT);
        else if (code != CURLE_OK)
            return fail_as_lost(link);
        commands = span_of((const char *)commands.data + sent, commands.size - sent);
    }
    return true;
}

static bool receive_more(struct link *link, struct redis_connection *connection)
{
    char bytes[64 * KIB];
    size_t size = 0;
    CURLcode code;
    while ((code = curl_easy_recv(connection->curl, bytes, sizeof(bytes), &size)) == CURLE_AGAIN)
        wait_until_ready(connection, POLLIN);
    if (code != CURLE_OK || size == 0)
        return fail_as_lost(link);
    link_receive(link, size);
    redisReaderFeed(connection->reader, bytes, size); /* a failure shows at the next reply */
    return true;
}

static redisReply *receive(struct link *link, struct redis_connection *connection)
{
    void *reply = NULL;
    do {
        if (redisReaderGetReply(connection->reader, &reply) != REDIS_OK) {
            link_fail(link, "%s", connection->reader->errstr);
            return NULL;
        }
    } while (!reply && receive_more(link, connection));
    return reply;
}

bool redis_post(struct link *link, struct redis_connection *connection, struct span command)
{
    connection->ignored++;
    return redis_send(link, connection, command);
}

redisReply *redis_receive(struct link *link, struct redis_connection *connection)
{
    redisReply *reply = receive(link, connection);
    for (; reply && connection->ignored > 0; connection->ignored--) {
        freeReplyObject(reply);
        reply = receive(link, connection);
    }
    return reply;
}

bool redis_is_busy(const redisReply *reply)
{
    static const char *const starts[] = { "LOADING",    "TRYAGAIN", "CLUSTERDOWN",
                                          "MASTERDOWN", "BUSY ",    "ERR max number of clients" };
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (redis_is_error(reply, starts[i]))
            return true;
    return false;
}

/* The server's error text is not passed on, since it can quote the command with its password. */
static bool expect_consent(struct link *link, struct redis_connection *connection,
                           const char *refusal)
{
    CLEANUP(freeReplyObjectp) redisReply *reply = redis_receive(link, connection);
    if (!reply || reply->type != REDIS_REPLY_ERROR)
        return reply;
    link_fail(link, "%s", redis_is_busy(reply) ? "the server is busy" : refusal);
    link->is_passing = redis_is_busy(reply);
    return false;
}

/* Takes @command over. */
static void add_command(struct buffer *commands, struct redis_command command)
{
    commands->failed |= !command.text;
    buffer_add(commands, command.text, command.size);
    redis_command_free(&command);
}

/* Both steps share a round trip. No other command does, lest it run in the wrong database. */
static bool log_in(struct link *link, struct redis_connection *connection, int database)
{
    const char *username = link->secrets->username, *password = link->secrets->password;
    CLEANUP(buffer_free) struct buffer commands = { 0 };
    if (password)
        add_command(&commands, username ? redis_format("", "AUTH %s %s", username, password)
                                        : redis_format("", "AUTH %s", password));
    if (database > 0)
        add_command(&commands, redis_format("", "SELECT %d", database));
    if (commands.failed)
        return link_fail(link, "%s", strerror(ENOMEM));
    return redis_send(link, connection, buffer_span(&commands)) &&
           (!password || expect_consent(link, connection, "the password was refused")) &&
           (database == 0 || expect_consent(link, connection, "cannot select the URL's database"));
}

static const char *bracketed(const char *host, struct arena *arena)
{
    return strchr(host, ':') ? arena_printf(arena, "[%s]", host) : host;
}

/* To libcurl this is a web server, to which it only connects. With TLS, that must show a
 * certificate for @name. */
static CURLcode dial(struct redis_connection *connection, const struct redis_url *url,
                     const struct redis_address *address, const char *name)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    CURL *curl = connection->curl;
    const char *host = bracketed(address->host, &arena);
    name = bracketed(name, &arena);
    if (arena.failed)
        return CURLE_OUT_OF_MEMORY;
    struct curl_slist route = { .data = arena_printf(&arena, "::%s:", host) };
    const char *web = arena_printf(&arena, "http%s://%s:%d", url->uses_tls ? "s" : "", name,
                                   address->port ? address->port : 1);
    if (arena.failed)
        return CURLE_OUT_OF_MEMORY;

    curl_easy_setopt(curl, CURLOPT_URL, web);
    curl_easy_setopt(curl, CURLOPT_CONNECT_TO, &route);
    curl_easy_setopt(curl, CURLOPT_UNIX_SOCKET_PATH, address->port ? NULL : url->socket);
    curl_easy_setopt(curl, CURLOPT_CONNECT_ONLY, 1L);
    curl_easy_setopt(curl, CURLOPT_SSL_ENABLE_ALPN, 0L);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    CURLcode code = curl_easy_perform(curl);
    curl_easy_setopt(curl, CURLOPT_CONNECT_TO, NULL);
    return code ? code : curl_easy_getinfo(curl, CURLINFO_ACTIVESOCKET, &connection->socket);
}

struct redis_connection *redis_connect(struct link *link, const struct redis_url *url,
                                       const struct redis_address *address, bool *ret_is_gone)
{
    CLEANUP(redis_closep) struct redis_connection *connection = calloc(1, sizeof(*connection));
    CURLcode code = CURLE_OUT_OF_MEMORY;
    if (connection && (connection->curl = network_open()) &&
        (connection->reader = redisReaderCreate()))
        code = dial(connection, url, address, address->host);
    /* A cluster's nodes may go by their addresses, and share one certificate for its name. */
    if (code == CURLE_PEER_FAILED_VERIFICATION && !string_equal(address->host, url->address.host))
        code = dial(connection, url, address, url->address.host);
    if (code != CURLE_OK) {
        network_fail(link, code);
        *ret_is_gone = code == CURLE_COULDNT_CONNECT || code == CURLE_COULDNT_RESOLVE_HOST;
        return NULL;
    }
    return log_in(link, connection, url->database) ? MOVE(connection) : NULL;
}
