/* soak KILLS SECONDS: 200 clients compile against a tight size cap while the daemon is killed KILLS
 * times, with workers and clients killed in between. Then one daemon runs for SECONDS more, to show
 * that it does not grow. Every answer must equal the one that --no-cache gave. */
#include "tests/support/harness.h"

#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define CLIENTS 200
#define PROGRAMS 64
#define HANG_MS 120000
#define GROWTH_KIB (4 * KIB)

struct shared {
    _Atomic unsigned epoch; /* odd while the daemon is down */
    _Atomic unsigned long hits, misses, unavailable;
};

static const char *const daemon_options[] = { "--max-size=1M", "--shared-memory=512K", NULL };
static struct shared *shared;
static const char *sources[PROGRAMS];
static struct digest expected[PROGRAMS];
static pid_t clients[CLIENTS];
static uint64_t seed = 20270102;

static int compile(jitc_client *client, unsigned program, uint32_t flags, struct digest *ret_digest)
{
    jitc_request request = request_for(sources[program]);
    request.flags = flags;
    request.timeout_ms = HANG_MS;
    jitc_result *result;
    int r = jitc_compile(client, &request, &result);
    if (r < 0)
        return r;

    size_t size;
    const void *binary = jitc_result_binary(result, &size);
    *ret_digest = digest_of(binary, size);
    atomic_fetch_add(expect_kernel(result, "k") ? &shared->hits : &shared->misses, 1);
    return 0;
}

static void prepare_programs(void)
{
    jitc_client *client = open_client();
    write_file("soak.h", "#define SIZE 6000\n");
    for (unsigned i = 0; i < PROGRAMS; i++) {
        sources[i] = text_of("%s\nconstant int table[SIZE] = { %u, 1 };\n"
                             "kernel void k(global int *x) { *x = table[*x]; }\n",
                             i % 2 ? "#include \"soak.h\"" : "#define SIZE 5000", i);
        CHECK(compile(client, i, JITC_NO_CACHE, &expected[i]) == 0);
    }
    jitc_close(client);
}

/* Most requests are for a few programs, and the rest keep the store evicting. */
static unsigned pick_program(uint64_t *state)
{
    return random_below(state, random_below(state, 16) ? 8 : PROGRAMS);
}

__attribute__((noreturn)) static void run_client(uint64_t state)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    size_t descriptors = count_descriptors(getpid());
    jitc_client *client = NULL;
    for (;; poll(NULL, 0, (int)random_below(&state, 500))) {
        unsigned epoch = shared->epoch;
        unsigned program = pick_program(&state);
        struct digest answer;
        int r = client ? 0 : jitc_open(NULL, &client);
        if (r == 0)
            r = compile(client, program, 0, &answer);

        bool daemon_was_down = epoch % 2 == 1 || epoch != shared->epoch;
        CHECK(r == 0 || (r == JITC_ERROR_UNAVAILABLE && daemon_was_down));
        CHECK(r < 0 || digest_equal(&answer, &expected[program]));
        CHECK(count_descriptors(getpid()) <= descriptors + 1);
        atomic_fetch_add(&shared->unavailable, r < 0);
    }
}

static pid_t start_client(void)
{
    uint64_t state = random_below(&seed, UINT32_MAX) + UINT64_C(1);
    pid_t pid = fork();
    CHECK(pid >= 0);
    if (pid == 0)
        run_client(state);
    return pid;
}

/* A client that has found a fault has exited by itself. */
static void kill_child(pid_t pid)
{
    CHECK(kill(pid, SIGKILL) == 0 && wait_for_child(pid) == 128 + SIGKILL);
}

static void kill_worker(pid_t daemon)
{
    CLEANUP(buffer_free) struct buffer children = { 0 };
    CHECK(buffer_read_file(&children, text_of("/proc/%d/task/%d/children", daemon, daemon), MIB) ==
          0);
    pid_t worker = (pid_t)strtol(buffer_string(&children), NULL, 10);
    if (worker > 0)
        kill(worker, SIGKILL);
}

static void cause_trouble(pid_t daemon, unsigned rounds_per_worker)
{
    poll(NULL, 0, (int)random_below(&seed, 250));
    pid_t *client = &clients[random_below(&seed, CLIENTS)];
    kill_child(*client);
    *client = start_client();
    if (random_below(&seed, rounds_per_worker) == 0)
        kill_worker(daemon);
    poll(NULL, 0, (int)random_below(&seed, 250));
}

static void run_steadily(pid_t daemon, uint64_t duration_us)
{
    for (uint64_t end = now_us() + duration_us; now_us() < end;)
        cause_trouble(daemon, 8);
}

static void check_flat(pid_t daemon, unsigned seconds)
{
    run_steadily(daemon, seconds * US_PER_S / 3);
    uint64_t memory = process_kib(daemon, "RssAnon");
    size_t descriptors = count_descriptors(daemon);
    run_steadily(daemon, seconds * US_PER_S * 2 / 3);

    uint64_t final_memory = process_kib(daemon, "RssAnon");
    size_t final_descriptors = count_descriptors(daemon);
    printf("daemon: %llu then %llu KiB, %zu then %zu descriptors\n", (unsigned long long)memory,
           (unsigned long long)final_memory, descriptors, final_descriptors);
    CHECK(!MEMORY_IS_MEASURABLE || final_memory < memory + GROWTH_KIB);
    CHECK(final_descriptors < 2 * CLIENTS + 64); /* a socket and a pidfd for each */
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(shared != MAP_FAILED);
    pid_t daemon = start_daemon(daemon_options);
    prepare_programs();
    for (size_t i = 0; i < CLIENTS; i++)
        clients[i] = start_client();

    unsigned kills = number_of(argv[1]);
    for (unsigned i = 0; i < kills; i++) {
        cause_trouble(daemon, 3);
        shared->epoch++;
        kill_child(daemon);
        daemon = start_daemon(daemon_options);
        shared->epoch++;
    }
    check_flat(daemon, number_of(argv[2]));

    for (size_t i = 0; i < CLIENTS; i++)
        kill_child(clients[i]);
    stop_daemon(daemon);
    printf("%u kills: %lu hits, %lu misses, %lu refused while the daemon was down\n", kills,
           shared->hits, shared->misses - PROGRAMS, shared->unavailable);
    CHECK(shared->hits > 0 && shared->misses > PROGRAMS);
    return 0;
}
