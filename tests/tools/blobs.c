/* Blobs and leases. */
#include "tests/support/harness.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>

static jitc_client *client;

static jitc_blob_key key_of(const char *text)
{
    return JITC_BLOB_KEY(.data = text, .size = strlen(text), .driver = "test");
}

static jitc_lease *expect_lease(jitc_blob_key key)
{
    jitc_result *result;
    jitc_lease *lease;
    CHECK(jitc_blob_acquire(client, &key, &result, &lease) == 0 && lease && !result);
    return lease;
}

static void expect_blob(jitc_blob_key key, const char *text)
{
    jitc_result *result;
    jitc_lease *lease;
    CHECK(jitc_blob_acquire(client, &key, &result, &lease) == 0 && result && !lease);
    CHECK(string_equal(jitc_result_binary(result, NULL), text));
    jitc_result_free(result);
}

static void commit(jitc_lease *lease, const char *text)
{
    CHECK(jitc_lease_commit(lease, text, strlen(text)) == 0);
    jitc_lease_free(lease);
}

static void plain(UNUSED char **arguments)
{
    char value[8] = "unset";
    CHECK(jitc_blob_get(client, "k", 1, value, sizeof(value)) == 0);
    for (int i = 0; i < 20; i++) {
        const char *text = text_of("value%02d", i);
        CHECK(jitc_blob_set(client, "k", 1, text, 8) == 0);
        CHECK(jitc_blob_get(client, "k", 1, value, 7) == 8 && !string_equal(value, text));
        CHECK(jitc_blob_get(client, "k", 1, value, 8) == 8 && string_equal(value, text));
    }
    CHECK(read_counter(client, "entries") == 1);
}

/* A child waits for the lease. It gets the blob if @expected is one, and else the lease. */
static pid_t start_waiter(jitc_blob_key key, const char *expected)
{
    pid_t child = fork();
    if (child == 0) {
        if (expected)
            expect_blob(key, expected);
        else
            commit(expect_lease(key), "second");
        _exit(0);
    }
    return child;
}

static void wait_for_contention(jitc_lease *lease)
{
    while (!jitc_lease_is_contended(lease))
        poll(NULL, 0, 1);
}

static void leases(UNUSED char **arguments)
{
    jitc_lease *lease = expect_lease(key_of("committed"));
    CHECK(!jitc_lease_is_contended(lease));
    pid_t waiter = start_waiter(key_of("committed"), "first");
    wait_for_contention(lease);
    commit(lease, "first");
    CHECK(wait_for_child(waiter) == 0);

    lease = expect_lease(key_of("released"));
    waiter = start_waiter(key_of("released"), NULL);
    wait_for_contention(lease);
    jitc_lease_release(lease);
    CHECK(wait_for_child(waiter) == 0);
    commit(lease, "late");
    expect_blob(key_of("released"), "late");

    jitc_blob_key brief = key_of("expired");
    brief.lease_ms = 100;
    lease = expect_lease(brief);
    CHECK(wait_for_child(start_waiter(key_of("expired"), NULL)) == 0);
    jitc_lease_free(lease);

    pid_t holder = fork();
    if (holder == 0) {
        wait_for_contention(expect_lease(key_of("killed")));
        raise(SIGKILL);
    }
    wait_for_jobs(client, "leased", 1);
    commit(expect_lease(key_of("killed")), "survivor");
    CHECK(wait_for_child(holder) == 128 + SIGKILL);
}

/* The child keeps its copy of every connection until @ending is closed. */
static void leave_child(const int ending[2])
{
    if (fork() == 0) {
        close(ending[1]);
        _exit(read(ending[0], (char[1]){ 0 }, 1) != 0);
    }
}

