/* A daemon that stops answering. poll() is wrapped to add up the waits that the library chooses, so
 * that a busy machine changes no outcome. */
#include "proto/base/system.h"
#include "tests/support/harness.h"

#include "proto/wire/socket.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

static const char plain[] = "kernel void plain(global int *x) { *x = 1; }";
static _Atomic unsigned waited_ms;
static pid_t daemon_pid;

int __real_poll(struct pollfd *fds, nfds_t count, int timeout_ms);
int __wrap_poll(struct pollfd *fds, nfds_t count, int timeout_ms);

int __wrap_poll(struct pollfd *fds, nfds_t count, int timeout_ms)
{
    int ready = __real_poll(fds, count, timeout_ms);
    waited_ms += ready == 0 ? (unsigned)timeout_ms : 0;
    return ready;
}

static void stop(void)
{
    CHECK(kill(daemon_pid, SIGSTOP) == 0 && waitpid(daemon_pid, NULL, WUNTRACED) == daemon_pid);
    waited_ms = 0;
}

static void expect_recovery(jitc_client *client)
{
    while (jitc_blob_set(client, "k", 1, "value", 5) < 0)
        usleep(1000);
    CHECK(jitc_blob_get(client, "k", 1, NULL, 0) == 5);
}

static void expect_every_call_to_fail(jitc_client *client)
{
    jitc_request request = request_for(plain);
    jitc_blob_key key = JITC_BLOB_KEY(.data = "other", .size = 5);
    jitc_result *result;
    jitc_lease *lease;
    jitc_queue *queue;
    jitc_completion done;
    char id[JITC_ID_SIZE];
    int code;
    CHECK(jitc_blob_get(client, "k", 1, NULL, 0) == 0);
    CHECK(jitc_blob_set(client, "k", 1, "", 0) == JITC_ERROR_UNAVAILABLE);
    CHECK(jitc_blob_acquire(client, &key, &result, &lease) == JITC_ERROR_UNAVAILABLE);
    CHECK(jitc_compile(client, &request, &result) == JITC_ERROR_UNAVAILABLE);
    CHECK(jitc_compile_batch(client, (const jitc_request *[]){ &request }, 1, &result, &code) ==
          JITC_ERROR_UNAVAILABLE);
    CHECK(jitc_toolchain_id(client, TARGET, id) == JITC_ERROR_UNAVAILABLE);
    CHECK(strstr(jitc_last_error(), "does not answer"));
    jitc_count_bypass(client, "driver", "reason");
    CHECK(jitc_queue_new(client, &queue) == 0 &&
          jitc_queue_submit(queue, &request, NULL, NULL) == 0);
    CHECK(jitc_queue_next(queue, -1, &done) == 0 && done.code == JITC_ERROR_UNAVAILABLE);
    jitc_queue_free(queue);
}

static void once(UNUSED char **arguments)
{
    size_t descriptors = count_descriptors(getpid());
    jitc_client *first = open_client(), *second = open_client();
    jitc_result *result;
    jitc_lease *lease;
    CHECK(jitc_blob_acquire(second, &JITC_BLOB_KEY(.data = "l", .size = 1), &result, &lease) == 0);
    stop();
    CHECK(jitc_blob_get(first, "k", 1, NULL, 0) == 0 && waited_ms > 0 && waited_ms <= 2000);

    waited_ms = 0;
    CHECK(jitc_lease_commit(lease, "", 0) == JITC_ERROR_UNAVAILABLE);
    jitc_lease_free(lease);
    jitc_client *late = open_client();
    expect_every_call_to_fail(first);
    expect_every_call_to_fail(second);
    expect_every_call_to_fail(late);
    CHECK(waited_ms == 0);

    /* A child that closes all its descriptors backs off too, and finds the daemon again. */
    pid_t child = fork();
    if (child == 0) {
        system_close_from(STDERR_FILENO + 1);
        expect_every_call_to_fail(first);
        CHECK(waited_ms == 0 && kill(daemon_pid, SIGCONT) == 0);
        expect_recovery(first);
        _exit(0);
    }
    CHECK(wait_for_child(child) == 0);
    expect_recovery(late);
    compile_expecting(second, plain, "plain");
    jitc_close(first);
    jitc_close(second);
    jitc_close(late);
    CHECK(count_descriptors(getpid()) == descriptors);
}

