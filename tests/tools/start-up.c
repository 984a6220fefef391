/* A program's start: it asks for numbered entries one after another, and makes those that are
 * missing. It prints its hits and misses. Each argument is a step:
 *
 *     blobs=FIRST-LAST     a driver's blobs
 *     kernels=FIRST-LAST   compiles
 *     batch=FIRST-LAST     the same compiles, all at once
 *     kib=N                the size of later blobs, which do not compress; 16 at first
 *     zeros=N              the same, but they hold only zeros
 *     await=PATH           waits until there is such a file */
#include "tests/support/harness.h"

#include <poll.h>

#define MAX_BATCH 256
#define AWAIT_US (120 * US_PER_S) /* so that a test that fails leaves no process for long */

static jitc_client *client;
static size_t blob_bytes = 16 * KIB;
static bool blobs_are_zeros;
static unsigned hits, misses;

static void load_blob(unsigned number)
{
    CLEANUP(freep) uint32_t *contents = malloc(blob_bytes);
    uint64_t seed = number + 1;
    for (size_t i = 0; i < blob_bytes / sizeof(*contents); i++)
        contents[i] = blobs_are_zeros ? 0 : random_below(&seed, UINT32_MAX);

    jitc_result *result;
    jitc_lease *lease;
    jitc_blob_key key = JITC_BLOB_KEY(.data = &number, .size = sizeof(number), .driver = "test",
                                      .name = text_of("blob %u", number));
    CHECK(jitc_blob_acquire(client, &key, &result, &lease) == 0);
    if (result) {
        struct span blob;
        blob.data = jitc_result_binary(result, &blob.size);
        CHECK(span_equal(blob, span_of(contents, blob_bytes)));
    } else {
        CHECK(jitc_lease_commit(lease, contents, blob_bytes) == 0);
    }
    ++*(result ? &hits : &misses);
    jitc_result_free(result);
    jitc_lease_free(lease);
}

static jitc_request request_of(unsigned number)
{
    return request_for(text_of("kernel void k%u(global int *p) { *p = %u; }", number, number));
}

static void count_kernel(jitc_result *result, unsigned number)
{
    ++*(expect_kernel(result, text_of("k%u", number)) ? &hits : &misses);
}

static void load_kernel(unsigned number)
{
    jitc_request request = request_of(number);
    jitc_result *result;
    CHECK(jitc_compile(client, &request, &result) == 0);
    count_kernel(result, number);
}

static void load_batch(unsigned first, unsigned last)
{
    size_t count = last + 1 - first;
    jitc_request requests[MAX_BATCH];
    const jitc_request *pointers[MAX_BATCH] = { 0 };
    jitc_result *results[MAX_BATCH];
    int codes[MAX_BATCH];
    CHECK(count <= MAX_BATCH);
    for (unsigned i = 0; i < count; i++) {
        requests[i] = request_of(first + i);
        pointers[i] = &requests[i];
    }
    CHECK(jitc_compile_batch(client, pointers, count, results, codes) == 0);
    for (unsigned i = 0; i < count; i++)
        count_kernel(results[i], first + i);
}

static void take_step(const char *step)
{
    const char *value = strchrnul(step, '=');
    CHECK(*value++ == '=');
    char *end;
    unsigned first = (unsigned)strtoul(value, &end, 10);
    unsigned last = *end == '-' ? number_of(end + 1) : first;
    if (string_after(step, "kib=") || string_after(step, "zeros=")) {
        blobs_are_zeros = string_after(step, "zeros=");
        blob_bytes = first * KIB;
    } else if (string_after(step, "await=")) {
        for (uint64_t deadline = now_us() + AWAIT_US; access(value, F_OK) < 0; poll(NULL, 0, 10))
            CHECK(now_us() < deadline);
    } else if (string_after(step, "batch=")) {
        load_batch(first, last);
    } else {
        CHECK(string_after(step, "blobs=") || string_after(step, "kernels="));
        for (unsigned number = first; number <= last; number++)
            (string_after(step, "blobs=") ? load_blob : load_kernel)(number);
    }
}

int main(int argc, char **argv)
{
    client = open_client();
    for (int i = 1; i < argc; i++)
        take_step(argv[i]);
    jitc_close(client);
    printf("%u hits, %u misses\n", hits, misses);
    return 0;
}
