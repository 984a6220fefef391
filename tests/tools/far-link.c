/* A proxy on loopback that makes a server seem far away and unreliable.
 *
 *     far-link PORT|SOCKET DELAY_MS FAILING_PERCENT SEED [READS WRITES]
 *
 * It listens on a free port and connects to PORT on loopback, or to a Unix SOCKET. Bytes take half
 * of DELAY_MS each way, however many are under way, and a new connection costs one round trip more.
 *
 * A request is whatever a client sends after the server has last spoken, so a pipeline counts once,
 * and so does each flight of a TLS handshake. One that fails is dropped with its connection, before
 * or after the server has acted on it. In plain HTTP it may instead get status 503, 500 or 429.
 * So that it can stand for S3, HTTP's requests past READS or WRITES a second get 503.
 *
 * Each event is a line on standard output: "listening on PORT", "connection", "request" (with the
 * method and path, in HTTP), and "failed" with the manner. */
#include "proto/base/text.h"
#include "proto/wire/socket.h"

#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/param.h>
#include <utlist.h>

enum fate { PASSED, LOST_REQUEST, LOST_ANSWER, STATUS_503, STATUS_500, STATUS_429, FATES };

static const char *const fate_names[] = {
    [LOST_REQUEST] = "before the server",   [LOST_ANSWER] = "after the server",
    [STATUS_503] = "503 Slow Down",         [STATUS_500] = "500 Internal Server Error",
    [STATUS_429] = "429 Too Many Requests",
};

struct chunk {
    uint64_t due;
    enum fate fate;
    size_t size; /* 0 at the end of the stream */
    struct chunk *prev, *next;
    char data[64 * KIB];
};

struct connection {
    int client, server;
    uint64_t established;
    bool is_http;
    atomic_bool server_spoke_last;
    atomic_bool loses_answer;
};

static const char *target;
static uint64_t delay_us, failing_percent;

static struct limit {
    uint64_t per_second; /* 0 if there is none */
    _Atomic uint64_t busy_until;
} reads, writes;

/* A limit lets a second's worth through at once. */
static bool admits(struct limit *limit)
{
    uint64_t now = now_us(), busy_until = limit->busy_until;
    while (limit->per_second > 0 && busy_until < now + US_PER_S)
        if (atomic_compare_exchange_weak(&limit->busy_until, &busy_until,
                                         MAX(busy_until, now) + US_PER_S / limit->per_second))
            return true;
    return limit->per_second == 0;
}

static struct sockaddr_in loopback(uint64_t port)
{
    return (struct sockaddr_in){ .sin_family = AF_INET,
                                 .sin_port = htons((uint16_t)port),
                                 .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
}

static int connect_to_target(void)
{
    uint64_t number = 0;
    bool is_port = text_parse_count(target, UINT16_MAX, &number) == 0;
    struct sockaddr_in port = loopback(number);
    struct sockaddr_un path;
    CLEANUP(closep) int fd = socket(is_port ? AF_INET : AF_UNIX, SOCK_STREAM, 0);
    if (fd < 0 || (!is_port && socket_address(target, &path) < 0))
        return -1;
    int r = is_port ? connect(fd, (struct sockaddr *)&port, sizeof(port))
                    : connect(fd, (struct sockaddr *)&path, sizeof(path));
    return r == 0 ? MOVE_FD(fd) : -1;
}

/* Logs the request that @chunk begins, if it begins one, and draws its fate. */
static enum fate judge(struct connection *connection, struct chunk *chunk)
{
    if (chunk->size == 0 || !atomic_exchange(&connection->server_spoke_last, false))
        return PASSED;
    const char *version = memmem(chunk->data, MIN(chunk->size, KIB), " HTTP/1.1\r\n", 11);
    connection->is_http |= version != NULL;
    if (connection->is_http && !version)
        return PASSED; /* a body, after "100 Continue" */

