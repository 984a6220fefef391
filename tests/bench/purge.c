/* Times a purge of 200,000 entries through the daemon, and the hits on other entries meanwhile. */
#include "tests/support/harness.h"

#include "cache/store/store.h"
#include "tests/unit/sample_entries.h"

#include <sys/param.h>
#include <sys/wait.h>

#define PURGED 200000
#define BATCH 1000
#define BINARY_BYTES (4 * KIB)

static struct entry purged_entry(struct arena *arena, unsigned number)
{
    struct entry entry = sample_entry(arena, number, BINARY_BYTES);
    sample_add_inputs(arena, &entry, arena_printf(arena, "kernel void k%u() {}", number), "");
    return entry;
}

static struct entry kept_entry(struct arena *arena, unsigned number)
{
    struct entry entry = sample_entry(arena, PURGED + number, BINARY_BYTES);
    entry.key = request_scoped_blob_key(NULL, span_of(&number, sizeof(number)));
    entry.kind = ENTRY_BLOB;
    entry.toolchain = (struct digest){ { 0 } };
    entry.target = "kept";
    return entry;
}

/* The entries that stay are spread evenly among the others. */
static void fill_store(unsigned kept)
{
    struct store *store;
    struct store_options options = { .directory = getenv("JITC_CACHE_DIR"), .max_bytes = 5 * GIB };
    CHECK(store_open(&options, &store) == 0);
    for (unsigned purged = 0, stored = 0; purged < PURGED;) {
        CLEANUP(arena_free) struct arena arena = { 0 };
        struct store_change *changes[BATCH];
        size_t count = 0;
        for (; count < BATCH && purged < PURGED; count++) {
            bool stays = (uint64_t)stored * PURGED < (uint64_t)(purged + 1) * kept;
            changes[count] = ARENA_NEW(&arena, struct store_change, 1);
            changes[count]->entry =
                stays ? kept_entry(&arena, stored++) : purged_entry(&arena, purged++);
            changes[count]->entry.uid = geteuid();
        }
        store_apply(store, changes, count);
    }
    store_close(store);
    sync();
}

static void purge(void)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    struct purge_message asked = { .filter = { .uid = geteuid(), .target = TARGET } };
    union message reply;
    CHECK(client_call(open_client(), MESSAGE_PURGE, &asked, &arena, &reply) == 0);
    CHECK(reply.tally.entries == PURGED);
}

static void measure(unsigned kept)
{
    fill_store(kept);
    pid_t daemon = start_daemon(NULL);
    jitc_client *client = open_client();
    uint64_t started_us = now_us(), slowest_us = 0;
    pid_t child = fork();
    if (child == 0) {
        purge();
        _exit(0);
    }

    /* Each hit is the first on its entry, so it reads the store. */
    unsigned hits = 0;
    int status = 0;
    for (; waitpid(child, &status, WNOHANG) == 0; hits++) {
        unsigned number = hits % kept;
        char binary[BINARY_BYTES];
        uint64_t asked_us = now_us();
        CHECK(jitc_blob_get(client, &number, sizeof(number), binary, sizeof(binary)) > 0);
        slowest_us = MAX(slowest_us, now_us() - asked_us);
        usleep(2000);
    }
    CHECK(status == 0);
    printf("purge of %u entries, %u staying: %.2f s; the slowest of %u hits meanwhile: %.1f ms\n",
           PURGED, kept, (double)(now_us() - started_us) / 1e6, hits, (double)slowest_us / 1e3);
    fflush(stdout);
    CHECK(client_call(client, MESSAGE_PURGE, &(struct purge_message){ .filter.uid = geteuid() },
                      NULL, NULL) == 0);
    jitc_close(client);
    stop_daemon(daemon);
}

int main(void)
{
    measure(1000);
    measure(20000);
    measure(200000);
    return 0;
}
