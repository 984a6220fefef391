/* Redis and Valkey. */
#include "cache/remote/backend.h"
#include "cache/remote/wire.h"
#include "proto/base/text.h"
#include "proto/wire/socket.h"

#include <curl/curl.h>
#include <hiredis/hiredis.h>

#define DEFAULT_PORT 6379

/* Objects expire, so that a server without a memory cap does not grow for ever. */
#define OBJECT_SECONDS (30 * 24 * 3600)

static const char claim_script[] =
    "local holder = redis.call('GET', KEYS[1])"
    " if holder and holder ~= ARGV[1] then return holder end"
    " redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) return ARGV[1]";
static const char renew_script[] = "if redis.call('GET', KEYS[1]) == ARGV[1] then"
                                   " redis.call('PEXPIRE', KEYS[1], ARGV[2]) end return 0";
static const char release_script[] =
    "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end return 0";

DEFINE_CLEANUP(redisReply *, freeReplyObject)
DEFINE_CLEANUP(redisContext *, redisFree)
DEFINE_CLEANUP(CURLU *, curl_url_cleanup)
DEFINE_CLEANUP(char *, curl_free)

static redisContext *dial_tcp(const char *url, uint64_t *ret_database)
{
    CLEANUP(curl_url_cleanupp) CURLU *parts = curl_url();
    CLEANUP(curl_freep) char *host = NULL;
    CLEANUP(curl_freep) char *port = NULL;
    CLEANUP(curl_freep) char *path = NULL;
    if (!parts || curl_url_set(parts, CURLUPART_URL, url, CURLU_NON_SUPPORT_SCHEME) ||
        curl_url_get(parts, CURLUPART_HOST, &host, 0) ||
        curl_url_get(parts, CURLUPART_PATH, &path, 0) ||
        (path[1] && text_parse_count(path + 1, INT32_MAX, ret_database) < 0))
        return NULL;

    uint64_t number = DEFAULT_PORT;
    if (curl_url_get(parts, CURLUPART_PORT, &port, 0) == CURLUE_OK)
        text_parse_count(port, UINT16_MAX, &number);
    host[strcspn(host, "]")] = '\0';
    return redisConnect(host + (host[0] == '['), (int)number);
}

static redisContext *dial(const char *url, uint64_t *ret_database)
{
    const char *path = string_after(url, "unix://");
    if (!path)
        return dial_tcp(url, ret_database);
    /* hiredis would cut a longer path, and connect to something else. */
    return strlen(path) <= SOCKET_PATH_MAX ? redisConnectUnix(path) : NULL;
}

static bool succeeded(redisReply *reply)
{
    bool good = reply && reply->type != REDIS_REPLY_ERROR;
    freeReplyObject(reply);
    return good;
}

static bool log_in(redisContext *context, const struct secrets *secrets)
{
    if (!secrets->password)
        return true;
    if (!secrets->username)
        return succeeded(redisCommand(context, "AUTH %s", secrets->password));
    return succeeded(redisCommand(context, "AUTH %s %s", secrets->username, secrets->password));
}

static bool connect_link(struct link *link)
{
    uint64_t database = 0;
    CLEANUP(redisFreep) redisContext *context = dial(link->settings->url, &database);
    if (!context)
        return link_fail(link, "expected redis://HOST[:PORT][/DATABASE], or unix:// and a path of "
                               "at most 107 bytes");
    /* The server's error text is not passed on, since it can quote the command with its password.
     */
    if (context->err || !log_in(context, link->secrets))
        return link_fail(link, "%s", context->err ? context->errstr : "the password was refused");
    if (database > 0 && !succeeded(redisCommand(context, "SELECT %d", (int)database)))
        return link_fail(link, "cannot select database %d", (int)database);
    link->connection = MOVE(context);
    return true;
}

