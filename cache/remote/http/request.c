#include "cache/remote/http/request.h"

#include "cache/remote/http/transfers.h"
#include "cache/remote/network.h"
#include "cache/remote/s3/bucket.h"
#include "cache/remote/s3/credentials.h"
#include "proto/base/digest.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>
#include <sys/param.h>

#define HTTP_REQUEST_TIMEOUT 408
#define HTTP_TOO_MANY_REQUESTS 429
#define HTTP_INTERNAL_ERROR 500
#define HTTP_BAD_GATEWAY 502
#define HTTP_UNAVAILABLE 503
#define HTTP_GATEWAY_TIMEOUT 504

#define MAX_ERROR_BYTES (64 * KIB)
#define MAX_CODE_BYTES 64

struct attempt {
    struct link *link;
    const struct http_request *request;
    struct http_response *response;
    struct arena arena;
    CURL *curl;
    struct curl_slist *headers;

    bool is_s3;
    struct bucket bucket;
    struct aws_keys keys;

    bool too_large;
    const char *bucket_region; /* where S3 says that the bucket is */
};

static void attempt_free(struct attempt *attempt)
{
    curl_easy_cleanup(attempt->curl);
    curl_slist_free_all(attempt->headers);
    arena_free(&attempt->arena);
}

static void add_header(struct attempt *attempt, const char *start, const char *rest)
{
    const char *line = arena_printf(&attempt->arena, "%s%s", start, rest);
    struct curl_slist *headers = line ? curl_slist_append(attempt->headers, line) : NULL;
    if (headers)
        attempt->headers = headers;
    attempt->arena.failed |= !headers;
}

static size_t on_header(char *data, size_t size, size_t count, void *context)
{
    struct attempt *attempt = context;
    struct http_response *response = attempt->response;
    char *value = arena_copy(&attempt->arena, data, size * count);
    const char *name = strsep(&value, ":");
    if (!value)
        return size * count;
    value += strspn(value, " \t");
    value[strcspn(value, "\r\n")] = '\0';

    if (strcasecmp(name, "ETag") == 0 && strlen(value) < sizeof(response->etag))
        snprintf(response->etag, sizeof(response->etag), "%s", value);
    else if (strcasecmp(name, "Date") == 0)
        response->date = curl_getdate(value, NULL);
    else if (strcasecmp(name, "Last-Modified") == 0)
        response->modified = curl_getdate(value, NULL);
    else if (strcasecmp(name, "x-amz-bucket-region") == 0)
        attempt->bucket_region = value;
    return size * count;
}

static size_t on_body(char *data, size_t size, size_t count, void *context)
{
    struct attempt *attempt = context;
    struct buffer *body = &attempt->response->body;
    attempt->too_large = body->size + size * count > MAX(attempt->request->limit, MAX_ERROR_BYTES);
    if (attempt->too_large)
        return 0;
    link_receive(attempt->link, size * count);
    buffer_add(body, data, size * count);
    return body->failed ? 0 : size * count;
}

static void set_url(struct attempt *attempt, const char *base)
{
    const char *slash = base[strlen(base) - 1] == '/' ? "" : "/";
    curl_easy_setopt(attempt->curl, CURLOPT_URL,
                     arena_printf(&attempt->arena, "%s%s%s", base, slash, attempt->request->name));
}

static bool address_bucket(struct attempt *attempt)
{
    struct link *link = attempt->link;
    struct aws_keys *keys = &attempt->keys;
    const char *problem = bucket_locate(link->settings, &attempt->arena, &attempt->bucket);
    if (problem)
        return link_fail(link, "%s", problem);
    if (!credentials_get(link, &attempt->arena, keys))
        return false;
    set_url(attempt, attempt->bucket.url);
    if (!string_is_empty(getenv("AWS_CA_BUNDLE")))
        curl_easy_setopt(attempt->curl, CURLOPT_CAINFO, getenv("AWS_CA_BUNDLE"));
    if (!keys->id)
        return true; /* a public bucket */

    struct digest digest = digest_of(attempt->request->upload.data, attempt->request->upload.size);
    add_header(attempt, "x-amz-content-sha256: ", digest_format(&digest).text);
    if (keys->token)
        add_header(attempt, "x-amz-security-token: ", keys->token);
    curl_easy_setopt(attempt->curl, CURLOPT_USERNAME, keys->id);
    curl_easy_setopt(attempt->curl, CURLOPT_PASSWORD, keys->secret);
    curl_easy_setopt(attempt->curl, CURLOPT_AWS_SIGV4,
                     arena_printf(&attempt->arena, "aws:amz:%s:s3", attempt->bucket.region));
    return true;
}

