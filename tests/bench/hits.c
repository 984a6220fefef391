/* Times hits beside their peers. hits.sh runs each scenario in a scratch folder.
 *
 * Entries of an exact size are imported: their binaries are slices of real GPU code, from the file
 * payload.elf, so that they compress for the peer as real ones do. */
#include "tests/support/harness.h"

#include "cache/store/store.h"
#include "proto/wire/channel.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <zlib.h>
#include <zstd.h>

#define SOURCE_BYTES 5120
#define ROUNDS 21
#define HEADERS 10
#define LOAD_ENTRIES 10000

static struct buffer payload;
static struct arena arena;
static jitc_client *client;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

static void report(const char *what, double ours, const char *peer, double theirs)
{
    printf("%-44s %10.1f us   %-28s %10.1f us   %5.2fx\n", what, ours, peer, theirs, theirs / ours);
}

/* Writes SOURCE_BYTES bytes and a NUL. */
static char *fill_source(char *source, const char *preamble, unsigned number)
{
    int size = snprintf(source, SOURCE_BYTES, "%skernel void k(global int *x) { *x = %u; }\n//",
                        preamble, number);
    memset(source + size, '.', SOURCE_BYTES - (size_t)size);
    source[SOURCE_BYTES] = '\0';
    return source;
}

static jitc_request numbered_request(const char *preamble, unsigned number)
{
    return request_for(fill_source(ARENA_NEW(&arena, char, SOURCE_BYTES + 1), preamble, number));
}

static struct span binary_for(unsigned number, size_t size)
{
    if (payload.size == 0)
        CHECK(buffer_read_file(&payload, "payload.elf", GIB) == 0 && payload.size > 300 * KIB);
    size_t first = payload.size / 2 - 128 * KIB;
    return span_of(payload.data + first + (size_t)number * 64 % (payload.size - first - size),
                   size);
}

static struct entry entry_for(const jitc_request *request, struct span binary,
                              struct buffer *record)
{
    static struct digest toolchain;
    if (digest_is_zero(&toolchain)) {
        union message reply;
        CHECK(client_call(client, MESSAGE_GET_TOOLCHAIN, NULL, &arena, &reply) == 0);
        toolchain = toolchain_backend_of(&reply.toolchain, TARGET)->identity;
    }
    record_encode(&(struct record){ .binary = binary }, record);
    return (struct entry){
        .key = request_key(request),
        .toolchain = toolchain,
        .uid = geteuid(),
        .name = "",
        .target = TARGET,
        .options = "",
        .record = buffer_span(record),
    };
}

static void import(const jitc_request *request, struct span binary, struct file_list files)
{
    CLEANUP(buffer_free) struct buffer record = { 0 };
    struct entry entry = entry_for(request, binary, &record);
    entry.files = files;
    CHECK(client_call(client, MESSAGE_IMPORT, &entry, NULL, NULL) == 0);
}

/*
 * The steps of Mesa's disk cache: hash the source, read the file of that name, check its CRC and
 * decompress it. The hash is our own SHA-256, which is faster here than its SHA-1.
 */

struct mesa_header {
    uint32_t crc;
    uint32_t size;
};

static void mesa_path(const jitc_request *request, char path[80])
{
    struct digest key = digest_of(request->source, request->source_size);
    snprintf(path, 80, "mesa/%.2s/%s", digest_format(&key).text, digest_format(&key).text + 2);
}

static void mesa_put(const jitc_request *request, struct span binary)
{
    char path[80];
    mesa_path(request, path);
    mkdir("mesa", 0700);
    mkdir(text_of("%.7s", path), 0700);

    CLEANUP(freep)
    struct mesa_header *file = malloc(sizeof(*file) + ZSTD_compressBound(binary.size));
    size_t size =
        ZSTD_compress(file + 1, ZSTD_compressBound(binary.size), binary.data, binary.size, 1);
    *file = (struct mesa_header){ (uint32_t)crc32_z(0, (Bytef *)(file + 1), size),
                                  (uint32_t)binary.size };
    CLEANUP(closep) int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    CHECK(write(fd, file, sizeof(*file) + size) > 0);
}

