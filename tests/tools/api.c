/* The library's calls, each against a real daemon. */
#include "tests/support/harness.h"

#include "proto/limits.h"

#include <poll.h>
#include <signal.h>

static const char plain[] = "kernel void plain(global int *x) { *x = 1; }";
static const char broken[] = "kernel void broken(void) { nonsense; }";

static void bad_arguments(UNUSED char **arguments)
{
    jitc_client *client = open_client();
    jitc_result *result = NULL;
    jitc_request good = request_for(plain);
    jitc_request wrong[] = { good, good, good, good, good, good };
    wrong[0].struct_size = 0;
    wrong[1].source = NULL;
    wrong[2].target = NULL;
    wrong[3].language = 99;
    wrong[4].flags = 1U << 30;
    wrong[5].header_count = 1;
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        CHECK(jitc_compile(client, &wrong[i], &result) == -EINVAL && *jitc_last_error());
    CHECK(jitc_compile(NULL, &good, &result) == -EINVAL &&
          jitc_compile(client, NULL, &result) == -EINVAL);
    CHECK(jitc_compile(client, &good, NULL) == -EINVAL && jitc_open(NULL, NULL) == -EINVAL);

    /* The size alone is refused: not a byte of this source is read. */
    good.source_size = LIMIT_SOURCE_BYTES + 1;
    CHECK(jitc_compile(client, &good, &result) == JITC_ERROR_LIMIT &&
          strstr(jitc_last_error(), "64 MiB"));
    good = request_for(plain);
    good.options = "-frobnicate";
    CHECK(jitc_compile(client, &good, &result) == JITC_ERROR_OPTION &&
          strstr(jitc_last_error(), "-frobnicate"));
    CHECK(!result);
    jitc_close(client);
}

/* Programs built with an older or a newer header. */
static void struct_sizes(UNUSED char **arguments)
{
    jitc_client *client = open_client();
    jitc_result *result;
    struct {
        jitc_request request;
        uint64_t newer;
    } grown = { request_for(plain), 0 };

    grown.request.struct_size = sizeof(grown);
    CHECK(jitc_compile(client, &grown.request, &result) == 0 && !expect_kernel(result, "plain"));
    grown.newer = 1;
    CHECK(jitc_compile(client, &grown.request, &result) == -EINVAL);
    grown.request.struct_size = offsetof(jitc_request, options);
    grown.request.options = "-not-read";
    CHECK(jitc_compile(client, &grown.request, &result) == 0 && expect_kernel(result, "plain"));
    jitc_close(client);
}

static void results(UNUSED char **arguments)
{
    jitc_client *client = open_client();
    jitc_request request = request_for(broken);
    jitc_result *result;
    size_t size;
    for (int i = 0; i < 5; i++) {
        CHECK(jitc_compile(client, &request, &result) == JITC_ERROR_REJECTED);
        CHECK(strstr(jitc_result_log(result), "nonsense") && jitc_result_is_hit(result) == (i > 0));
        CHECK(!jitc_result_binary(result, &size) && size == 0 &&
              !jitc_result_kernel(result, "broken"));
        jitc_result_free(result);
    }

    char first[JITC_ID_SIZE], second[JITC_ID_SIZE];
    CHECK(jitc_toolchain_id(client, "gfx90a:xnack-", first) == 0 && strlen(first) == 64);
    CHECK(jitc_toolchain_id(client, "host", second) == 0 && !string_equal(first, second));
    CHECK(jitc_toolchain_id(client, "z80", second) == JITC_ERROR_OPTION);

    request = request_for(plain);
    CHECK(jitc_compile(client, &request, &result) == 0);
    jitc_close(client);
    const char *binary = jitc_result_binary(result, &size);
    CHECK(size > 4 && memcmp(binary, "\177ELF", 4) == 0 && (uintptr_t)binary % 16 == 0);
    jitc_result_key(result, first);
    CHECK(string_equal(first, digest_format((struct digest[]){ request_key(&request) }).text));
    expect_kernel(result, "plain");
}

static void batch(UNUSED char **arguments)
{
    enum { COUNT = 700, DISTINCT = 5, REJECTED = 300, INVALID = 400 };
    static jitc_request requests[COUNT];
    static const jitc_request *list[COUNT];
    static jitc_result *answers[COUNT];
    static int codes[COUNT];
    for (unsigned i = 0; i < COUNT; i++) {
        requests[i] =
            request_for(i == REJECTED ? broken : text_of("kernel void k%u(void) {}", i % DISTINCT));
        list[i] = i == INVALID ? NULL : &requests[i];
    }

    jitc_client *client = open_client();
    for (int round = 0; round < 2; round++) {
        CHECK(jitc_compile_batch(client, list, COUNT, answers, codes) == JITC_ERROR_REJECTED);
        CHECK(codes[INVALID] == -EINVAL && !answers[INVALID] &&
              codes[REJECTED] == JITC_ERROR_REJECTED);
        jitc_result_free(answers[REJECTED]);
        for (unsigned i = 0; i < COUNT; i++)
            if (i != INVALID && i != REJECTED)
                CHECK(codes[i] == 0 &&
                      (expect_kernel(answers[i], text_of("k%u", i % DISTINCT)) || round == 0));
    }
    CHECK(read_counter(client, "compiles") == DISTINCT + 1);
    CHECK(read_counter(client, "hits") == 2 * (COUNT - 1) - (DISTINCT + 1));
    jitc_close(client);
}

