/* jitc-remote: serves one jitcd on REMOTE_FD, with a thread for each request under way. */
#include "cache/remote/tier.h"
#include "proto/base/log.h"
#include "proto/wire/channel.h"
#include "proto/wire/socket.h"

#include <curl/curl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>

/* One request of jitcd's, from its arrival until its thread has replied. */
struct exchange {
    struct arena arena;
    struct frame frame;
    struct remote_request request;
};

static struct arena configuration;
static struct remote_settings settings;
static struct secrets secrets;
static const char *configuration_problem;

static pthread_mutex_t replies_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct channel replies;

/* Other threads may be inside a library, so no exit handler may run. jitcd sees the connection
 * close, and goes on without the remote. */
static _Noreturn void quit(int error)
{
    if (error == -ECONNRESET || error == -EPIPE)
        _exit(EXIT_SUCCESS);
    log_error("cannot serve jitcd: %s", strerror(-error));
    _exit(EXIT_FAILURE);
}

static void check(int r)
{
    if (r < 0)
        quit(r);
}

static void send_reply(enum remote_message type, uint32_t id, const struct remote_reply *reply)
{
    pthread_mutex_lock(&replies_mutex);
    check(channel_queue_as(&replies, type, id, &remote_reply_schema, reply));
    check(channel_drain(&replies, NO_DEADLINE));
    channel_trim(&replies);
    pthread_mutex_unlock(&replies_mutex);
}

static void send_progress(uint32_t id)
{
    send_reply(REMOTE_PROGRESS, id, &(struct remote_reply){ 0 });
}

static void *answer(void *context)
{
    CLEANUP(freep) struct exchange *exchange = context;
    struct link link = { .settings = &settings,
                         .secrets = &secrets,
                         .on_progress = send_progress,
                         .id = exchange->frame.id,
                         .timeout_us = exchange->request.timeout_us,
                         .deadline = now_us() + exchange->request.timeout_us };
    struct remote_reply reply = { .failure = configuration_problem };
    if (!reply.failure)
        reply = tier_serve(&link, exchange->frame.type, &exchange->request, &exchange->arena);

    send_reply(REMOTE_REPLY, exchange->frame.id, &reply);
    arena_free(&exchange->arena);
    return NULL;
}

static void take_request(struct channel *requests)
{
    struct exchange *exchange = calloc(1, sizeof(*exchange));
    if (!exchange)
        quit(-ENOMEM);
    check(channel_receive(requests, NO_DEADLINE, &exchange->frame));
    check(exchange->frame.type > REMOTE_CONFIGURE && exchange->frame.type < REMOTE_REPLY
              ? 0
              : -EBADMSG);
    check(frame_keep(&exchange->frame, &exchange->arena));
    check(schema_decode(&remote_request_schema, exchange->frame.body, &exchange->arena,
                        &exchange->request));
    channel_trim(requests);

    pthread_t thread;
    check(-pthread_create(&thread, NULL, answer, exchange));
    pthread_detach(thread);
}

static void configure(struct channel *requests)
{
    struct frame frame;
    check(channel_receive(requests, NO_DEADLINE, &frame));
    check(frame.type == REMOTE_CONFIGURE ? frame_keep(&frame, &configuration) : -EBADMSG);
    check(schema_decode(&remote_settings_schema, frame.body, &configuration, &settings));
    configuration_problem = remote_settings_problem(&settings);
    if (!configuration_problem)
        configuration_problem = secrets_load(&settings, &configuration, &secrets);
}

/* The peer can publish in any user's name, so it must be our own user or root. */
static bool peer_is_trusted(void)
{
    uint32_t uid;
    return socket_peer_uid(REMOTE_FD, &uid) == 0 && (uid == geteuid() || uid == 0);
}

int main(void)
{
    log_init(LOG_INFO);
    if (!peer_is_trusted()) {
        log_error("this program serves only jitcd, running as the same user");
        return EXIT_FAILURE;
    }
    prctl(PR_SET_DUMPABLE, 0); /* a core file would hold the secrets */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGINT, SIG_IGN); /* a jitcd that is interrupted still has entries to publish */
    check(curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK ? 0 : -EIO);

    struct channel requests;
    channel_init(&requests, REMOTE_FD);
    channel_init(&replies, REMOTE_FD);
    configure(&requests);
    for (;;)
        take_request(&requests);
}
