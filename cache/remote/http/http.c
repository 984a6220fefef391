/* A web server that takes PUT, or S3. */
#include "cache/remote/http/lease.h"
#include "cache/remote/http/request.h"
#include "cache/remote/wire.h"

static bool download(struct link *link, const char *name, size_t limit, struct buffer *object)
{
    CLEANUP(http_response_free) struct http_response response = { 0 };
    if (!http_perform(link, &(struct http_request){ .name = name, .limit = limit }, &response))
        return false;
    buffer_free(object);
    *object = response.body;
    response.body = (struct buffer){ 0 };
    return true;
}

static bool http_get(struct link *link, const char *name, struct buffer *object)
{
    return download(link, name, REMOTE_OBJECT_BYTES, object);
}

struct downloads {
    const char *const *names;
    size_t limit;
    struct buffer *objects;
};

static bool download_one(struct link *link, void *context, size_t index)
{
    const struct downloads *all = context;
    return download(link, all->names[index], all->limit, &all->objects[index]);
}

static bool http_get_many(struct link *link, const char *const *names, size_t count, size_t limit,
                          struct buffer *objects)
{
    return link_in_parallel(link, count, download_one,
                            &(struct downloads){ names, limit, objects });
}

static bool http_put(struct link *link, const char *name, struct span object)
{
    CLEANUP(http_response_free) struct http_response response = { 0 };
    return http_perform(link, &(struct http_request){ .name = name, .upload = object }, &response);
}

const struct backend http_backend = {
    .get = http_get,
    .get_many = http_get_many,
    .put = http_put,
    .holder = http_lease_holder,
    .claim = http_lease_claim,
    .renew = http_lease_renew,
    .release = http_lease_release,
};