static void address_web_server(struct attempt *attempt)
{
    const struct secrets *secrets = attempt->link->secrets;
    set_url(attempt, attempt->link->settings->url);
    if (secrets->token) {
        add_header(attempt, "Authorization: Bearer ", secrets->token);
    } else {
        curl_easy_setopt(attempt->curl, CURLOPT_USERNAME, secrets->username);
        curl_easy_setopt(attempt->curl, CURLOPT_PASSWORD, secrets->password);
    }
}

/* Redirections are not followed: the credentials are for this server alone. */
static CURLcode transfer(struct attempt *attempt)
{
    CURL *curl = attempt->curl;
    const struct http_request *request = attempt->request;
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "jitc/" JITC_VERSION);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, attempt);
    curl_easy_setopt(curl, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, attempt);
    if (request->upload.data) {
        curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, "PUT");
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->upload.data);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->upload.size);
        add_header(attempt, "Content-Type: ", "application/octet-stream");
    }
    if (request->header)
        add_header(attempt, request->header, "");
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, attempt->headers);
    return attempt->arena.failed ? CURLE_OUT_OF_MEMORY : transfers_perform(curl);
}

/* S3's name for an error, or "". The rest of its answer can quote the credentials. */
static const char *error_code(struct attempt *attempt)
{
    const char *code = strstr(buffer_string(&attempt->response->body), "<Code>");
    if (!code || !attempt->is_s3)
        return "";
    code += strlen("<Code>");
    size_t size = 0;
    while (size < MAX_CODE_BYTES && isalnum((unsigned char)code[size]))
        size++;
    code = arena_copy(&attempt->arena, code, size);
    return code ? code : "";
}

static bool is_passing(long status)
{
    return status == HTTP_REQUEST_TIMEOUT || status == HTTP_TOO_MANY_REQUESTS ||
           status == HTTP_INTERNAL_ERROR || status == HTTP_BAD_GATEWAY ||
           status == HTTP_UNAVAILABLE || status == HTTP_GATEWAY_TIMEOUT;
}

/* Whether the next try will go to another region, or with other keys, or is invited. */
static bool may_mend(struct attempt *attempt, const char *code)
{
    long status = attempt->response->status;
    if (attempt->bucket_region &&
        bucket_move(attempt->link->settings, &attempt->bucket, attempt->bucket_region))
        return true;
    if ((status == HTTP_FORBIDDEN && !string_equal(code, "AccessDenied")) || strstr(code, "Token"))
        return credentials_replace(attempt->link, &attempt->keys);
    return string_equal(code, "RequestTimeout");
}

static bool fail_with_status(struct attempt *attempt)
{
    struct link *link = attempt->link;
    long status = attempt->response->status;
    const char *code = error_code(attempt);
    bool passes = is_passing(status) || (attempt->is_s3 && may_mend(attempt, code));
    bool is_anonymous = attempt->is_s3 && !attempt->keys.id && status == HTTP_FORBIDDEN;
    link_fail(link, "%s got HTTP status %ld%s%s%s", attempt->request->upload.data ? "PUT" : "GET",
              status, *code ? " " : "", code, is_anonymous ? "; no credentials were found" : "");

    curl_off_t seconds = 0;
    curl_easy_getinfo(attempt->curl, CURLINFO_RETRY_AFTER, &seconds);
    link->retry_after_us = (uint64_t)MIN(MAX(seconds, 0), INT32_MAX) * US_PER_S;
    link->is_passing = passes;
    return false;
}

static bool try_once(struct link *link, const struct http_request *request,
                     struct http_response *response)
{
    http_response_free(response);
    *response = (struct http_response){ .date = -1, .modified = -1 };
    CLEANUP(attempt_free)
    struct attempt attempt = {
        .link = link,
        .request = request,
        .response = response,
        .curl = network_open(),
        .is_s3 = remote_protocol_of(link->settings->url) == PROTOCOL_S3,
    };
    if (!attempt.curl)
        return network_fail(link, CURLE_OUT_OF_MEMORY);
    if (!attempt.is_s3)
        address_web_server(&attempt);
    else if (!address_bucket(&attempt))
        return false;

    CURLcode code = transfer(&attempt);
    if (code != CURLE_OK && !attempt.too_large)
        return network_fail(link, code);
    curl_easy_getinfo(attempt.curl, CURLINFO_RESPONSE_CODE, &response->status);
    bool is_missing = !request->upload.data && response->status == HTTP_NOT_FOUND;
    if (!is_missing && response->status / 100 != 2)
        return fail_with_status(&attempt);
    if (is_missing || attempt.too_large || response->body.size > request->limit)
        buffer_truncate(&response->body, 0);
    return true;
}

bool http_perform(struct link *link, const struct http_request *request,
                  struct http_response *response)
{
    for (unsigned tries = 1; !try_once(link, request, response); tries++)
        if (!link_pause(link, tries))
            return false;
    link_advance(link);
    return true;
}
