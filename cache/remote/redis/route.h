/* Takes commands to the server that has their key: the URL's, until that turns out to be a node of
 * a cluster. */
#pragma once

#include "cache/remote/redis/connection.h"

/* Follows redirections, and retries passing faults. Returns the reply, or NULL. Either NULL or a
 * reply that is an error sets the link's error. */
redisReply *route_call(struct link *link, const struct redis_command *command);

/* The same for many, all sent before any reply is awaited. @replies must be NULL at first, and are
 * the caller's to free in any case. Returns whether all came. */
bool route_call_many(struct link *link, const struct redis_command *commands, size_t count,
                     redisReply **replies);

/* Sends the command once, and does not wait to hear what comes of it. */
void route_post(struct link *link, const struct redis_command *command);
