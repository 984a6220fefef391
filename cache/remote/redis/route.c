#include "cache/remote/redis/route.h"

#include "cache/remote/redis/pool.h"
#include "cache/remote/redis/slots.h"
#include "proto/base/text.h"

#define MAX_REDIRECTIONS 5
#define MAX_PIPELINES 8
#define ASKING "*1\r\n$6\r\nASKING\r\n"
#define CLUSTER_SLOTS "*2\r\n$7\r\nCLUSTER\r\n$5\r\nSLOTS\r\n"

/* A command's way to its node. */
struct route {
    struct link *link;
    struct redis_url url;
    bool avoids_pool;
    struct redis_address address;
    enum { DIRECTLY, AFTER_MOVED, AFTER_ASK } step;
};

static bool start(struct route *route, const struct redis_command *command)
{
    if (!redis_url_parse(route->link->settings->url, &route->url))
        return link_fail(route->link, "expected redis[s]://HOST[:PORT][/DATABASE], or unix:// and "
                                      "a path of at most 107 bytes");
    if (!command->text)
        return link_fail(route->link, "%s", strerror(ENOMEM));
    route->step = DIRECTLY;
    route->address = route->url.address;
    slots_find(slots_of_key(command->key), &route->address);
    return true;
}

static struct redis_connection *reach(const struct route *route)
{
    bool is_gone = false;
    struct redis_connection *connection = route->avoids_pool ? NULL : pool_take(&route->address);
    if (!connection)
        connection = redis_connect(route->link, &route->url, &route->address, &is_gone);
    /* In a cluster, a replica may be about to take the node's place. */
    if (is_gone)
        route->link->is_passing = slots_avoid(&route->address);
    return connection;
}

/* One key that has moved is a sign of many, so the whole map is asked for. A user who may not ask
 * for it learns a slot at a time. */
static bool send_after_move(const struct route *route, struct redis_connection *connection,
                            const struct redis_command *command)
{
    slots_assign(slots_of_key(command->key), &route->address);
    if (!redis_send(route->link, connection, span_of_string(CLUSTER_SLOTS)) ||
        !redis_send(route->link, connection, redis_text(command)))
        return false;
    CLEANUP(freeReplyObjectp) redisReply *map = redis_receive(route->link, connection);
    if (map)
        slots_learn(map, &route->address);
    return map;
}

static bool send_command(const struct route *route, struct redis_connection *connection,
                         const struct redis_command *command)
{
    if (route->step == AFTER_MOVED)
        return send_after_move(route, connection, command);
    if (route->step == AFTER_ASK && !redis_post(route->link, connection, span_of_string(ASKING)))
        return false;
    return redis_send(route->link, connection, redis_text(command));
}

static redisReply *ask_node(const struct route *route, const struct redis_command *command)
{
    CLEANUP(redis_closep) struct redis_connection *connection = reach(route);
    if (!connection || !send_command(route, connection, command))
        return NULL;
    redisReply *reply = redis_receive(route->link, connection);
    /* A primary that has become a replica may have handed its host name on. */
    if (reply && !redis_is_error(reply, "READONLY"))
        pool_return(&route->address, MOVE(connection));
    return reply;
}

static bool is_redirection(const redisReply *reply)
{
    return redis_is_error(reply, "MOVED ") || redis_is_error(reply, "ASK ");
}

/* Takes "MOVED SLOT HOST:PORT" or "ASK SLOT HOST:PORT". */
static bool redirect(struct route *route, const redisReply *reply)
{
    const char *host = strrchr(reply->str, ' '), *colon = strrchr(reply->str, ':');
    uint64_t port;
    if (!is_redirection(reply) || !colon || colon < host ||
        text_parse_count(colon + 1, UINT16_MAX, &port) < 0)
        return false;
    route->step = redis_is_error(reply, "ASK ") ? AFTER_ASK : AFTER_MOVED;
    return redis_address_make(span_of(host + 1, (size_t)(colon - host - 1)), (long long)port,
                              &route->address, &route->address);
}

static bool is_final(const redisReply *reply)
{
    return !is_redirection(reply) && !redis_is_busy(reply);
}

