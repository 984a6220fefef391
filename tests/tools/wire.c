/* Peers that do not keep to the protocol: clients of the real daemon, and daemons for the real
 * library. All of them use the test's own socket. */
#include "tests/support/harness.h"

#include "proto/format/hot_index.h"
#include "proto/wire/channel.h"
#include "proto/wire/socket.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#define VERSION_OFFSET 4
#define SIZE_OFFSET 12

static uint64_t soon(void)
{
    return now_us() + 30 * US_PER_S;
}

static int make_socket(int (*attach)(int, __CONST_SOCKADDR_ARG, socklen_t))
{
    struct sockaddr_un address;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    CHECK(socket_address(getenv("JITC_SOCKET") ?: "", &address) == 0);
    CHECK(attach(fd, (const struct sockaddr *)&address, sizeof(address)) == 0);
    return fd;
}

static struct channel dial(void)
{
    struct channel channel;
    channel_init(&channel, make_socket(connect));
    return channel;
}

static void expect_dismissal(struct channel *channel, int code, const char *words)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    struct frame frame;
    union message message;
    CHECK(channel_receive(channel, soon(), &frame) == 0 && frame.type == MESSAGE_ERROR);
    CHECK(frame_decode(&frame, &arena, &message) == 0);
    CHECK(message.error.code == code && strstr(message.error.text, words));
    CHECK(channel_receive(channel, soon(), &frame) == -ECONNRESET);
    channel_close(channel);
}

static void malformed(UNUSED char **arguments)
{
    struct channel channel = dial();
    buffer_add_string(&channel.out, "GET / HTTP/1.1\r\nHost: jitc\r\n\r\n");
    expect_dismissal(&channel, JITC_ERROR_PROTOCOL, "malformed");

    channel = dial();
    channel_queue(&channel, MESSAGE_PING, 0, NULL);
    memset(channel.out.data + SIZE_OFFSET, 0xff, 4);
    expect_dismissal(&channel, JITC_ERROR_LIMIT, "frame size");

    channel = dial();
    channel_queue_as(&channel, MESSAGE_GET, 1, &tally_schema, &(struct tally){ 0 });
    expect_dismissal(&channel, JITC_ERROR_PROTOCOL, "malformed");

    channel = dial();
    channel_queue(&channel, MESSAGE_DONE, 1, &(struct done_message){ 0 });
    expect_dismissal(&channel, JITC_ERROR_PROTOCOL, "malformed");

    for (int version = PROTOCOL_VERSION - 1; version <= PROTOCOL_VERSION + 1; version += 2) {
        channel = dial();
        channel_queue(&channel, MESSAGE_PING, 0, NULL);
        channel.out.data[VERSION_OFFSET] = (char)version;
        expect_dismissal(
            &channel, JITC_ERROR_VERSION,
            text_of("version %d and the daemon version %d", version, PROTOCOL_VERSION));
    }
}

/* Asks for a large blob for as long as the socket takes requests, and reads nothing. */
static void never_read(char **arguments)
{
    static char blob[256 * KIB];
    pid_t daemon = (pid_t)number_of(arguments[0]);
    jitc_client *client = open_client();
    CHECK(jitc_blob_set(client, "big", 3, blob, sizeof(blob)) == 0);
    CHECK(read_counter(client, "entries") == 1);
    uint64_t before = process_kib(daemon, "RssAnon");

    struct channel channel = dial();
    struct get_message get = { .key = request_scoped_blob_key(NULL, span_of_string("big")),
                               .mode = GET_BLOB };
    for (uint32_t id = 1; id <= 100000; id++)
        CHECK(channel_queue(&channel, MESSAGE_GET, id, &get) == 0);
    CHECK(channel_drain(&channel, now_us() + US_PER_S / 2) == -ETIMEDOUT);

    CHECK(jitc_blob_get(client, "big", 3, NULL, 0) == sizeof(blob));
    CHECK(!MEMORY_IS_MEASURABLE || process_kib(daemon, "RssAnon") < before + 16 * KIB);
    channel_close(&channel);
    jitc_close(client);
}

