/* Many machines that start the same job at the same moment.
 *
 *     nodes COUNT URL SECRET-FILE TIMEOUT-SECONDS [S3-ENDPOINT CREDENTIALS-FILE]
 *
 * Each is a process with the daemon's own tickets, queues and breaker, and a real jitc-remote. It
 * has no store and no compiler: a compile is a pause. As the daemon does, it asks for the job's
 * list, reads ahead if there is one, and then needs the programs one after another.
 *
 * It prints "ready", waits for a file named "go", and at the end prints the number of compiles, of
 * machines that skipped the remote at some time, and the seconds of the median and the last
 * machine. */
#include "daemon/loop.h"
#include "daemon/remote/remote.h"
#include "proto/base/log.h"
#include "tests/support/harness.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>

/* These are darktable's programs for one chip, compressed. */
#define PROGRAMS 36
#define PROGRAM_BYTES 9600
#define COMPILE_US (200 * US_PER_MS)
#define LIST PROGRAMS /* the number of its key */
#define LIST_BYTES (PROGRAMS * 40)
#define MAX_NODES 2000

static struct {
    atomic_uint ready, compiles, skippers, finished;
    double seconds[MAX_NODES];
} *shared;

static unsigned pending; /* the errands, fetches and compiles under way */
static bool is_here[PROGRAMS + 1];
static bool has_skipped;

static struct digest key_of(unsigned number)
{
    return (struct digest){ { (uint8_t)number, 1 } };
}

static void settle(void)
{
    while (pending > 0) {
        loop_run_once();
        has_skipped |= remote_failure() != NULL;
    }
}

static void on_found(UNUSED void *context, const struct entry_list *found)
{
    for (size_t i = 0; i < found->count; i++)
        is_here[found->entries[i].key.bytes[0]] = true;
    pending--;
    uv_stop(uv_default_loop());
}

static void on_fetched(UNUSED struct remote_errand *errand, const struct remote_reply *reply)
{
    on_found(NULL, reply ? &reply->found : &(struct entry_list){ 0 });
}

static void fetch_ahead(unsigned first, unsigned end)
{
    static struct remote_errand errand = { on_fetched };
    for (; first < end; first += REMOTE_AHEAD_KEYS) {
        struct remote_key keys[REMOTE_AHEAD_KEYS];
        size_t count = MIN(end - first, REMOTE_AHEAD_KEYS);
        for (unsigned i = 0; i < count; i++)
            keys[i] = (struct remote_key){ key_of(first + i), true };
        pending += remote_fetch_ahead(geteuid(), keys, count, &(struct identities){ 0 }, &errand);
    }
    settle();
}

static void on_published(UNUSED struct remote_errand *errand,
                         UNUSED const struct remote_reply *reply)
{
}

static void publish(unsigned number, size_t bytes, struct remote_ticket *ticket)
{
    static struct remote_errand errand = { on_published };
    uint32_t noise[PROGRAM_BYTES / sizeof(uint32_t)];
    uint64_t seed = number + 1;
    for (size_t i = 0; i < COUNT_OF(noise); i++)
        noise[i] = random_below(&seed, UINT32_MAX);
    CLEANUP(buffer_free) struct buffer record = { 0 };
    record_encode(&(struct record){ .binary = span_of(noise, bytes) }, &record);
    struct entry entry = {
        .uid = geteuid(), .key = key_of(number), .kind = ENTRY_BLOB, .record = buffer_span(&record)
    };
    CHECK(remote_publish(
        &(struct remote_upload){ .entry = &entry, .displaces = number == LIST, .ticket = ticket },
        &errand));
}

static void on_compiled(UNUSED uv_timer_t *timer)
{
    on_found(NULL, &(struct entry_list){ 0 });
}

static void need(unsigned number)
{
    struct remote_query query = {
        .uid = geteuid(), .key = key_of(number), .is_blob = true, .will_produce = true
    };
    struct remote_ticket *ticket = is_here[number] ? NULL : remote_fetch(&query, on_found, NULL);
    pending += ticket != NULL;
    settle();
    if (!is_here[number]) {
        static uv_timer_t compile;
        shared->compiles++;
        pending++;
        loop_start_timer(&compile, on_compiled, COMPILE_US, 0);
        settle();
        publish(number, PROGRAM_BYTES, ticket);
    }
    remote_release(ticket);
}

static void run_node(const struct remote_options *options, int starter)
{
    uv_async_t keep_alive;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    loop_init();
    uv_async_init(uv_default_loop(), &keep_alive, NULL);
    CHECK(remote_open(options) == 0);
    fetch_ahead(PROGRAMS + 1, PROGRAMS + 2); /* jitc-remote is running once it has answered. */
    shared->ready++;
    CHECK(read(starter, (char[1]){ 0 }, 1) == 0);

    uint64_t started_us = now_us();
    fetch_ahead(LIST, LIST + 1);
    if (is_here[LIST])
        fetch_ahead(0, PROGRAMS);
    for (unsigned number = 0; number < PROGRAMS; number++)
        need(number);
    shared->seconds[shared->finished++] = (double)(now_us() - started_us) / US_PER_S;
    shared->skippers += has_skipped;
    if (!is_here[LIST])
        publish(LIST, LIST_BYTES, NULL);

    remote_close();
    uv_close((uv_handle_t *)&keep_alive, NULL);
    while (loop_run_once())
        continue;
    _exit(0);
}

int main(int argc, char **argv)
{
    CHECK(argc == 5 || argc == 7);
    unsigned count = number_of(argv[1]);
    struct remote_options options = {
        .settings = { .url = argv[2],
                      .secret_file = argv[3],
                      .s3_endpoint = argc == 7 ? argv[5] : NULL,
                      .credentials_file = argc == 7 ? argv[6] : NULL },
        .program = text_of("%s/libexec/jitc/jitc-remote", getenv("JITC_BUILD")),
        .timeout_us = number_of(argv[4]) * US_PER_S,
        .patience_us = 600 * US_PER_S,
    };
    int starter[2];
    shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(count > 0 && count <= MAX_NODES && shared != MAP_FAILED &&
          pipe2(starter, O_CLOEXEC) == 0);
    log_init(LOG_ERR);
    signal(SIGPIPE, SIG_IGN);

    /* They come up a few at a time, since they share this machine's cores. */
    static pid_t nodes[MAX_NODES];
    for (unsigned i = 0; i < count; i++) {
        CHECK((nodes[i] = fork()) >= 0);
        if (nodes[i] == 0 && close(starter[1]) == 0)
            run_node(&options, starter[0]);
        while (shared->ready + (i + 1 < count ? 4 : 0) <= i)
            poll(NULL, 0, 1);
    }
    puts("ready");
    fflush(stdout);
    while (access("go", F_OK) < 0)
        poll(NULL, 0, 10);
    close(starter[1]);

    for (unsigned i = 0; i < count; i++)
        CHECK(wait_for_child(nodes[i]) == 0);
    double median = quantile(shared->seconds, count, 0.5);
    printf("%u %u %.1f %.1f\n", shared->compiles, shared->skippers, median,
           shared->seconds[count - 1]);
    return 0;
}
