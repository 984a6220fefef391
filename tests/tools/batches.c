/* Large batches, whose hits come through a window of shared memory. */
#include "tests/support/harness.h"

#include "client/lib/result.h"
#include "tests/unit/sample_entries.h"

#include <signal.h>
#include <sys/stat.h>

#define COUNT 600

static struct arena arena;
static jitc_request requests[COUNT];
static const jitc_request *list[COUNT];
static jitc_result *answers[COUNT];
static int codes[COUNT];

/* Most fit a pane many times. Some fill it early, and one is larger than all of it. */
static struct span binary_of(unsigned number)
{
    size_t size = number == 70       ? PANE_BYTES + 1
                  : number % 100 < 8 ? 700 * KIB
                                     : number * 37 % 20000;
    return sample_bytes(&arena, number, size);
}

static void make_requests(const char *preamble)
{
    for (unsigned i = 0; i < COUNT; i++) {
        requests[i] = request_for(text_of("%s\nkernel void k%u(void) {}", preamble, i));
        list[i] = &requests[i];
    }
}

static void import_all(jitc_client *client)
{
    union message reply;
    CHECK(client_call(client, MESSAGE_GET_TOOLCHAIN, NULL, &arena, &reply) == 0);
    for (unsigned i = 0; i < COUNT; i++) {
        CLEANUP(buffer_free) struct buffer record = { 0 };
        record_encode(&(struct record){ .binary = binary_of(i) }, &record);
        struct entry entry = {
            .key = request_key(&requests[i]),
            .toolchain = toolchain_backend_of(&reply.toolchain, TARGET)->identity,
            .uid = geteuid(),
            .target = TARGET,
            .record = buffer_span(&record),
        };
        CHECK(client_call(client, MESSAGE_IMPORT, &entry, NULL, NULL) == 0);
    }
}

/* Returns a daemon that has COUNT entries in its store, and none in memory. */
static pid_t start_filled_daemon(const char *const *options)
{
    make_requests("");
    pid_t daemon = start_daemon(NULL);
    jitc_client *client = open_client();
    import_all(client);
    jitc_close(client);
    stop_daemon(daemon);
    return start_daemon(options);
}

struct sources {
    unsigned slabs; /* only what came through the window lies in a slab */
    unsigned mapped;
};

static struct sources load_all(jitc_client *client)
{
    struct sources sources = { 0 };
    CHECK(jitc_compile_batch(client, list, COUNT, answers, codes) == 0);
    for (unsigned step = 0; step < COUNT; step++) {
        unsigned i = step * 7 % COUNT; /* so that results outlive their neighbours */
        struct span binary;
        binary.data = jitc_result_binary(answers[i], &binary.size);
        CHECK(codes[i] == 0 && jitc_result_is_hit(answers[i]) && (uintptr_t)binary.data % 16 == 0);
        CHECK(span_equal(binary, binary_of(i)));
        sources.slabs += answers[i]->slab != NULL;
        sources.mapped += answers[i]->was_mapped;
        jitc_result_free(answers[i]);
    }
    return sources;
}

static bool maps_window(pid_t pid)
{
    CLEANUP(buffer_free) struct buffer maps = { 0 };
    CHECK(buffer_read_file(&maps, text_of("/proc/%d/maps", (int)pid), GIB) == 0);
    return strstr(maps.data, "jitc-window");
}

static void sizes(UNUSED char **arguments)
{
    pid_t daemon = start_filled_daemon(NULL);
    jitc_client *client = open_client();
    CHECK(load_all(client).slabs > COUNT * 3 / 4);
    CHECK(read_counter(client, "hit.disk") == COUNT && read_counter(client, "hits") == COUNT);
    CHECK(!maps_window(daemon) && !maps_window(getpid()));

    /* The second load takes the entries into the hot index. */
    load_all(client);
    CHECK(read_counter(client, "hits") == 2 * COUNT);
    CHECK(load_all(client).mapped > COUNT * 3 / 4);
    CHECK(read_counter(client, "hits") == 3 * COUNT && read_counter(client, "compiles") == 0);
    jitc_close(client);
    stop_daemon(daemon);
}

static void without_window(char **arguments)
{
    pid_t daemon = start_filled_daemon((const char *const *)arguments);
    jitc_client *client = open_client();
    CHECK(load_all(client).slabs == 0 && read_counter(client, "hits") == COUNT);
    jitc_close(client);
    stop_daemon(daemon);
}