/* Does what redisvCommand() does, and counts the bytes that arrive. */
static redisReply *exchange(struct link *link, const char *format, va_list arguments)
{
    redisContext *context = link->connection;
    if (redisvAppendCommand(context, format, arguments) != REDIS_OK)
        return NULL;
    for (int done = 0; !done;)
        if (redisBufferWrite(context, &done) != REDIS_OK)
            return NULL;

    void *reply = NULL;
    while (redisGetReplyFromReader(context, &reply) == REDIS_OK && !reply) {
        size_t before = context->reader->len;
        if (redisBufferRead(context) != REDIS_OK)
            return NULL;
        link_receive(link, context->reader->len - before);
    }
    return reply;
}

/* Returns the reply, or NULL. A connection that the server has closed while it was idle is made
 * again; every command here can be sent twice. */
static redisReply *call(struct link *link, const char *format, ...)
{
    for (bool is_new = false; !is_new;) {
        is_new = !link->connection;
        if (is_new && !connect_link(link))
            return NULL;

        redisContext *context = link->connection;
        va_list arguments;
        va_start(arguments, format);
        CLEANUP(freeReplyObjectp) redisReply *reply = exchange(link, format, arguments);
        va_end(arguments);
        if (reply && reply->type != REDIS_REPLY_ERROR)
            return MOVE(reply);
        link_fail(link, "%s", reply ? reply->str : context->errstr);
        if (reply)
            return NULL;
        redisFree(MOVE(link->connection));
    }
    return NULL;
}

static bool redis_get(struct link *link, const char *name, struct buffer *object)
{
    /* Unlike GET, this command limits the size of the reply. */
    CLEANUP(freeReplyObjectp)
    redisReply *reply = call(link, "GETRANGE %s 0 %d", name, (int)REMOTE_OBJECT_BYTES);
    if (reply && reply->type == REDIS_REPLY_STRING && reply->len <= REMOTE_OBJECT_BYTES)
        buffer_add(object, reply->str, reply->len);
    return reply || string_after(link->error, "WRONGTYPE");
}

static bool redis_put(struct link *link, const char *name, struct span object)
{
    return succeeded(call(link, "SET %s %b EX %d", name, object.data, object.size, OBJECT_SECONDS));
}

static bool redis_refresh(struct link *link, const char *name)
{
    return succeeded(call(link, "EXPIRE %s %d", name, OBJECT_SECONDS));
}

static bool parse_holder(struct link *link, const redisReply *reply, uint64_t *ret_holder)
{
    if (!reply)
        return false;
    if (reply->type == REDIS_REPLY_NIL)
        *ret_holder = 0;
    else if (reply->type != REDIS_REPLY_STRING ||
             text_parse_count(reply->str, UINT64_MAX, ret_holder) < 0)
        return link_fail(link, "the lease holds something other than a token");
    return true;
}

static bool redis_holder(struct link *link, const char *name, uint64_t *ret_holder)
{
    CLEANUP(freeReplyObjectp) redisReply *reply = call(link, "GET %s.lease", name);
    return parse_holder(link, reply, ret_holder);
}

static bool redis_claim(struct link *link, const char *name, uint64_t token, uint64_t *ret_holder)
{
    CLEANUP(freeReplyObjectp)
    redisReply *reply = call(link, "EVAL %s 1 %s.lease %llu %d", claim_script, name,
                             (unsigned long long)token, REMOTE_LEASE_MS);
    return parse_holder(link, reply, ret_holder);
}

static bool redis_renew(struct link *link, const char *name, uint64_t token)
{
    return succeeded(call(link, "EVAL %s 1 %s.lease %llu %d", renew_script, name,
                          (unsigned long long)token, REMOTE_LEASE_MS));
}

static bool redis_release(struct link *link, const char *name, uint64_t token)
{
    return succeeded(
        call(link, "EVAL %s 1 %s.lease %llu", release_script, name, (unsigned long long)token));
}

const struct backend redis_backend = {
    .get = redis_get,
    .put = redis_put,
    .refresh = redis_refresh,
    .holder = redis_holder,
    .claim = redis_claim,
    .renew = redis_renew,
    .release = redis_release,
};
