/* Where a Redis server is. */
#pragma once

#include "proto/base/base.h"

struct redis_address {
    char host[256]; /* an IPv6 address has no brackets */
    uint16_t port;  /* 0 for the Unix socket of the URL */
};

struct redis_url {
    struct redis_address address;
    const char *socket; /* or NULL */
    bool uses_tls;
    int database;
};

/* Takes a URL for which remote_protocol_of() has found Redis, and borrows it. */
bool redis_url_parse(const char *url, struct redis_url *ret_url);

/* Takes a @host and @port that the server at @teller has named. An empty host is its own. */
bool redis_address_make(struct span host, long long port, const struct redis_address *teller,
                        struct redis_address *ret_address);

static inline bool redis_address_equal(const struct redis_address *a, const struct redis_address *b)
{
    return a->port == b->port && string_equal(a->host, b->host);
}