static void short_timeouts(UNUSED char **arguments)
{
    jitc_client *client = open_client();
    jitc_request request = request_for(plain);
    jitc_result *result;
    request.timeout_ms = 100;
    stop();
    int r;
    while ((r = jitc_compile(client, &request, &result)) == -ETIMEDOUT)
        CHECK(waited_ms <= 2000);
    CHECK(r == JITC_ERROR_UNAVAILABLE);

    CHECK(kill(daemon_pid, SIGKILL) == 0 && wait_for_child(daemon_pid) == 128 + SIGKILL);
    daemon_pid = start_daemon(NULL);
    CHECK(jitc_blob_set(client, "k", 1, "value", 5) == 0);
    jitc_close(client);
}

static void stop_and_fill_backlog(void)
{
    struct sockaddr_un address;
    CHECK(socket_address(getenv("JITC_SOCKET"), &address) == 0);
    stop();
    for (int r = 0; r == 0;) {
        CLEANUP(closep) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
        CHECK(fd >= 0);
        r = connect(fd, (struct sockaddr *)&address, sizeof(address));
    }
}

static void full_backlog(UNUSED char **arguments)
{
    stop_and_fill_backlog();
    jitc_client *client;
    CHECK(jitc_open(NULL, &client) == JITC_ERROR_UNAVAILABLE && waited_ms <= 2000);
    waited_ms = 0;
    CHECK(jitc_open(NULL, &client) == JITC_ERROR_UNAVAILABLE && waited_ms == 0);
    CHECK(kill(daemon_pid, SIGCONT) == 0);
    while (jitc_open(NULL, &client) < 0)
        usleep(1000);
    expect_recovery(client);
    jitc_close(client);
}

static void *expect_no_client(void *path)
{
    jitc_client *client;
    CHECK(jitc_open(&JITC_OPTIONS(.socket = path), &client) == JITC_ERROR_UNAVAILABLE);
    return NULL;
}

/* Each link to the socket counts as a daemon, and there are more than the library remembers. */
static void many(UNUSED char **arguments)
{
    pthread_t threads[12];
    stop_and_fill_backlog();
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        char *path = text_of("link%zu", i);
        CHECK(symlink(getenv("JITC_SOCKET") ?: "", path) == 0);
        CHECK(pthread_create(&threads[i], NULL, expect_no_client, path) == 0);
    }
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    CHECK(kill(daemon_pid, SIGCONT) == 0);
}

/* A compile and a wait for a lease, both longer than a silent daemon is given. */
static void patience(UNUSED char **arguments)
{
    jitc_client *client = open_client();
    jitc_blob_key key = JITC_BLOB_KEY(.data = "l", .size = 1, .timeout_ms = 2500);
    jitc_request request = request_for(endless_source(0));
    jitc_result *result;
    jitc_lease *lease, *other;
    request.timeout_ms = key.timeout_ms;
    CHECK(jitc_blob_acquire(client, &key, &result, &lease) == 0 && lease);
    pid_t child = fork();
    if (child == 0)
        _exit(jitc_blob_acquire(client, &key, &result, &other) != -ETIMEDOUT);
    CHECK(jitc_compile(client, &request, &result) == -ETIMEDOUT && wait_for_child(child) == 0);
    CHECK(jitc_lease_commit(lease, "", 0) == 0);
    jitc_lease_free(lease);
    jitc_close(client);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        { "once", once },
        { "short-timeouts", short_timeouts },
        { "full-backlog", full_backlog },
        { "many", many },
        { "patience", patience },
        { 0 },
    };
    daemon_pid = start_daemon(NULL);
    int status = run_scenario(scenarios, argc, argv);
    stop_daemon(daemon_pid);
    return status;
}