/* Replaces the one result that a drop-in has stored for NVRTC. The copy is cut short if the
 * argument is "envelope", and otherwise has a name inside it that lacks its NUL. */
static void damage(char **arguments)
{
    static const char name[] = "nvrtcGetProgramLog";
    CLEANUP(arena_free) struct arena arena = { 0 };
    CLEANUP(buffer_free) struct buffer damaged = { 0 };
    jitc_client *client = open_client();
    struct list_message list = { .filter.uid = geteuid(), .detail = DETAIL_RESULT };
    union message reply;
    struct record record;
    CHECK(client_call(client, MESSAGE_LIST, &list, &arena, &reply) == 0 &&
          reply.entries.count == 1);

    struct entry *entry = reply.entries.entries;
    CHECK(record_parse(entry->record, &record) == 0);
    char *found = memmem(record.binary.data, record.binary.size, name, sizeof(name));
    CHECK(found);
    if (string_equal(arguments[0], "envelope"))
        record.binary.size /= 2;
    else
        found[strlen(name)] = '?';
    record_encode(&record, &damaged);
    entry->record = buffer_span(&damaged);
    CHECK(client_call(client, MESSAGE_REPLACE, entry, NULL, NULL) == 0);
    jitc_close(client);
}

/* Starts an upload larger than the user-memory limit. */
static void hoard(UNUSED char **arguments)
{
    static char blob[8 * MIB];
    struct channel channel = dial();
    channel_queue(&channel, MESSAGE_PUT, 1,
                  &(struct entry){ .record = span_of(blob, sizeof(blob)) });
    expect_dismissal(&channel, JITC_ERROR_LIMIT, "user-memory");
}

/* Queues compiles until their sources fill the user-memory limit, says so, and keeps them there. */
static void fill_memory(UNUSED char **arguments)
{
    struct channel channel = dial();
    struct frame frame = { .type = MESSAGE_PING };
    for (uint32_t id = 1; frame.type != MESSAGE_ERROR; id++) {
        jitc_request request = request_for(text_of("%s\n%8000s", endless_source(id), ""));
        channel_queue(
            &channel, MESSAGE_GET, id,
            &(struct get_message){ .key = request_key(&request), .mode = GET_COMPILE_AFRESH });
        channel_queue(&channel, MESSAGE_INPUT, id, &request);
        channel_queue(&channel, MESSAGE_PING, 0, NULL);
        do
            CHECK(channel_receive(&channel, soon(), &frame) == 0);
        while (frame.type == MESSAGE_NEED_INPUT);
    }
    CHECK(frame.id != 0);
    write_file("full", "");
    pause();
}

/* Large frames, each with the first byte of another behind it, on connections that stay open. */
static void leave_remainders(char **arguments)
{
    static char source[16 * MIB];
    struct channel channels[16];
    pid_t daemon = (pid_t)number_of(arguments[0]);
    uint64_t before = process_kib(daemon, "RssAnon");
    for (size_t i = 0; i < COUNT_OF(channels); i++) {
        struct frame frame;
        channels[i] = dial();
        channel_queue(&channels[i], MESSAGE_INPUT, 1,
                      &(jitc_request){ .source = source, .source_size = sizeof(source) });
        channel_queue(&channels[i], MESSAGE_PING, 0, NULL);
        buffer_add(&channels[i].out, "j", 1);
        CHECK(channel_receive(&channels[i], soon(), &frame) == 0 && frame.type == MESSAGE_PING);
        channel_trim(&channels[i]);
    }
    CHECK(!MEMORY_IS_MEASURABLE || process_kib(daemon, "RssAnon") < before + 64 * KIB);
    for (size_t i = 0; i < COUNT_OF(channels); i++)
        channel_close(&channels[i]);
}

