/* One request to a web server, or to S3, which is the same with a signature. */
#pragma once

#include "cache/remote/backend.h"

#define HTTP_BAD_REQUEST 400
#define HTTP_FORBIDDEN 403
#define HTTP_NOT_FOUND 404
#define HTTP_METHOD_NOT_ALLOWED 405
#define HTTP_CONFLICT 409
#define HTTP_PRECONDITION_FAILED 412
#define HTTP_NOT_IMPLEMENTED 501

struct http_request {
    const char *name;
    struct span upload; /* makes it a PUT, and not a GET */
    const char *header; /* a whole line, or NULL */
    size_t limit;       /* of the object that a GET reads */
};

struct http_response {
    long status;        /* 0 if none came */
    struct buffer body; /* empty if it is over the limit */
    char etag[256];     /* empty if there is none */
    /* By the server's clock, or -1: when it answered, and when the object was last written. */
    time_t date, modified;
};

static inline void http_response_free(struct http_response *response)
{
    buffer_free(&response->body);
}

/* Retries passing faults. Succeeds with a status of 2xx, or with 404 and an empty body for a GET.
 * @response must be zeroed or used before, and is to be freed in any case. */
bool http_perform(struct link *link, const struct http_request *request,
                  struct http_response *response);