    printf("request %.*s\n", version ? (int)(version - chunk->data) : 0, chunk->data);
    enum fate fate = PASSED;
    if (version && !admits(memcmp(chunk->data, "GET ", 4) == 0 ? &reads : &writes))
        fate = STATUS_503;
    else if ((uint64_t)random() % 100 < failing_percent)
        fate = LOST_REQUEST + random() % ((version ? FATES : STATUS_503) - LOST_REQUEST);
    if (fate != PASSED)
        printf("failed %s\n", fate_names[fate]);
    return fate;
}

static struct chunk *receive(struct connection *connection, int from)
{
    struct chunk *chunk = malloc(sizeof(*chunk));
    if (!chunk)
        err(EXIT_FAILURE, "malloc");
    ssize_t size = read(from, chunk->data, sizeof(chunk->data));
    chunk->size = size > 0 ? (size_t)size : 0;
    chunk->due = MAX(now_us(), connection->established) + delay_us / 2;
    if (from == connection->client) {
        chunk->fate = judge(connection, chunk);
    } else {
        chunk->fate = connection->loses_answer ? LOST_REQUEST : PASSED;
        connection->server_spoke_last = true;
    }
    return chunk;
}

/* Returns whether the connection goes on. */
static bool deliver(struct connection *connection, const struct chunk *chunk, int to)
{
    if (chunk->fate >= STATUS_503) {
        usleep((useconds_t)delay_us / 2);
        dprintf(connection->client, "HTTP/1.1 %s\r\nContent-Length: 0\r\nConnection: close\r\n\r\n",
                fate_names[chunk->fate]);
        return false;
    }
    if (chunk->fate == LOST_ANSWER)
        connection->loses_answer = true;
    return chunk->size > 0 && chunk->fate != LOST_REQUEST &&
           write(to, chunk->data, chunk->size) == (ssize_t)chunk->size;
}

static void carry(struct connection *connection, int from, int to)
{
    struct chunk *queue = NULL;
    struct pollfd input = { .fd = from, .events = POLLIN };
    for (bool goes_on = true; goes_on;) {
        uint64_t now = now_us(), wait = queue && queue->due > now ? queue->due - now : 0;
        struct timespec timeout = { (time_t)(wait / US_PER_S), (long)(wait % US_PER_S) * 1000 };
        if (queue && wait == 0) {
            CLEANUP(freep) struct chunk *chunk = queue;
            DL_DELETE(queue, chunk);
            goes_on = deliver(connection, chunk, to);
        } else if (ppoll(&input, 1, queue ? &timeout : NULL, NULL) > 0) {
            struct chunk *chunk = receive(connection, from);
            DL_APPEND(queue, chunk);
            if (chunk->size == 0)
                input.fd = -1;
        }
    }
    shutdown(from, SHUT_RDWR);
    shutdown(to, SHUT_RDWR);
    struct chunk *chunk, *next;
    DL_FOREACH_SAFE (queue, chunk, next)
        free(chunk);
}

static void *carry_answers(void *context)
{
    struct connection *connection = context;
    carry(connection, connection->server, connection->client);
    return NULL;
}

static void *serve(void *context)
{
    CLEANUP(freep) struct connection *connection = context;
    pthread_t answers;
    connection->server = connect_to_target();
    setsockopt(connection->client, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    setsockopt(connection->server, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    if (connection->server >= 0 && pthread_create(&answers, NULL, carry_answers, connection) == 0) {
        carry(connection, connection->client, connection->server);
        pthread_join(answers, NULL);
    }
    closep(&connection->client);
    closep(&connection->server);
    return NULL;
}

int main(int argc, char **argv)
{
    uint64_t delay_ms, seed;
    if ((argc != 5 && argc != 7) || text_parse_count(argv[2], UINT16_MAX, &delay_ms) < 0 ||
        text_parse_count(argv[3], 100, &failing_percent) < 0 ||
        text_parse_count(argv[4], UINT32_MAX, &seed) < 0 ||
        (argc == 7 && (text_parse_count(argv[5], US_PER_S, &reads.per_second) < 0 ||
                       text_parse_count(argv[6], US_PER_S, &writes.per_second) < 0)))
        errx(2, "usage: far-link PORT|SOCKET DELAY_MS FAILING_PERCENT SEED [READS WRITES]");
    target = argv[1];
    delay_us = delay_ms * US_PER_MS;
    srandom((unsigned)seed);
    signal(SIGPIPE, SIG_IGN);
    setlinebuf(stdout);

    struct sockaddr_in address = loopback(0);
    socklen_t size = sizeof(address);
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, size) < 0 ||
        listen(listener, SOMAXCONN) < 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) < 0)
        err(EXIT_FAILURE, "cannot listen");
    printf("listening on %d\n", ntohs(address.sin_port));

    for (;;) {
        struct connection *connection = calloc(1, sizeof(*connection));
        pthread_t thread;
        if (!connection || (connection->client = accept(listener, NULL, NULL)) < 0)
            err(EXIT_FAILURE, "cannot accept");
        puts("connection");
        connection->established = now_us() + delay_us;
        connection->server_spoke_last = true;
        if (pthread_create(&thread, NULL, serve, connection) != 0)
            errx(EXIT_FAILURE, "cannot start a thread");
        pthread_detach(thread);
    }
}
