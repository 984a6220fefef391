/* Redis and Valkey. */
#include "cache/remote/redis/route.h"
#include "cache/remote/wire.h"
#include "proto/base/text.h"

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

/* Takes @command over. Returns its reply if that is no error, or NULL. */
static redisReply *call(struct link *link, struct redis_command command)
{
    CLEANUP(freeReplyObjectp) redisReply *reply = route_call(link, &command);
    redis_command_free(&command);
    return reply && reply->type != REDIS_REPLY_ERROR ? MOVE(reply) : NULL;
}

/* Unlike GET, this command limits the size of the reply. */
static struct redis_command format_get(const char *name, size_t limit)
{
    return redis_format(name, "GETRANGE %s 0 %llu", name, (unsigned long long)limit);
}

static bool take_object(struct link *link, const redisReply *reply, size_t limit,
                        struct buffer *object)
{
    if (reply->type == REDIS_REPLY_STRING && (size_t)reply->len <= limit)
        buffer_add(object, reply->str, reply->len);
    return reply->type != REDIS_REPLY_ERROR || redis_is_error(reply, "WRONGTYPE") ||
           link_fail(link, "%s", reply->str);
}

static bool redis_get(struct link *link, const char *name, struct buffer *object)
{
    CLEANUP(redis_command_free)
    struct redis_command command = format_get(name, REMOTE_OBJECT_BYTES);
    CLEANUP(freeReplyObjectp) redisReply *reply = route_call(link, &command);
    return reply && take_object(link, reply, REMOTE_OBJECT_BYTES, object);
}

static bool redis_get_many(struct link *link, const char *const *names, size_t count, size_t limit,
                           struct buffer *objects)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    struct redis_command *commands = ARENA_NEW(&arena, struct redis_command, count);
    redisReply **replies = ARENA_NEW(&arena, redisReply *, count);
    if (arena.failed)
        return link_fail(link, "%s", strerror(ENOMEM));
    for (size_t i = 0; i < count; i++)
        commands[i] = format_get(names[i], limit);

    bool has_all = route_call_many(link, commands, count, replies);
    for (size_t i = 0; i < count; i++) {
        has_all &= replies[i] && take_object(link, replies[i], limit, &objects[i]);
        freeReplyObjectp(&replies[i]);
        redis_command_free(&commands[i]);
    }
    return has_all;
}

static bool redis_put(struct link *link, const char *name, struct span object)
{
    CLEANUP(freeReplyObjectp)
    redisReply *reply = call(link, redis_format(name, "SET %s %b EX %d", name, object.data,
                                                object.size, OBJECT_SECONDS));
    return reply;
}

static void redis_refresh(struct link *link, const char *name)
{
    CLEANUP(redis_command_free)
    struct redis_command command = redis_format(name, "EXPIRE %s %d", name, OBJECT_SECONDS);
    route_post(link, &command);
}

/* Runs @script on the lease of @name, or reads that if there is no script. In a cluster, the lease
 * need not be on its object's node. */
static redisReply *call_on_lease(struct link *link, const char *name, const char *script,
                                 uint64_t token)
{
    struct lease_name lease = lease_name_of(name);
    return call(link, script ? redis_format(lease.text, "EVAL %s 1 %s %llu %d", script, lease.text,
                                            (unsigned long long)token, REMOTE_LEASE_MS)
                             : redis_format(lease.text, "GET %s", lease.text));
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
    CLEANUP(freeReplyObjectp) redisReply *reply = call_on_lease(link, name, NULL, 0);
    return parse_holder(link, reply, ret_holder);
}

static bool redis_claim(struct link *link, const char *name, uint64_t token, uint64_t *ret_holder)
{
    CLEANUP(freeReplyObjectp) redisReply *reply = call_on_lease(link, name, claim_script, token);
    return parse_holder(link, reply, ret_holder);
}

static bool redis_renew(struct link *link, const char *name, uint64_t token)
{
    CLEANUP(freeReplyObjectp) redisReply *reply = call_on_lease(link, name, renew_script, token);
    return reply;
}

static bool redis_release(struct link *link, const char *name, uint64_t token)
{
    CLEANUP(freeReplyObjectp) redisReply *reply = call_on_lease(link, name, release_script, token);
    return reply;
}

const struct backend redis_backend = {
    .get = redis_get,
    .get_many = redis_get_many,
    .put = redis_put,
    .refresh = redis_refresh,
    .holder = redis_holder,
    .claim = redis_claim,
    .renew = redis_renew,
    .release = redis_release,
};