/* Together the answers are far over the user-memory limit, and none is read until all are due. */
static void share_answer(UNUSED char **arguments)
{
    static char blob[4 * MIB];
    struct channel channels[32];
    struct get_message get = { .key = request_scoped_blob_key(NULL, span_of_string("big")),
                               .mode = GET_BLOB };
    jitc_client *client = open_client();
    blob[sizeof(blob) - 1] = 'z';
    CHECK(jitc_blob_set(client, "big", 3, blob, sizeof(blob)) == 0 &&
          read_counter(client, "entries") == 1);

    for (size_t i = 0; i < COUNT_OF(channels); i++) {
        channels[i] = dial();
        channel_queue(&channels[i], MESSAGE_GET, 1, &get);
        CHECK(channel_drain(&channels[i], soon()) == 0 && channel_wait(&channels[i], soon()) == 0);
    }
    for (size_t i = 0; i < COUNT_OF(channels); i++) {
        CLEANUP(arena_free) struct arena arena = { 0 };
        struct frame frame;
        union message message;
        struct record record;
        CHECK(channel_receive(&channels[i], soon(), &frame) == 0 && frame.type == MESSAGE_ANSWER);
        CHECK(frame_decode(&frame, &arena, &message) == 0 &&
              record_parse(message.answer.record, &record) == 0);
        CHECK(span_equal(record.binary, span_of(blob, sizeof(blob))));
        channel_close(&channels[i]);
    }
    jitc_close(client);
}

static void connections(char **arguments)
{
    struct channel channels[8];
    unsigned allowed = number_of(arguments[0]);
    for (unsigned i = 0; i <= allowed; i++)
        channels[i] = dial();
    expect_dismissal(&channels[allowed], JITC_ERROR_LIMIT, "max-connections");

    jitc_client *client = open_client();
    CHECK(jitc_blob_set(client, "k", 1, "v", 1) == JITC_ERROR_LIMIT);
    jitc_close(client);
}

/* The index cannot be written, nor either mapping resized; the counters can hold anything. */
static void tamper(UNUSED char **arguments)
{
    jitc_client *client = open_client();
    compile_expecting(client, "kernel void k(void) {}", "k");

    struct channel channel = dial();
    struct frame frame;
    channel.takes_fds = true;
    channel_queue(&channel, MESSAGE_MAP, 0, NULL);
    CHECK(channel_receive(&channel, soon(), &frame) == 0 && channel.fds[1] >= 0);
    CHECK(mmap(NULL, HOT_HEADER_BYTES, PROT_WRITE, MAP_SHARED, channel.fds[0], 0) == MAP_FAILED);
    CHECK(pwrite(channel.fds[0], "x", 1, 0) < 0);
    CHECK(fallocate(channel.fds[0], FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
                    HOT_HEADER_BYTES) < 0);
    CHECK(ftruncate(channel.fds[0], 0) < 0 && ftruncate(channel.fds[1], 0) < 0);

    size_t size = (size_t)lseek(channel.fds[1], 0, SEEK_END);
    void *counters = mmap(NULL, size, PROT_WRITE, MAP_SHARED, channel.fds[1], 0);
    CHECK(counters != MAP_FAILED);
    memset(counters, 0xff, size);
    CHECK(read_counter(client, "entries") == 1 &&
          compile_expecting(client, "kernel void k(void) {}", "k"));

    /* A purge frees the pages, though a client still holds them. */
    struct stat status;
    CHECK(client_call(client, MESSAGE_PURGE, &(struct purge_message){ .filter.uid = geteuid() },
                      NULL, NULL) == 0);
    CHECK(fstat(channel.fds[0], &status) == 0 && (status.st_mode & 0777) == 0);
    CHECK(status.st_blocks * 512 == sysconf(_SC_PAGESIZE));
    channel_close(&channel);
    jitc_close(client);
}