static void *mesa_get(const jitc_request *request)
{
    char path[80];
    struct stat status;
    mesa_path(request, path);
    CLEANUP(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
    CHECK(fd >= 0 && fstat(fd, &status) == 0);
    CLEANUP(freep) struct mesa_header *file = malloc((size_t)status.st_size);
    CHECK(read(fd, file, (size_t)status.st_size) == status.st_size);

    size_t size = (size_t)status.st_size - sizeof(*file);
    CHECK(crc32_z(0, (Bytef *)(file + 1), size) == file->crc);
    void *binary = malloc(file->size);
    CHECK(ZSTD_decompress(binary, file->size, file + 1, size) == file->size);
    return binary;
}

static void hit_mesa(const void *request)
{
    free(mesa_get(request));
}

static void hit_jitc(const void *request)
{
    jitc_result *result;
    CHECK(jitc_compile(client, request, &result) == 0 && jitc_result_is_hit(result));
    jitc_result_free(result);
}

static void hit_with_metadata(const void *request)
{
    jitc_result *result;
    CHECK(jitc_compile(client, request, &result) == 0 && jitc_result_kernel(result, "k"));
    jitc_result_free(result);
}

static void stat_files(const void *files)
{
    const struct file_list *list = files;
    struct stat status;
    for (size_t i = 0; i < list->count; i++)
        CHECK((stat(list->files[i].path, &status) < 0) == (list->files[i].kind == FILE_MISSING));
}

/* The median of ROUNDS means. */
static double time_calls(void (*call)(const void *), const void *argument)
{
    enum { CALLS = 500 };
    double means[ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++) {
        double start = now();
        for (int i = 0; i < CALLS; i++)
            call(argument);
        means[round] = (now() - start) / CALLS;
    }
    return quantile(means, ROUNDS, 0.5);
}

static struct file_list files_of_compiling(const jitc_request *request)
{
    compile_expecting(client, request->source, "k");
    union message reply;
    struct list_message list = {
        .filter = { .uid = geteuid(),
                    .key_prefix = text_of(
                        "%s", digest_format((struct digest[]){ request_key(request) }).text) },
        .detail = DETAIL_FILES,
    };
    CHECK(client_call(client, MESSAGE_LIST, &list, &arena, &reply) == 0 &&
          reply.entries.count == 1);
    return reply.entries.entries[0].files;
}

static void hot(UNUSED char **arguments)
{
    CLEANUP(buffer_free) struct buffer includes = { 0 };
    for (int i = 0; i < HEADERS; i++) {
        write_file(text_of("h%d.h", i), text_of("#define H%d\n", i));
        buffer_printf(&includes, "#include \"h%d.h\"\n", i);
    }
    pid_t daemon = start_daemon(NULL);
    client = open_client();
    poll(NULL, 0, 2500); /* until the headers' stamps count, and the spare worker has started */

    double small_us = 0;
    for (size_t kib = 256; kib >= 16; kib /= 16) {
        jitc_request request = numbered_request("", (unsigned)kib);
        import(&request, binary_for(0, kib * KIB), (struct file_list){ 0 });
        mesa_put(&request, binary_for(0, kib * KIB));
        small_us = time_calls(hit_jitc, &request);
        report(text_of("hot hit, %zu KB binary", kib), small_us, "Mesa's steps",
               time_calls(hit_mesa, &request));
    }

    jitc_request request = numbered_request(includes.data, 0);
    struct file_list files = files_of_compiling(&request);
    import(&request, binary_for(0, 16 * KIB), files);
    report(text_of("hot hit, 16 KB, ten headers (%zu lookups)", files.count),
           time_calls(hit_jitc, &request), "no headers + bare stats",
           small_us + time_calls(stat_files, &files));

    request = numbered_request("", 1);
    compile_expecting(client, request.source, "k");
    report("hot hit of a real kernel, metadata read", time_calls(hit_with_metadata, &request),
           "metadata not read", time_calls(hit_jitc, &request));
    jitc_close(client);
    stop_daemon(daemon);
}

static void first_result(UNUSED char **arguments)
{
    jitc_request request = numbered_request("", 0);
    double start = now();
    client = open_client();
    hit_jitc(&request);
    double us = now() - start;
    CHECK(write(STDOUT_FILENO, &us, sizeof(us)) > 0);
}

static double time_process(const char *const *command, int output)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (output >= 0)
        posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    pid_t pid;
    double start = now();
    CHECK(posix_spawn(&pid, command[0], &actions, NULL, (char **)command, environ) == 0);
    CHECK(wait_for_child(pid) == 0);
    double us = now() - start;
    posix_spawn_file_actions_destroy(&actions);
    return us;
}

