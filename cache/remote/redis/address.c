#include "cache/remote/redis/address.h"

#include "cache/remote/network.h"
#include "proto/base/text.h"
#include "proto/wire/socket.h"

#include <ctype.h>

#define DEFAULT_PORT 6379

bool redis_address_make(struct span host, long long port, const struct redis_address *teller,
                        struct redis_address *ret_address)
{
    struct redis_address address = { .port = (uint16_t)port };
    if (host.size == 0)
        host = span_of_string(teller->host);
    if (host.size >= sizeof(address.host) || port <= 0 || port > UINT16_MAX)
        return false;

    /* The host becomes part of a URL, and of messages. */
    for (size_t i = 0; i < host.size; i++) {
        char c = address.host[i] = ((const char *)host.data)[i];
        if (!isalnum((unsigned char)c) && c != '.' && c != '-' && c != '_' && c != ':')
            return false;
    }
    *ret_address = address;
    return true;
}

bool redis_url_parse(const char *url, struct redis_url *ret_url)
{
    *ret_url = (struct redis_url){ .address.host = "localhost",
                                   .socket = string_after(url, "unix://"),
                                   .uses_tls = string_after(url, "rediss://") };
    if (ret_url->socket)
        return strlen(ret_url->socket) <= SOCKET_PATH_MAX;

    CLEANUP(curl_url_cleanupp) CURLU *parts = curl_url();
    CLEANUP(curl_freep) char *host = NULL;
    CLEANUP(curl_freep) char *port = NULL;
    CLEANUP(curl_freep) char *path = NULL;
    uint64_t number = DEFAULT_PORT, database = 0;
    if (!parts || curl_url_set(parts, CURLUPART_URL, url, CURLU_NON_SUPPORT_SCHEME) ||
        curl_url_get(parts, CURLUPART_HOST, &host, 0) ||
        curl_url_get(parts, CURLUPART_PATH, &path, 0) ||
        (path[1] && text_parse_count(path + 1, INT32_MAX, &database) < 0))
        return false;
    if (curl_url_get(parts, CURLUPART_PORT, &port, 0) == CURLUE_OK)
        text_parse_count(port, UINT16_MAX, &number);

    const char *bare = host + (host[0] == '[');
    ret_url->database = (int)database;
    return redis_address_make(span_of(bare, strcspn(bare, "]")), (long long)number,
                              &ret_url->address, &ret_url->address);
}
