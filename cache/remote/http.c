/* A web server that takes PUT, or S3, which is the same with signed requests. */
#include "cache/remote/backend.h"
#include "cache/remote/wire.h"

#include <curl/curl.h>

#define DEFAULT_REGION "us-east-1"
#define HTTP_NOT_FOUND 404

struct transfer {
    struct link *link;
    struct arena arena;
    struct curl_slist *headers;
    struct buffer *body;
    bool too_large;
};

static void transfer_free(struct transfer *transfer)
{
    curl_slist_free_all(transfer->headers);
    arena_free(&transfer->arena);
}

static void add_header(struct transfer *transfer, const char *start, const char *rest)
{
    const char *line = arena_printf(&transfer->arena, "%s%s", start, rest);
    struct curl_slist *headers = line ? curl_slist_append(transfer->headers, line) : NULL;
    if (headers)
        transfer->headers = headers;
    transfer->arena.failed |= !headers;
}

static size_t on_body(char *data, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    transfer->too_large = transfer->body->size + size * count > REMOTE_OBJECT_BYTES;
    if (transfer->too_large)
        return 0;
    link_receive(transfer->link, size * count);
    buffer_add(transfer->body, data, size * count);
    return transfer->body->failed ? 0 : size * count;
}

static const char *region_of(const struct remote_settings *settings)
{
    return string_is_empty(settings->s3_region) ? DEFAULT_REGION : settings->s3_region;
}

static const char *join(struct arena *arena, const char *base, const char *name)
{
    if (!base)
        return NULL;
    return arena_printf(arena, "%s%s%s", base, base[strlen(base) - 1] == '/' ? "" : "/", name);
}

static const char *url_of(const struct remote_settings *settings, const char *name,
                          struct arena *arena)
{
    const char *bucket = string_after(settings->url, "s3://");
    if (!bucket)
        return join(arena, settings->url, name);
    const char *endpoint = settings->s3_endpoint;
    if (string_is_empty(endpoint))
        endpoint = arena_printf(arena, "https://s3.%s.amazonaws.com", region_of(settings));
    return join(arena, join(arena, endpoint, bucket), name);
}

static void sign(struct link *link, struct transfer *transfer, struct span upload)
{
    CURL *curl = link->connection;
    const struct secrets *secrets = link->secrets;
    if (!secrets->aws_access_key_id)
        return; /* a public bucket */

    struct digest digest = digest_of(upload.data, upload.size);
    add_header(transfer, "x-amz-content-sha256: ", digest_format(&digest).text);
    if (secrets->aws_session_token)
        add_header(transfer, "x-amz-security-token: ", secrets->aws_session_token);
    curl_easy_setopt(curl, CURLOPT_USERNAME, secrets->aws_access_key_id);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, secrets->aws_secret_access_key);
    curl_easy_setopt(curl, CURLOPT_AWS_SIGV4,
                     arena_printf(&transfer->arena, "aws:amz:%s:s3", region_of(link->settings)));
}

static void authorize(struct link *link, struct transfer *transfer, struct span upload)
{
    if (remote_protocol_of(link->settings->url) == PROTOCOL_S3) {
        sign(link, transfer, upload);
    } else if (link->secrets->token) {
        add_header(transfer, "Authorization: Bearer ", link->secrets->token);
    } else {
        curl_easy_setopt(link->connection, CURLOPT_USERNAME, link->secrets->username);
        curl_easy_setopt(link->connection, CURLOPT_PASSWORD, link->secrets->password);
    }
}

static void set_upload(CURL *curl, struct transfer *transfer, struct span upload)
{
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, "PUT");
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, upload.data);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)upload.size);
    add_header(transfer, "Content-Type: ", "application/octet-stream");
}

/* A libcurl that comes with jitc was not built for this system, and cannot know where its
 * certificates are. */
static void find_certificates(CURL *curl)
{
    const char *files[] = { secure_getenv("SSL_CERT_FILE"), "/etc/ssl/certs/ca-certificates.crt",
                            "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
                            "/etc/ssl/cert.pem" };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (files[i] && access(files[i], R_OK) == 0) {
            curl_easy_setopt(curl, CURLOPT_CAINFO, files[i]);
            return;
        }
    }
}

/* A PUT if there is an @upload, else a GET. Redirections are not followed: the credentials are for
 * this server alone. */
static bool perform(struct link *link, const char *name, struct span upload, struct buffer *body)
{
    if (!link->connection && !(link->connection = curl_easy_init()))
        return link_fail(link, "%s", strerror(ENOMEM));
    CURL *curl = link->connection;
    CLEANUP(transfer_free) struct transfer transfer = { .link = link, .body = body };
    curl_easy_reset(curl);
    curl_easy_setopt(curl, CURLOPT_URL, url_of(link->settings, name, &transfer.arena));
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "jitc/" JITC_VERSION);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
    find_certificates(curl);
    if (upload.data)
        set_upload(curl, &transfer, upload);
    authorize(link, &transfer, upload);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, transfer.headers);

    long status = 0;
    CURLcode code = transfer.arena.failed ? CURLE_OUT_OF_MEMORY : curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    if (code != CURLE_OK && !transfer.too_large)
        return link_fail(link, "%s", curl_easy_strerror(code));
    if (!upload.data && (status == HTTP_NOT_FOUND || transfer.too_large)) {
        buffer_truncate(body, 0);
        return true;
    }
    return status / 100 == 2 ||
           link_fail(link, "%s got HTTP status %ld", upload.data ? "PUT" : "GET", status);
}

static bool http_get(struct link *link, const char *name, struct buffer *object)
{
    return perform(link, name, span_of(NULL, 0), object);
}

static bool http_put(struct link *link, const char *name, struct span object)
{
    CLEANUP(buffer_free) struct buffer response = { 0 };
    return perform(link, name, object, &response);
}

const struct backend http_backend = { .get = http_get, .put = http_put };