/* A lease and a compile end with their process, though its child has the socket. */
static void forked(UNUSED char **arguments)
{
    int ending[2];
    CHECK(pipe(ending) == 0);
    pid_t holder = fork();
    if (holder == 0) {
        jitc_queue *queue;
        jitc_request endless = request_for(endless_source(0));
        expect_lease(key_of("forked"));
        CHECK(jitc_queue_new(client, &queue) == 0 &&
              jitc_queue_submit(queue, &endless, NULL, NULL) == 0);
        wait_for_jobs(client, "compiling", 1);
        leave_child(ending);
        raise(SIGKILL);
    }
    CHECK(wait_for_child(holder) == 128 + SIGKILL);

    jitc_blob_key key = key_of("forked");
    key.timeout_ms = 30000;
    commit(expect_lease(key), "survivor");
    wait_for_jobs(client, "compiling", 0);
}

/* Two give the lease up. The last three must then hold one each, at the same time. */
static void given_up(UNUSED char **arguments)
{
    pid_t waiters[4];
    int turns[2];
    CHECK(pipe2(turns, O_NONBLOCK) == 0 && write(turns[1], "", 1) == 1);
    jitc_lease *lease = expect_lease(key_of("failing"));
    for (size_t i = 0; i < COUNT_OF(waiters); i++) {
        if ((waiters[i] = fork()) == 0) {
            jitc_lease *own = expect_lease(key_of("failing"));
            if (read(turns[0], (char[1]){ 0 }, 1) == 1)
                jitc_lease_free(own);
            pause();
        }
    }
    while (count_waiters(client) != 1 + COUNT_OF(waiters))
        poll(NULL, 0, 1);

    jitc_lease_free(lease);
    wait_for_jobs(client, "leased", COUNT_OF(waiters) - 1);
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        CHECK(kill(waiters[i], SIGKILL) == 0 && wait_for_child(waiters[i]) == 128 + SIGKILL);
}

static void files(UNUSED char **arguments)
{
    jitc_blob_key key = key_of("with files");
    write_file("found.h", "one");
    jitc_lease *lease = expect_lease(key);
    CHECK(jitc_lease_add_file(lease, "missing.h") == 0 &&
          jitc_lease_add_file(lease, "found.h") == 0);
    commit(lease, "of one");
    expect_blob(key, "of one");

    write_file("missing.h", "");
    jitc_lease_free(expect_lease(key));
    CHECK(unlink("missing.h") == 0);
    expect_blob(key, "of one");

    write_file("found.h", "two");
    lease = expect_lease(key);
    CHECK(jitc_lease_add_file(lease, "found.h") == 0);
    write_file("found.h", "three");
    CHECK(jitc_lease_commit(lease, "unsure", 6) == -ESTALE);
    jitc_lease_free(lease);
    CHECK(read_counter(client, "entries") == 1);
}

static void scoped(UNUSED char **arguments)
{
    jitc_blob_key one = key_of("k"), two = key_of("k");
    two.driver = "other";
    commit(expect_lease(one), "shared");
    expect_blob(two, "shared");

    one.flags = two.flags = JITC_BLOB_SCOPED;
    commit(expect_lease(one), "of one");
    commit(expect_lease(two), "of two");
    expect_blob(one, "of one");
    expect_blob(two, "of two");
    one.struct_size = offsetof(jitc_blob_key, flags);
    expect_blob(one, "shared");

    jitc_result *result;
    jitc_lease *lease;
    two.driver = NULL;
    CHECK(jitc_blob_acquire(client, &two, &result, &lease) == -EINVAL);
    two.flags = JITC_BLOB_NO_LEASE << 1;
    CHECK(jitc_blob_acquire(client, &two, &result, &lease) == -EINVAL);
}