static jitc_completion next_by_polling(jitc_queue *queue)
{
    jitc_completion done;
    int r;
    do
        CHECK(poll(&(struct pollfd){ .fd = jitc_queue_fd(queue), .events = POLLIN }, 1, 60000) ==
              1);
    while ((r = jitc_queue_next(queue, 0, &done)) == -EAGAIN);
    CHECK(r == 0);
    return done;
}

/* For a daemon with one slot, which an endless compile holds while the others queue up. */
static void priorities(UNUSED char **arguments)
{
    static const int32_t ranks[] = { 0, 5, -3, 9 };
    static const size_t order[] = { 3, 1, 0, 2 };
    jitc_client *client = open_client();
    jitc_queue *queue;
    uint64_t blocker;
    jitc_request request = request_for(endless_source(0));
    CHECK(jitc_queue_new(client, &queue) == 0 &&
          jitc_queue_submit(queue, &request, NULL, &blocker) == 0);
    wait_for_jobs(client, "compiling", 1);

    for (size_t i = 0; i < COUNT_OF(ranks); i++) {
        char *source = text_of("kernel void k%zu(void) {}", i);
        request = request_for(source);
        request.priority = ranks[i];
        CHECK(jitc_queue_submit(queue, &request, NULL, NULL) == 0);
        memset(source, '!', strlen(source));
        wait_for_jobs(client, "queued", i + 1);
    }

    CHECK(jitc_queue_cancel(queue, blocker) == 0);
    CHECK(jitc_queue_cancel(queue, blocker) == -ENOENT);
    jitc_completion done = next_by_polling(queue);
    CHECK(done.id == blocker && done.code == -ECANCELED && !done.result);
    for (size_t i = 0; i < COUNT_OF(order); i++)
        expect_kernel(next_by_polling(queue).result, text_of("k%zu", order[i]));

    CHECK(jitc_queue_next(queue, 0, &done) == -ENOENT);
    CHECK(poll(&(struct pollfd){ .fd = jitc_queue_fd(queue), .events = POLLIN }, 1, 0) == 0);
    jitc_queue_free(queue);
    jitc_close(client);
}

/* For long enough that the daemon saves its counters while some are being read. */
static void statistics(UNUSED char **arguments)
{
    jitc_client *client = open_client();
    uint64_t end = now_us() + 2500 * US_PER_MS;
    for (uint64_t count = 1; now_us() < end; count++) {
        jitc_count_bypass(client, "driver", "reason");
        CHECK(read_counter(client, "passed.reason") == count);
    }
    jitc_close(client);
}

static void timeout(UNUSED char **arguments)
{
    jitc_client *client = open_client();
    jitc_result *result;
    jitc_request request = request_for(endless_source(0));
    request.timeout_ms = 300;
    CHECK(jitc_compile(client, &request, &result) == -ETIMEDOUT);
    wait_for_jobs(client, "compiling", 0);
    compile_expecting(client, plain, "plain");
    jitc_close(client);
}

static void keep_message(void *context, UNUSED enum jitc_log_level level, const char *message)
{
    buffer_printf(context, "%s\n", message);
}

static void restart(UNUSED char **arguments)
{
    CLEANUP(buffer_free) struct buffer log = { 0 };
    jitc_client *client;
    jitc_result *result;
    jitc_request request = request_for(plain);
    pid_t daemon = start_daemon(NULL);
    CHECK(jitc_open(&JITC_OPTIONS(.log = keep_message, .log_context = &log), &client) == 0);
    for (int i = 0; i < 4; i++)
        compile_expecting(client, plain, "plain");
    CHECK(read_counter(client, "entries") == 1);

    /* The entry is in shared memory, which must stop serving the moment that its daemon dies. */
    CHECK(kill(daemon, SIGKILL) == 0 && wait_for_child(daemon) == 128 + SIGKILL);
    CHECK(jitc_compile(client, &request, &result) == JITC_ERROR_UNAVAILABLE);
    CHECK(strstr(buffer_string(&log), "no daemon answers"));

    daemon = start_daemon(NULL);
    CHECK(compile_expecting(client, plain, "plain"));
    jitc_close(client);
    stop_daemon(daemon);
}

static void shared_memory(UNUSED char **arguments)
{
    pid_t daemon = start_daemon(NULL);
    jitc_client *client = open_client();
    jitc_result *result;
    jitc_request request = request_for(plain);
    for (int i = 0; i < 1001; i++)
        compile_expecting(client, plain, "plain");
    CHECK(read_counter(client, "hits") == 1000);

    struct purge_message everything = { .filter.uid = geteuid() };
    CHECK(client_call(client, MESSAGE_PURGE, &everything, NULL, NULL) == 0);
    CHECK(!compile_expecting(client, plain, "plain"));
    for (int i = 0; i < 20; i++)
        compile_expecting(client, plain, "plain");

    /* A stopped daemon shows that hits need no round trip. They end soon, since it no longer
     * vouches for the toolchain, and then the client must not wait for it for long. */
    CHECK(kill(daemon, SIGSTOP) == 0);
    unsigned hits = 0;
    for (; jitc_compile(client, &request, &result) == 0; poll(NULL, 0, 1))
        hits += expect_kernel(result, "plain");
    CHECK(hits > 3 && strstr(jitc_last_error(), "does not answer"));
    CHECK(kill(daemon, SIGCONT) == 0);
    jitc_close(client);
    stop_daemon(daemon);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        { "bad-arguments", bad_arguments },
        { "struct-sizes", struct_sizes },
        { "results", results },
        { "batch", batch },
        { "priorities", priorities },
        { "timeout", timeout },
        { "statistics", statistics },
        { "restart", restart },
        { "shared-memory", shared_memory },
        { 0 },
    };
    return run_scenario(scenarios, argc, argv);
}