static void processes(UNUSED char **arguments)
{
    enum { RUNS = 201 };
    pid_t daemon = start_daemon(NULL);
    client = open_client();
    jitc_request request = numbered_request("", 0);
    import(&request, binary_for(0, 16 * KIB), (struct file_list){ 0 });
    write_file("k.cl", request.source);
    write_file("k.c", numbered_request("#define kernel\n#define global\n", 0).source);
    poll(NULL, 0, 2500); /* ccache does not take its fast path for a young file */

    const char *self[] = { "/proc/self/exe", "first-result", NULL };
    const char *ccache[] = { "/usr/bin/ccache", "/usr/bin/gcc", "-c", "k.c", "-o", "k.o", NULL };
    const char *jitcctl[] = { text_of("%s/bin/jitcctl", getenv("JITC_BUILD")),
                              "compile",
                              "k.cl",
                              "--target",
                              TARGET,
                              "-o",
                              "k.elf",
                              NULL };
    double first[RUNS], peer[RUNS], tool[RUNS];
    int ends[2];
    CHECK(pipe2(ends, O_CLOEXEC) == 0);
    for (size_t i = 0; i < RUNS; i++) {
        time_process(self, ends[1]);
        CHECK(read(ends[0], &first[i], sizeof(first[i])) == sizeof(first[i]));
        peer[i] = time_process(ccache, -1);
        tool[i] = time_process(jitcctl, -1);
    }
    report("new process, jitc_open to first result", quantile(first, RUNS, 0.5), "a ccache hit",
           quantile(peer, RUNS, 0.5));
    report("jitcctl compile, whole process", quantile(tool, RUNS, 0.5), "a ccache hit",
           quantile(peer, RUNS, 0.5));
    jitc_close(client);
    stop_daemon(daemon);
}

static jitc_request load_requests[LOAD_ENTRIES];

/* Both sides keep all their binaries, as a program that loads its kernels does. */
static void load_from_jitc(void)
{
    static const jitc_request *list[LOAD_ENTRIES];
    static jitc_result *results[LOAD_ENTRIES];
    static int codes[LOAD_ENTRIES];
    for (size_t i = 0; i < LOAD_ENTRIES; i++)
        list[i] = &load_requests[i];
    CHECK(jitc_compile_batch(open_client(), list, LOAD_ENTRIES, results, codes) == 0);
    CHECK(jitc_result_is_hit(results[LOAD_ENTRIES - 1]));
}

static void load_from_mesa(void)
{
    static void *binaries[LOAD_ENTRIES];
    for (size_t i = 0; i < LOAD_ENTRIES; i++)
        binaries[i] = mesa_get(&load_requests[i]);
    CHECK(binaries[LOAD_ENTRIES - 1]);
}

static double time_in_child(void (*run)(void))
{
    int ends[2];
    double us;
    CHECK(pipe(ends) == 0);
    pid_t child = fork();
    if (child == 0) {
        double start = now();
        run();
        us = now() - start;
        _exit(write(ends[1], &us, sizeof(us)) != sizeof(us));
    }
    CHECK(wait_for_child(child) == 0 && read(ends[0], &us, sizeof(us)) == sizeof(us));
    close(ends[0]);
    close(ends[1]);
    return us;
}

