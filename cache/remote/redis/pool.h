/* The connections that no request is using. Any thread may call. */
#pragma once

#include "cache/remote/redis/connection.h"

/* Returns one to @address, which the server may have closed since, or NULL. */
struct redis_connection *pool_take(const struct redis_address *address);

void pool_return(const struct redis_address *address, struct redis_connection *connection);
