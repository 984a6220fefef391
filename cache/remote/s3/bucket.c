#include "cache/remote/s3/bucket.h"

#include "cache/remote/s3/profile.h"
#include "proto/base/buffer.h"

#include <ctype.h>
#include <pthread.h>
#include <stdio.h>
#include <strings.h>

#define DEFAULT_REGION "us-east-1"

static struct arena profile_arena;
static struct aws_profile profile;
static const char *profile_problem;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static char named_region[64]; /* by S3 itself */

static void read_profile(void)
{
    profile_problem = aws_profile_read(&profile_arena, &profile);
}

static const char *find_region(const struct remote_settings *settings, struct arena *arena)
{
    pthread_mutex_lock(&mutex);
    const char *region = first_given(settings->s3_region, arena_strdup(arena, named_region));
    pthread_mutex_unlock(&mutex);
    region = first_given(region, getenv("AWS_REGION"));
    region = first_given(region, getenv("AWS_DEFAULT_REGION"));
    return first_given(region, first_given(profile.region, DEFAULT_REGION));
}

/* Returns NULL for Amazon's. */
static const char *find_endpoint(const struct remote_settings *settings)
{
    const char *ignores =
        first_given(getenv("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"), profile.ignores_endpoints);
    const char *endpoint = first_given(settings->s3_endpoint, NULL);
    if (ignores && strcasecmp(ignores, "true") == 0)
        return endpoint;
    endpoint = first_given(endpoint, getenv("AWS_ENDPOINT_URL_S3"));
    endpoint = first_given(endpoint, getenv("AWS_ENDPOINT_URL"));
    return first_given(endpoint, first_given(profile.s3_endpoint_url, profile.endpoint_url));
}

/* A name with a dot would not match Amazon's certificate. */
static bool fits_in_host_name(const char *bucket, size_t size)
{
    return size >= 3 && size <= 63 && bucket[0] != '-' && bucket[size - 1] != '-' &&
           strspn(bucket, "abcdefghijklmnopqrstuvwxyz0123456789-") == size;
}

/* S3 checks a signature against the path in this form, and libcurl signs the path as it is given.
 * What is encoded already stays so. */
static const char *encode_path(const char *path, struct arena *arena)
{
    CLEANUP(buffer_free) struct buffer encoded = { 0 };
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        if (isalnum(*at) || strchr("/-._~%", *at))
            buffer_add(&encoded, at, 1);
        else
            buffer_printf(&encoded, "%%%02X", *at);
    arena->failed |= encoded.failed;
    return arena_strdup(arena, buffer_string(&encoded));
}

static const char *url_of(const struct remote_settings *settings, struct arena *arena)
{
    const char *bucket = string_after(settings->url, "s3://");
    const char *endpoint = settings->s3_endpoint, *region = settings->s3_region;
    size_t size = strcspn(bucket, "/");
    bool is_virtual = string_equal(settings->s3_addressing, "virtual") ||
                      (string_equal(settings->s3_addressing, "auto") && !endpoint &&
                       fits_in_host_name(bucket, size));
    if (!endpoint)
        endpoint = arena_printf(arena, "https://s3.%s.amazonaws.com%s", region,
                                string_after(region, "cn-") ? ".cn" : "");
    const char *prefix = encode_path(bucket + size, arena);
    if (!endpoint || !prefix)
        return NULL;

    const char *host = strstr(endpoint, "://") + strlen("://");
    int scheme_size = (int)(host - endpoint);
    int host_size = (int)strlen(host) - (host[strlen(host) - 1] == '/');
    if (is_virtual)
        return arena_printf(arena, "%.*s%.*s.%.*s%s", scheme_size, endpoint, (int)size, bucket,
                            host_size, host, prefix);
    return arena_printf(arena, "%.*s/%.*s%s", scheme_size + host_size, endpoint, (int)size, bucket,
                        prefix);
}

const char *bucket_locate(const struct remote_settings *settings, struct arena *arena,
                          struct bucket *ret_bucket)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_profile);
    if (profile_problem)
        return profile_problem;

    struct remote_settings found = *settings;
    found.s3_region = find_region(settings, arena);
    found.s3_endpoint = find_endpoint(settings);
    found.s3_addressing =
        first_given(settings->s3_addressing, first_given(profile.s3_addressing_style, "auto"));
    const char *problem = remote_settings_problem(&found);
    if (problem)
        problem = arena_printf(arena, "in AWS's variables or files: %s", problem);
    else
        *ret_bucket = (struct bucket){ url_of(&found, arena), found.s3_region };
    return arena->failed ? strerror(ENOMEM) : problem;
}

bool bucket_move(const struct remote_settings *settings, const struct bucket *bucket,
                 const char *region)
{
    struct remote_settings moved = *settings;
    moved.s3_region = region;
    if (!string_is_empty(settings->s3_region) || !*region || string_equal(region, bucket->region) ||
        strlen(region) >= sizeof(named_region) || remote_settings_problem(&moved))
        return false;
    pthread_mutex_lock(&mutex);
    snprintf(named_region, sizeof(named_region), "%s", region);
    pthread_mutex_unlock(&mutex);
    return true;
}