static void load(UNUSED char **arguments)
{
    enum { RUNS = 15 };
    pid_t daemon = start_daemon(NULL);
    client = open_client();
    for (unsigned i = 0; i < LOAD_ENTRIES; i++) {
        load_requests[i] = numbered_request("", i);
        import(&load_requests[i], binary_for(i, 16 * KIB), (struct file_list){ 0 });
        mesa_put(&load_requests[i], binary_for(i, 16 * KIB));
    }
    jitc_close(client);
    stop_daemon(daemon);
    sync();

    double ours[RUNS], theirs[RUNS];
    for (size_t i = 0; i < RUNS; i++) {
        daemon = start_daemon(NULL);
        ours[i] = time_in_child(load_from_jitc);
        stop_daemon(daemon);
        theirs[i] = time_in_child(load_from_mesa);
    }
    size_t worst = 0;
    for (size_t i = 0; i < RUNS; i++) {
        if (theirs[i] / ours[i] < theirs[worst] / ours[worst])
            worst = i;
    }
    double our_worst = ours[worst], their_worst = theirs[worst];
    report("10,000 entries of 16 KB after a restart", quantile(ours, RUNS, 0.5), "Mesa's steps",
           quantile(theirs, RUNS, 0.5));
    report("  the worst of those 15 runs", our_worst, "Mesa's steps", their_worst);
}

static void fill_store(unsigned first, unsigned end)
{
    enum { BATCH = 1000 };
    static struct store_change changes[BATCH];
    static struct buffer records[BATCH];
    struct store *store;
    struct store_options options = { .directory = getenv("JITC_CACHE_DIR"), .max_bytes = 5 * GIB };
    CHECK(store_open(&options, &store) == 0);
    for (unsigned number = first; number < end;) {
        struct store_change *list[BATCH];
        for (size_t i = 0; i < BATCH; i++, number++) {
            char source[SOURCE_BYTES + 1];
            char binary[KIB];
            jitc_request request = request_for(fill_source(source, "", number));
            memcpy(memcpy(binary, binary_for(number, KIB).data, KIB), &number, sizeof(number));
            buffer_truncate(&records[i], 0);
            changes[i] = (struct store_change){ .entry = entry_for(&request, span_of(binary, KIB),
                                                                   &records[i]) };
            list[i] = &changes[i];
        }
        store_apply(store, list, BATCH);
    }
    store_close(store);
    sync();
}

struct scale_figures {
    double start_us, stats_us, disk_us, hot_us;
};

