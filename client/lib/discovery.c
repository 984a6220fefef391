#include "client/lib/discovery.h"

#include "client/lib/silence.h"
#include "client/lib/spawn.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>

#define START_TURN_WAIT_US (5 * US_PER_S)
#define RETRY_MS 2

static bool nobody_listens(int code)
{
    return code == -ENOENT || code == -ECONNREFUSED;
}

/* A full backlog means a crowd of clients, or a daemon that has been stopped for a long time. */
static int connect_to(struct connection *connection, const char *path)
{
    uint64_t deadline = now_us() + SILENCE_PING_TIMEOUT_US;
    int r;
    while ((r = connection_open(connection, path)) == -EAGAIN && !silence_lasts(path)) {
        if (now_us() > deadline) {
            silence_begin(path);
            break;
        }
        poll(NULL, 0, RETRY_MS);
    }
    return r;
}

/* Clients take turns through a lock on the socket's folder, so that a crowd starts one daemon. That
 * only saves work: daemons exclude each other by themselves. */
static int start_and_connect(struct connection *connection, const jitc_client *client,
                             const char *path)
{
    char folder[PATH_MAX];
    path_folder(path, folder);
    CLEANUP(closep) int turn = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    uint64_t deadline = now_us() + START_TURN_WAIT_US;
    bool our_turn;
    int code;
    do {
        our_turn =
            flock(turn, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK || now_us() > deadline;
        code = connect_to(connection, path);
    } while (nobody_listens(code) && !our_turn && poll(NULL, 0, RETRY_MS) <= 0);

    if (nobody_listens(code)) {
        client_log(client, JITC_LOG_INFO, "starting a daemon at %s", path);
        char complaint[ERROR_TEXT_BYTES];
        int r = spawn_daemon(path, complaint);
        code = connect_to(connection, path);
        if (nobody_listens(code) && r < 0)
            error_set(code, "no daemon answers at %s, and none could be started: %s", path,
                      complaint);
    }
    /* A child that another thread has forked would keep the lock past close(). */
    flock(turn, LOCK_UN);
    return code;
}

static int refuse_folder(int code, const char *path)
{
    return error_set(code, "the folder of %s cannot be used: %s", path,
                     code == -EPERM ? "it is not yours alone" : jitc_strerror(code));
}

static int find_and_connect(struct connection *connection, const jitc_client *client)
{
    if (client->socket) {
        int code = connect_to(connection, client->socket);
        return nobody_listens(code) && client->autostart
                   ? start_and_connect(connection, client, client->socket)
                   : code;
    }

    char user_path[PATH_MAX];
    socket_user_path(user_path);
    int code = socket_check_user_folder(user_path, false) ?: connect_to(connection, user_path);
    if (code == 0 || connect_to(connection, SYSTEM_SOCKET) == 0)
        return 0;

    int r = socket_check_user_folder(user_path, client->autostart);
    if (r < 0 && r != -ENOENT)
        return refuse_folder(r, user_path);
    if (!client->autostart)
        return error_set(code, "no daemon answers at %s or %s", user_path, SYSTEM_SOCKET);
    return start_and_connect(connection, client, user_path);
}

/* This goes out with the first request, and has no reply. */
static void name_program(struct connection *connection)
{
    struct program_message program;
    if (digest_parse(secure_getenv(PROGRAM_VARIABLE) ?: "", &program.name))
        channel_queue(&connection->channel, MESSAGE_PROGRAM, 0, &program);
}

int discovery_connect(struct connection *connection, const jitc_client *client)
{
    if (find_and_connect(connection, client) == 0) {
        name_program(connection);
        return 0;
    }
    client_log(client, JITC_LOG_ERROR, "%s", jitc_last_error());
    return JITC_ERROR_UNAVAILABLE;
}