/* A worker's answer is not stored under a key that is not its request's. */
static void wrong_key(UNUSED char **arguments)
{
    jitc_request named = request_for("kernel void named(void) {}");
    jitc_request sent = request_for("kernel void sent(void) {}");
    struct channel channel = dial();
    struct frame frame = { 0 };
    channel_queue(&channel, MESSAGE_GET, 1, &(struct get_message){ .key = request_key(&named) });
    channel_queue(&channel, MESSAGE_INPUT, 1, &sent);
    while (frame.type != MESSAGE_ANSWER)
        CHECK(channel_receive(&channel, soon(), &frame) == 0);
    channel_close(&channel);

    jitc_client *client = open_client();
    CHECK(read_counter(client, "entries") == 0 &&
          !compile_expecting(client, named.source, "named"));
    jitc_close(client);
}

/* Serves every connection with @serve, from a child that ends with this process. */
static pid_t impersonate_daemon(void (*serve)(struct channel *))
{
    CLEANUP(closep) int listener = make_socket(bind);
    CHECK(listen(listener, 8) == 0);
    pid_t child = fork();
    if (child > 0)
        return child;
    for (alarm(60);;) {
        struct channel channel;
        struct frame frame;
        channel_init(&channel, accept(listener, NULL, NULL));
        if (channel_receive(&channel, soon(), &frame) == 0)
            serve(&channel);
        channel_close(&channel);
    }
}

static int compile_with(void (*serve)(struct channel *), size_t source_size)
{
    pid_t daemon = impersonate_daemon(serve);
    jitc_client *client = open_client();
    jitc_result *result;
    CLEANUP(freep) char *source = calloc(1, source_size);
    int r = jitc_compile(
        client, &JITC_REQUEST(.source = source, .source_size = source_size, .target = TARGET),
        &result);
    jitc_close(client);
    CHECK(kill(daemon, SIGKILL) == 0 && wait_for_child(daemon) == 128 + SIGKILL);
    return r;
}

/* Leaves the socket open in a child, as a daemon does that is killed between fork and exec. */
static void leave_socket(UNUSED char **arguments)
{
    CHECK(listen(make_socket(bind), 8) == 0);
    pid_t child = fork();
    if (child > 0) {
        printf("%d\n", child);
        return;
    }
    close(STDOUT_FILENO);
    alarm(60);
    pause();
}

static void answer_in_next_version(struct channel *channel)
{
    channel_queue(channel, MESSAGE_ERROR, 0, &(struct error_message){ JITC_ERROR_VERSION, "" });
    channel->out.data[VERSION_OFFSET] = PROTOCOL_VERSION + 1;
    channel_drain(channel, soon());
}

static void newer_daemon(UNUSED char **arguments)
{
    CHECK(compile_with(answer_in_next_version, 1) == JITC_ERROR_VERSION);
    CHECK(strstr(jitc_last_error(), text_of("version %d and this client version %d",
                                            PROTOCOL_VERSION + 1, PROTOCOL_VERSION)));
}

static void close_during_upload(struct channel *channel)
{
    for (uint32_t id = 1; id < 16; id++)
        channel_queue(channel, MESSAGE_NEED_INPUT, id, NULL);
    channel_drain(channel, soon());
    channel_wait(channel, soon());
}

static void closing_daemon(UNUSED char **arguments)
{
    signal(SIGPIPE, SIG_DFL);
    CHECK(compile_with(close_during_upload, 8 * MIB) == JITC_ERROR_UNAVAILABLE);
    CHECK(signal(SIGPIPE, SIG_DFL) == SIG_DFL);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        { "leave-remainders", leave_remainders },
        { "share-answer", share_answer },
        { "malformed", malformed },
        { "leave-socket", leave_socket },
        { "never-read", never_read },
        { "hoard", hoard },
        { "fill-memory", fill_memory },
        { "connections", connections },
        { "tamper", tamper },
        { "damage", damage },
        { "wrong-key", wrong_key },
        { "newer-daemon", newer_daemon },
        { "closing-daemon", closing_daemon },
        { 0 },
    };
    return run_scenario(scenarios, argc, argv);
}