/* Each argument is a step on one key of the driver "mine", which is scoped. */
static void steps(char **arguments)
{
    jitc_blob_key key = key_of("k");
    key.driver = "mine";
    key.flags = JITC_BLOB_SCOPED;
    for (const char *step, *text; (step = *arguments); arguments++) {
        jitc_result *result;
        jitc_lease *lease;
        if ((text = string_after(step, "make="))) {
            lease = expect_lease(key);
            CHECK(jitc_lease_add_file(lease, "a.h") == 0);
            poll(NULL, 0, 200); /* A hit saves time only if the compile took some. */
            commit(lease, text);
        } else if ((text = string_after(step, "get="))) {
            expect_blob(key, text);
        } else if ((text = string_after(step, "refuse=") ?: string_after(step, "retry="))) {
            CHECK(jitc_blob_acquire(client, &key, &result, &lease) == 0 && result);
            for (int twice = 0; twice < 2; twice++)
                jitc_count_unused(client, result, text, string_after(step, "retry=") != NULL);
            jitc_result_free(result);
        } else if ((text = string_after(step, "replace="))) {
            CHECK(jitc_blob_replace(client, &key, text, strlen(text)) == 0);
        } else if ((text = string_after(step, "late="))) {
            lease = expect_lease(key);
            jitc_lease_release(lease);
            commit(lease, text);
        } else if ((text = string_after(step, "large="))) {
            static uint64_t noise[MIB];
            uint64_t seed = number_of(text);
            for (size_t i = 0; i < COUNT_OF(noise); i++)
                noise[i] = random_below(&seed, UINT32_MAX);
            CHECK(jitc_blob_replace(client, &key, noise, sizeof(noise)) == 0);
        } else if ((text = string_after(step, "header="))) {
            write_file("a.h", text);
        } else if ((text = string_after(step, "driver="))) {
            key.driver = text;
        } else if (string_equal(step, "remove")) {
            CHECK(jitc_blob_remove(client, &key) == 0);
        } else if (string_equal(step, "miss")) {
            jitc_lease_free(expect_lease(key));
        } else {
            CHECK(string_equal(step, "bypass"));
            jitc_count_bypass(client, key.driver, "too small");
        }
    }
}

/* A reader never misses, and never goes back to an older blob, while a writer replaces it. */
static void replacing(UNUSED char **arguments)
{
    enum { LAST = 200 };
    jitc_blob_key key = key_of("k");
    unsigned value = 0;
    CHECK(jitc_blob_replace(client, &key, &value, sizeof(value)) == 0);
    pid_t writer = fork();
    while (writer == 0) {
        if (++value > LAST)
            _exit(0);
        CHECK(jitc_blob_replace(client, &key, &value, sizeof(value)) == 0);
    }
    for (unsigned seen = 0; seen < LAST; seen = value)
        CHECK(jitc_blob_get(client, "k", 1, &value, sizeof(value)) == sizeof(value) &&
              value >= seen);
    CHECK(wait_for_child(writer) == 0 && read_counter(client, "entries") == 1);

    CHECK(jitc_blob_remove(NULL, &key) == -EINVAL && jitc_blob_remove(client, NULL) == -EINVAL);
    CHECK(jitc_blob_replace(client, &key, NULL, 1) == -EINVAL);
    CHECK(jitc_blob_get(client, "k", 1, NULL, 0) == sizeof(value));

    jitc_lease *lease = expect_lease(key_of("leased"));
    pid_t waiter = start_waiter(key_of("leased"), "given");
    wait_for_contention(lease);
    key = key_of("leased");
    CHECK(jitc_blob_replace(client, &key, "given", 5) == 0 && wait_for_child(waiter) == 0);
    jitc_lease_free(lease);
}

/* Returns a lease that begins in a later tick of the files' clock than any change so far. */
static jitc_lease *lease_after_a_tick(const char *key)
{
    for (uint64_t now = clock_us(CLOCK_REALTIME); clock_us(CLOCK_REALTIME_COARSE) <= now;)
        poll(NULL, 0, 1);
    return expect_lease(key_of(key));
}