/* Returns how many of the requests, which are all for one source, were hits. */
static unsigned expect_kernels(jitc_client *client, const char *here, const char *elsewhere)
{
    unsigned hits = 0;
    CHECK(jitc_compile_batch(client, list, COUNT, answers, codes) == JITC_ERROR_REJECTED);
    for (unsigned i = 0; i < COUNT; i++) {
        CHECK(codes[i] == (i == 1 ? JITC_ERROR_REJECTED : 0));
        if (i == 1)
            jitc_result_free(answers[i]);
        else
            hits += expect_kernel(answers[i], i % 2 ? elsewhere : here);
    }
    return hits;
}

static void headers(UNUSED char **arguments)
{
    CHECK(mkdir("elsewhere", 0700) == 0);
    write_file("name.h", "#define NAME apple");
    write_file("elsewhere/name.h", "#define NAME berry");
    for (unsigned i = 0; i < COUNT; i++) {
        requests[i] = request_for("#include \"name.h\"\nkernel void NAME(void) {}");
        requests[i].directory = i % 2 ? "elsewhere" : NULL;
        requests[i].flags = i == 1 ? JITC_NO_FILESYSTEM : 0;
        list[i] = &requests[i];
    }
    usleep(FILE_SETTLE_US + 100 * US_PER_MS);

    for (int round = 0; round < 3; round++) {
        pid_t daemon = start_daemon(NULL);
        jitc_client *client = open_client();
        if (round == 2)
            write_file("name.h", "#define NAME cherry");
        unsigned hits = expect_kernels(client, round == 2 ? "cherry" : "apple", "berry");
        CHECK(hits == COUNT - (round == 0 ? 3 : round == 1 ? 1 : 2));
        CHECK(read_counter(client, "hits") + read_counter(client, "misses") ==
              (round + 1U) * COUNT);
        jitc_close(client);
        stop_daemon(daemon);
    }
}

static bool give_up(UNUSED void *context)
{
    return false;
}

static void cancelled(UNUSED char **arguments)
{
    pid_t daemon = start_filled_daemon(NULL);
    jitc_client *client;
    CHECK(jitc_open(&JITC_OPTIONS(.keep_waiting = give_up), &client) == 0);
    CHECK(kill(daemon, SIGSTOP) == 0);
    CHECK(jitc_compile_batch(client, list, COUNT, answers, codes) == -ECANCELED);
    for (unsigned i = 0; i < COUNT; i++)
        CHECK(codes[i] == -ECANCELED && !answers[i]);
    CHECK(kill(daemon, SIGCONT) == 0);

    /* These are all misses, so the batch gets as far as its ordinary requests. */
    make_requests(endless_source(1));
    CHECK(jitc_compile_batch(client, list, COUNT, answers, codes) == -ECANCELED);
    for (unsigned i = 0; i < COUNT; i++)
        CHECK(codes[i] == -ECANCELED && !answers[i]);
    jitc_close(client);
    stop_daemon(daemon);
}

static void misuse(UNUSED char **arguments)
{
    pid_t daemon = start_filled_daemon(NULL);
    jitc_client *client = open_client();
    struct digest keys[PANE_KEYS + 1] = { request_key(&requests[0]) };
    struct get_many_message good = { 0, keys, 2 };
    CHECK(client_call(client, MESSAGE_GET_MANY, &good, NULL, NULL) == -EINVAL);
    CHECK(client_call(client, MESSAGE_OPEN_WINDOW, NULL, NULL, NULL) == 0);
    struct get_many_message wrong[] = {
        { WINDOW_PANES, keys, 1 },
        { 0, keys, 0 },
        { 0, keys, PANE_KEYS + 1 },
    };
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        CHECK(client_call(client, MESSAGE_GET_MANY, &wrong[i], NULL, NULL) == -EINVAL);

    union message reply;
    CHECK(client_call(client, MESSAGE_GET_MANY, &good, &arena, &reply) == 0);
    CHECK(reply.offers.count == 2 && reply.offers.offers[0].size && !reply.offers.offers[1].size);
    CHECK(client_call(client, MESSAGE_GET_MANY, &good, NULL, NULL) == -EINVAL);
    CHECK(read_counter(client, "hits") == 0 && maps_window(daemon));
    jitc_close(client);
    while (maps_window(daemon))
        usleep(10 * US_PER_MS);
    stop_daemon(daemon);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        { "sizes", sizes },     { "without-window", without_window },
        { "headers", headers }, { "cancelled", cancelled },
        { "misuse", misuse },   { 0 },
    };
    return run_scenario(scenarios, argc, argv);
}