static redisReply *try_once(struct route *route, const struct redis_command *command)
{
    if (!start(route, command))
        return NULL;
    for (unsigned redirections = 0;; redirections++) {
        CLEANUP(freeReplyObjectp) redisReply *reply = ask_node(route, command);
        if (!reply || reply->type != REDIS_REPLY_ERROR)
            return MOVE(reply);
        link_fail(route->link, "%s", reply->str);
        if (is_final(reply))
            return MOVE(reply);
        route->link->is_passing = true;
        if (redirections == MAX_REDIRECTIONS || !redirect(route, reply))
            return NULL;
    }
}

redisReply *route_call(struct link *link, const struct redis_command *command)
{
    struct route route = { .link = link };
    redisReply *reply;
    for (unsigned tries = 1; !(reply = try_once(&route, command)); tries++) {
        if (!link_pause(link, tries))
            return NULL;
        /* The idle connections may all be as dead as the last, but a new one has more steps that
         * can fail. So they take turns. */
        route.avoids_pool = !route.avoids_pool;
    }
    link_advance(link);
    return reply;
}

void route_post(struct link *link, const struct redis_command *command)
{
    struct route route = { .link = link };
    CLEANUP(redis_closep)
    struct redis_connection *connection = start(&route, command) ? reach(&route) : NULL;
    if (connection && redis_post(link, connection, redis_text(command)))
        pool_return(&route.address, MOVE(connection));
}

/* The commands that still lack a reply, sorted by node. */
struct pipelines {
    const struct redis_command *commands;
    redisReply **replies;
    size_t count;
    size_t *nodes; /* for each command, an index into @routes, or SIZE_MAX */
    struct route *routes;
};

/* What fails here is left without a reply. */
static bool run_pipeline(struct link *link, void *context, size_t node)
{
    const struct pipelines *all = context;
    struct route route = all->routes[node];
    route.link = link;
    CLEANUP(buffer_free) struct buffer text = { 0 };
    for (size_t i = 0; i < all->count; i++)
        if (all->nodes[i] == node)
            buffer_add(&text, all->commands[i].text, all->commands[i].size);
    CLEANUP(redis_closep) struct redis_connection *connection = reach(&route);
    if (!connection || text.failed || !redis_send(link, connection, buffer_span(&text)))
        return true;

    for (size_t i = 0; i < all->count; i++) {
        if (all->nodes[i] != node)
            continue;
        CLEANUP(freeReplyObjectp) redisReply *reply = redis_receive(link, connection);
        if (!reply)
            return true;
        if (is_final(reply))
            all->replies[i] = MOVE(reply);
    }
    pool_return(&route.address, MOVE(connection));
    return true;
}

static void run_pipelines(struct link *link, const struct redis_command *commands, size_t count,
                          redisReply **replies)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    struct pipelines all = { commands, replies, count, ARENA_NEW(&arena, size_t, count),
                             ARENA_NEW(&arena, struct route, count) };
    size_t node_count = 0;
    for (size_t i = 0; i < count && !arena.failed; i++) {
        struct route *route = &all.routes[node_count];
        route->link = link;
        all.nodes[i] = SIZE_MAX;
        if (replies[i] || !start(route, &commands[i]))
            continue;
        for (all.nodes[i] = 0;
             !redis_address_equal(&all.routes[all.nodes[i]].address, &route->address);)
            all.nodes[i]++;
        node_count += all.nodes[i] == node_count;
    }
    link_in_parallel(link, node_count, run_pipeline, &all);
}

/* A command that a pipeline has left over goes by itself. That waits out its fault, or learns the
 * cluster's map, for all the others. */
bool route_call_many(struct link *link, const struct redis_command *commands, size_t count,
                     redisReply **replies)
{
    for (size_t i = 0, pipelines = 0; i < count; i++) {
        if (!replies[i] && pipelines++ < MAX_PIPELINES)
            run_pipelines(link, commands, count, replies);
        while (i < count && replies[i])
            i++;
        if (i < count && !(replies[i] = route_call(link, &commands[i])))
            return false;
    }
    return true;
}
