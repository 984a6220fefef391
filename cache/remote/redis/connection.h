/* A connection to one Redis server. libcurl carries the bytes, since it has TLS and the hiredis of
 * some systems does not; hiredis reads and writes the protocol.
 *
 * A call that fails sets the link's error, and the connection is then good only for closing. */
#pragma once

#include "cache/remote/backend.h"
#include "cache/remote/redis/address.h"

#include <hiredis/hiredis.h>

/* A command that touches no key but @key. */
struct redis_command {
    const char *key;
    char *text; /* NULL if memory has run out */
    size_t size;
};

/* Borrows @key. @format is hiredis's. */
struct redis_command redis_format(const char *key, const char *format, ...);
void redis_command_free(struct redis_command *command);

static inline struct span redis_text(const struct redis_command *command)
{
    return span_of(command->text, command->size);
}

struct redis_connection;

/* Connects to @address, in the way that @url says, and logs in. Sets *ret_is_gone if no server is
 * there. */
struct redis_connection *redis_connect(struct link *link, const struct redis_url *url,
                                       const struct redis_address *address, bool *ret_is_gone);
void redis_close(struct redis_connection *connection);

DEFINE_CLEANUP(struct redis_connection *, redis_close)
DEFINE_CLEANUP(redisReply *, freeReplyObject)

bool redis_send(struct link *link, struct redis_connection *connection, struct span commands);

/* Sends a command whose reply is to be skipped. No other reply may be outstanding. */
bool redis_post(struct link *link, struct redis_connection *connection, struct span command);

/* Returns the next reply, which may be an error, or NULL. */
redisReply *redis_receive(struct link *link, struct redis_connection *connection);

static inline bool redis_is_error(const redisReply *reply, const char *start)
{
    return reply->type == REDIS_REPLY_ERROR && string_after(reply->str, start);
}

/* Whether @reply is an error with which a server asks to be tried again later. */
bool redis_is_busy(const redisReply *reply);