static void expect_stale(jitc_lease *lease, const char *path, bool found)
{
    CHECK(jitc_lease_add_file_after(lease, path, found) == 0);
    CHECK(jitc_lease_commit(lease, "unsure", 6) == -ESTALE);
    jitc_lease_free(lease);
}

static void files_after(UNUSED char **arguments)
{
    CHECK(mkdir("one", 0700) == 0 && mkdir("two", 0700) == 0);
    CHECK(symlink("one", "inner") == 0 && symlink("inner", "outer") == 0);
    write_file("one/a.h", "one");
    write_file("two/a.h", "two");
    jitc_lease *lease = lease_after_a_tick("kept");
    write_file("one/output", "");
    CHECK(jitc_lease_add_file_after(lease, "a.h", false) == 0 &&
          jitc_lease_add_file_after(lease, "outer/a.h", true) == 0);
    commit(lease, "of one");
    expect_blob(key_of("kept"), "of one");
    write_file("a.h", "");
    jitc_lease_free(expect_lease(key_of("kept")));
    CHECK(unlink("a.h") == 0);
    expect_blob(key_of("kept"), "of one");
    write_file("one/a.h", "edited");
    jitc_lease_free(expect_lease(key_of("kept")));

    lease = lease_after_a_tick("edited");
    write_file("one/a.h", "again");
    expect_stale(lease, "one/a.h", true);
    expect_stale(lease_after_a_tick("removed"), "a.h", true);
    expect_stale(lease_after_a_tick("appeared"), "two/a.h", false);

    lease = lease_after_a_tick("relinked");
    CHECK(unlink("inner") == 0 && symlink("two", "inner") == 0);
    expect_stale(lease, "outer/a.h", true);
    lease = lease_after_a_tick("swapped");
    CHECK(renameat2(AT_FDCWD, "one", AT_FDCWD, "two", RENAME_EXCHANGE) == 0);
    expect_stale(lease, "one/a.h", true);
    CHECK(read_counter(client, "entries") == 1);
}

/* Readers of shared memory while the daemon overwrites it many times: each blob is one repeated
 * byte, so one that is torn or another key's shows. */
static void churn(UNUSED char **arguments)
{
    enum { KEYS = 60, ROUNDS = 2000, LARGEST = 60000 };
    static uint8_t value[LARGEST];
    pid_t reader = fork();
    CHECK(reader != 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) == 0);
    uint64_t seed = reader ? 1 : 2;
    for (unsigned round = 0; reader == 0 || round < ROUNDS; round++) {
        uint8_t key = (uint8_t)random_below(&seed, KEYS);
        size_t size = 100 + key * (LARGEST - 100) / KEYS;
        if (reader)
            CHECK(jitc_blob_set(client, &key, 1, memset(value, key, size), size) == 0);
        size_t got = jitc_blob_get(client, &key, 1, memset(value, 0xff, size), sizeof(value));
        CHECK(got == size || (got == 0 && !reader));
        CHECK(got == 0 || (value[0] == key && memcmp(value, value + 1, size - 1) == 0));
    }
    CHECK(kill(reader, SIGKILL) == 0 && wait_for_child(reader) == 128 + SIGKILL);
}

/* Goes on until there is a file named "stop". */
static void new_ones(UNUSED char **arguments)
{
    for (uint64_t key = 0; access("stop", F_OK) < 0; key++) {
        CHECK(jitc_blob_set(client, &key, sizeof(key), "value", 5) == 0);
        CHECK(jitc_blob_get(client, &key, sizeof(key), NULL, 0) == 5);
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        { "plain", plain },
        { "given-up", given_up },
        { "leases", leases },
        { "forked", forked },
        { "files", files },
        { "churn", churn },
        { "new-ones", new_ones },
        { "scoped", scoped },
        { "steps", steps },
        { "replacing", replacing },
        { "files-after", files_after },
        { 0 },
    };
    client = open_client();
    int status = run_scenario(scenarios, argc, argv);
    jitc_close(client);
    return status;
}