/* Else a large store would be timed partly on the device, and a small one wholly in memory. */
static void bring_into_page_cache(const char *path)
{
    static char bytes[MIB];
    CLEANUP(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
    CHECK(fd >= 0);
    while (read(fd, bytes, sizeof(bytes)) > 0)
        continue;
}

static struct scale_figures measure_scale(unsigned entries)
{
    enum { SAMPLES = 1000 };
    struct scale_figures figures;
    double samples[SAMPLES];
    pid_t daemon = 0;
    bring_into_page_cache(text_of("%s/cache.db", getenv("JITC_CACHE_DIR")));
    for (size_t i = 0; i < ROUNDS; i++) {
        if (daemon)
            stop_daemon(daemon);
        double start = now();
        daemon = start_daemon(NULL);
        samples[i] = now() - start;
    }
    figures.start_us = quantile(samples, ROUNDS, 0.5);

    client = open_client();
    double start = now();
    CHECK(read_counter(client, "entries") == entries);
    figures.stats_us = now() - start;

    char source[SOURCE_BYTES + 1];
    jitc_request request;
    for (size_t i = 0; i < SAMPLES; i++) {
        request = request_for(fill_source(source, "", (unsigned)(i * 7919 % entries)));
        start = now();
        hit_jitc(&request);
        samples[i] = now() - start;
    }
    figures.disk_us = quantile(samples, SAMPLES, 0.5);
    figures.hot_us = time_calls(hit_jitc, &request);
    jitc_close(client);
    stop_daemon(daemon);
    return figures;
}

static void scale(char **arguments)
{
    unsigned many = number_of(arguments[0]);
    CLEANUP(buffer_free) struct buffer record = { 0 };
    pid_t daemon = start_daemon(NULL);
    client = open_client();
    entry_for(&JITC_REQUEST(), span_of("", 0), &record); /* learns the toolchain's identity */
    jitc_close(client);
    stop_daemon(daemon);

    fill_store(0, 1000);
    struct scale_figures small = measure_scale(1000);
    fill_store(1000, many);
    struct scale_figures large = measure_scale(many);
    report(text_of("%u entries: first hit, from disk", many), large.disk_us, "1000 entries",
           small.disk_us);
    report(text_of("%u entries: hot hit", many), large.hot_us, "1000 entries", small.hot_us);
    report(text_of("%u entries: daemon start", many), large.start_us, "1000 entries",
           small.start_us);
    report(text_of("%u entries: stats", many), large.stats_us, "1000 entries", small.stats_us);
}

/* Each connection asks once and is replaced, so that no hit comes from a client's own mapping. */
static void busy(UNUSED char **arguments)
{
    enum { CONNECTIONS = 1000, SAMPLES = 5000 };
    struct rlimit files;
    CHECK(getrlimit(RLIMIT_NOFILE, &files) == 0);
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max }) == 0);
    pid_t daemon = start_daemon(NULL);
    jitc_client *hog = client = open_client();
    jitc_request request = numbered_request("", 0);
    import(&request, binary_for(0, 16 * KIB), (struct file_list){ 0 });

    union message status;
    jitc_queue *queue;
    CHECK(client_call(hog, MESSAGE_GET_STATUS, &(struct entry_filter){ .uid = geteuid() }, &arena,
                      &status) == 0);
    CHECK(jitc_queue_new(hog, &queue) == 0);
    for (unsigned i = 0; i < status.status.slots + 8; i++)
        CHECK(jitc_queue_submit(queue, (jitc_request[]){ request_for(endless_source(i)) }, NULL,
                                NULL) == 0);
    wait_for_jobs(hog, "compiling", status.status.slots);

    static jitc_client *clients[CONNECTIONS];
    static double samples[SAMPLES];
    for (size_t i = 0; i < CONNECTIONS; i++)
        clients[i] = open_client();
    for (size_t i = 0; i < SAMPLES; i++) {
        client = clients[i % CONNECTIONS];
        double start = now();
        hit_jitc(&request);
        samples[i] = now() - start;
        jitc_close(client);
        clients[i % CONNECTIONS] = open_client();
    }
    printf("hit over the socket, 1000 connections, every worker busy: median %.0f us, 99th "
           "percentile %.0f us\n",
           quantile(samples, SAMPLES, 0.5), quantile(samples, SAMPLES, 0.99));
    stop_daemon(daemon);
}

static void idle(UNUSED char **arguments)
{
    pid_t daemon = start_daemon((const char *[]){ "--worker-idle=1", NULL });
    client = open_client();
    for (unsigned i = 0; i < 100; i++)
        compile_expecting(client, numbered_request("", i).source, "k");
    for (unsigned i = 0; i < 1000; i++)
        import((jitc_request[]){ numbered_request("// imported\n", i) }, binary_for(i, 256 * KIB),
               (struct file_list){ 0 });
    poll(NULL, 0, 5000);
    printf("jitcd resident when idle, after 100 compiles and 250 MB of imports: %.1f MiB\n",
           (double)process_kib(daemon, "VmRSS") / 1024);
    stop_daemon(daemon);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        { "hot", hot },
        { "first-result", first_result },
        { "processes", processes },
        { "load", load },
        { "scale", scale },
        { "busy", busy },
        { "idle", idle },
        { 0 },
    };
    return run_scenario(scenarios, argc, argv);
}
