#include "cache/remote/settings.h"

static const struct {
    const char *prefix;
    enum remote_protocol protocol;
} schemes[] = {
    { "redis://", PROTOCOL_REDIS },     { "rediss://", PROTOCOL_REDIS },
    { "unix://", PROTOCOL_REDIS_UNIX }, { "http://", PROTOCOL_HTTP },
    { "https://", PROTOCOL_HTTP },      { "s3://", PROTOCOL_S3 },
};

int remote_protocol_of(const char *url)
{
    for (size_t i = 0; i < COUNT_OF(schemes); i++) {
        const char *rest = string_after(url, schemes[i].prefix);
        if (!string_is_empty(rest))
            return (int)schemes[i].protocol;
    }
    return -EPROTONOSUPPORT;
}

/* A password comes before an "@", and a signature after a "?". */
static bool may_hold_secret(const char *url)
{
    return strpbrk(url, remote_protocol_of(url) == PROTOCOL_REDIS_UNIX ? "?" : "@?#");
}

const char *remote_settings_problem(const struct remote_settings *settings)
{
    const char *endpoint = settings->s3_endpoint ? settings->s3_endpoint : "";
    const char *region = settings->s3_region ? settings->s3_region : "";
    const char *addressing = settings->s3_addressing ? settings->s3_addressing : "";
    if (remote_protocol_of(settings->url) < 0)
        return "remote must be a redis://, rediss://, unix://, http://, https:// or s3:// URL";
    if (may_hold_secret(settings->url) || may_hold_secret(endpoint))
        return "a remote's URL cannot hold credentials or a query; use remote-credentials-file";
    if (*endpoint && remote_protocol_of(endpoint) != PROTOCOL_HTTP)
        return "remote-s3-endpoint must be an http:// or https:// URL";
    if (region[strspn(region, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_")])
        return "remote-s3-region must be a name such as us-east-1";
    if (*addressing && !string_equal(addressing, "auto") && !string_equal(addressing, "path") &&
        !string_equal(addressing, "virtual"))
        return "remote-s3-addressing must be auto, path or virtual";
    return NULL;
}
