/* Many clients at once, and clients that stall, fork or go away. */
#include "proto/base/system.h"
#include "tests/support/harness.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>

#define MAX_THREADS 64

static const char cold_source[] = "kernel void cold(global float *x) { *x = sin(*x); }\n";
static jitc_client *client;
static pthread_barrier_t start_line;

static void *ask_cold(void *ret_digest)
{
    jitc_request request = request_for(cold_source);
    jitc_result *result;
    size_t size;
    pthread_barrier_wait(&start_line);
    CHECK(jitc_compile(client, &request, &result) == 0);
    const void *binary = jitc_result_binary(result, &size);
    *(struct digest *)ret_digest = digest_of(binary, size);
    expect_kernel(result, "cold");
    return NULL;
}

static void run_threads(unsigned count, void *(*run)(void *), struct digest *slots)
{
    pthread_t threads[MAX_THREADS];
    CHECK(count <= MAX_THREADS && pthread_barrier_init(&start_line, NULL, count) == 0);
    for (unsigned i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], NULL, run, &slots[i]) == 0);
    for (unsigned i = 0; i < count; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
}

/* Prints the digest of each thread's answer. */
static void one_key(char **arguments)
{
    struct digest answers[MAX_THREADS];
    unsigned count = number_of(arguments[0]);
    client = open_client();
    run_threads(count, ask_cold, answers);
    for (unsigned i = 0; i < count; i++)
        puts(digest_format(&answers[i]).text);
    jitc_close(client);
}

static bool compile_numbered(unsigned number)
{
    char name[16];
    char source[64];
    snprintf(name, sizeof(name), "k%u", number);
    snprintf(source, sizeof(source), "kernel void %s(void) {}", name);
    return compile_expecting(client, source, name);
}

static void many_keys(char **arguments)
{
    client = open_client();
    for (unsigned i = 0; i < number_of(arguments[0]); i++)
        compile_numbered(i);
    jitc_close(client);
}

static jitc_result *shared_result;

static void *mix(void *slot)
{
    uint64_t seed = (uintptr_t)slot % 4096 + 1;
    pthread_barrier_wait(&start_line);
    CHECK(jitc_result_kernel(shared_result, "cold"));
    for (int i = 0; i < 300; i++) {
        uint32_t number = random_below(&seed, 8);
        uint32_t value = number;
        compile_numbered(number);
        CHECK(i % 50 != 0 ||
              jitc_blob_set(client, &number, sizeof(number), &value, sizeof(value)) == 0);
        jitc_blob_get(client, &number, sizeof(number), &value, sizeof(value));
        CHECK(value == number);
    }
    return NULL;
}

/* More threads than a client keeps connections for, sharing it and one result. */
static void threads(UNUSED char **arguments)
{
    struct digest slots[40];
    size_t descriptors = count_descriptors(getpid());
    jitc_request request = request_for(cold_source);
    client = open_client();
    CHECK(jitc_compile(client, &request, &shared_result) == 0);
    run_threads(COUNT_OF(slots), mix, slots);
    CHECK(read_counter(client, "compiles") == 9);
    jitc_result_free(shared_result);
    jitc_close(client);
    CHECK(count_descriptors(getpid()) == descriptors);
}

static void reuse_descriptors(unsigned number)
{
    system_close_from(STDERR_FILENO + 1);
    int fds[8];
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        fds[i] = open("victim", O_RDWR | O_CREAT | O_APPEND, 0644);
    compile_numbered(0);
    compile_numbered(number);
    jitc_close(client);

    struct stat status;
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        CHECK(fstat(fds[i], &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 0);
}

static void fork_and_close(UNUSED char **arguments)
{
    client = open_client();
    for (int i = 0; i < 4; i++)
        compile_numbered(0);

    for (unsigned closes = 0; closes < 2; closes++) {
        pid_t child = fork();
        if (child == 0) {
            if (closes)
                reuse_descriptors(1);
            else
                compile_numbered(2);
            _exit(0);
        }
        compile_numbered(3 + closes);
        CHECK(wait_for_child(child) == 0);
    }
    reuse_descriptors(5);
}

/* Leads a compile as far as its first header, and then does nothing more. */
static void stall(char **arguments)
{
    CLEANUP(buffer_free) struct buffer source = { 0 };
    CHECK(buffer_read_file(&source, arguments[0], MIB) == 0);
    unsigned count = arguments[1] ? number_of(arguments[1]) : 1;
    jitc_queue *queue;
    client = open_client();
    CHECK(jitc_queue_new(client, &queue) == 0);
    for (unsigned i = 0; i < count; i++) {
        jitc_request request = request_for(source.data);
        request.name = arguments[0];
        request.options = i ? text_of("-DN=%u", i) : NULL;
        CHECK(jitc_queue_submit(queue, &request, NULL, NULL) == 0);
    }
    pause();
}

/* Keeps this many compiles waiting that will not end. */
static void hog(char **arguments)
{
    jitc_queue *queue;
    client = open_client();
    CHECK(jitc_queue_new(client, &queue) == 0);
    for (unsigned i = 0; i < number_of(arguments[0]); i++) {
        jitc_request request = request_for(endless_source(i));
        CHECK(jitc_queue_submit(queue, &request, NULL, NULL) == 0);
    }
    jitc_completion done;
    CHECK(jitc_queue_next(queue, -1, &done) == 0);
    fprintf(stderr, "%s\n", jitc_last_error());
    _exit(3);
}

static void print_endless(UNUSED char **arguments)
{
    fputs(endless_source(0), stdout);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        { "one-key", one_key },       { "many-keys", many_keys },
        { "threads", threads },       { "fork", fork_and_close },
        { "stall", stall },           { "hog", hog },
        { "endless", print_endless }, { 0 },
    };
    return run_scenario(scenarios, argc, argv);
}
