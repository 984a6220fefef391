/* Headers that change under a client. The header names the kernel, so an answer shows which bytes
 * it was made from. */
#include "tests/support/harness.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>

static const char source[] = "#include \"name.h\"\nkernel void NAME(global int *x) { *x = 1; }\n";
static bool coarse;

int __real_fstatat64(int directory, const char *path, struct stat *status, int flags);
int __wrap_fstatat64(int directory, const char *path, struct stat *status, int flags);
int __wrap_fstat64(int fd, struct stat *status);

int __wrap_fstatat64(int directory, const char *path, struct stat *status, int flags)
{
    int r = __real_fstatat64(directory, path, status, flags);
    if (r == 0 && coarse) {
        status->st_mtim = (struct timespec){ status->st_mtim.tv_sec / 2 * 2, 0 };
        status->st_ctim = (struct timespec){ status->st_ctim.tv_sec / 2 * 2, 0 };
    }
    return r;
}

int __wrap_fstat64(int fd, struct stat *status)
{
    return __wrap_fstatat64(fd, "", status, AT_EMPTY_PATH);
}

static const char *name_kernel(unsigned number)
{
    static const struct timespec long_ago[2] = { { 1000000000, 0 }, { 1000000000, 0 } };
    write_file("name.h", text_of("#define NAME k%03u\n", number));
    CHECK(utimensat(AT_FDCWD, "name.h", long_ago, 0) == 0);
    return text_of("k%03u", number);
}

static void wait_until_settled(void)
{
    struct file_ref file = { 0 };
    for (; file.stamp.trust == STAMP_UNTRUSTED; poll(NULL, 0, 20))
        file_stat(AT_FDCWD, "name.h", &file);
}

/* There are more versions than a key keeps, so hits and compiles both happen. */
static void rewrite(char **arguments)
{
    coarse = arguments[0] && string_equal(arguments[0], "coarse");
    jitc_client *client = open_client();

    /* Start from a stamp that is believed, and an entry in shared memory. */
    const char *first = name_kernel(0);
    wait_until_settled();
    for (int i = 0; i < 4; i++)
        compile_expecting(client, source, first);

    uint64_t seed = 1;
    unsigned hits = 0;
    for (int i = 0; i < 500; i++)
        hits += compile_expecting(client, source, name_kernel(random_below(&seed, 9)));
    CHECK(hits > 250 && hits < 500);
    jitc_close(client);
}

/* Changes the header before the Nth step of a compile, for each N, and changes it back after. */
static void change_during(UNUSED char **arguments)
{
    jitc_client *client = open_client();
    unsigned steps = 0;
    for (unsigned nth = 0; nth <= steps; nth++) {
        const char *own_source = text_of("%s// %u\n", source, nth);
        jitc_request request = request_for(own_source);
        jitc_queue *queue;
        jitc_completion done;
        name_kernel(1);
        CHECK(jitc_queue_new(client, &queue) == 0 &&
              jitc_queue_submit(queue, &request, NULL, NULL) == 0);

        struct pollfd ready = { .fd = jitc_queue_fd(queue), .events = POLLIN };
        steps = 0;
        do {
            CHECK(poll(&ready, 1, 60000) == 1);
            if (steps++ == nth)
                name_kernel(2);
        } while (jitc_queue_next(queue, 0, &done) == -EAGAIN);
        CHECK(done.code == 0);
        jitc_result_free(done.result);
        jitc_queue_free(queue);

        compile_expecting(client, own_source, name_kernel(1));
        compile_expecting(client, own_source, name_kernel(2));
    }
    CHECK(steps >= 2);
    jitc_close(client);
}

/* One key, two folders, and a chdir() while the request is under way. */
static void directories(UNUSED char **arguments)
{
    CHECK(mkdir("one", 0755) == 0 && mkdir("two", 0755) == 0);
    write_file("one/name.h", "#define NAME one\n");
    write_file("two/name.h", "#define NAME two\n");
    jitc_client *client = open_client();
    jitc_request request = request_for(source);
    jitc_queue *queue;
    CHECK(jitc_queue_new(client, &queue) == 0);
    CHECK(chdir("one") == 0 && jitc_queue_submit(queue, &request, "one", NULL) == 0);
    CHECK(chdir("../two") == 0 && jitc_queue_submit(queue, &request, "two", NULL) == 0);
    request.directory = "../one";
    CHECK(jitc_queue_submit(queue, &request, "one", NULL) == 0 && chdir("/") == 0);

    for (jitc_completion done; jitc_queue_next(queue, -1, &done) == 0;)
        expect_kernel(done.result, done.context);
    CHECK(read_counter(client, "compiles") == 2 && read_counter(client, "hits") == 1);
    jitc_queue_free(queue);
    jitc_close(client);
}

/* An entry made while its header was young gets into shared memory once the header is old. */
static void restamp(UNUSED char **arguments)
{
    jitc_client *client = open_client();
    const char *name = name_kernel(7);
    compile_expecting(client, source, name);
    wait_until_settled();
    CHECK(compile_expecting(client, source, name));

    CLEANUP(arena_free) struct arena arena = { 0 };
    union message reply;
    struct list_message list = { .filter.uid = geteuid(), .detail = DETAIL_FILES };
    CHECK(client_call(client, MESSAGE_LIST, &list, &arena, &reply) == 0 &&
          reply.entries.count == 1);
    CHECK(file_list_stamps_hold(AT_FDCWD, &reply.entries.entries[0].files));

    /* On a read-only image, times that old prove nothing. */
    struct file_ref file;
    coarse = true;
    write_file("name.h", "");
    poll(NULL, 0, 2100);
    file_probe(AT_FDCWD, "name.h", KIB, NULL, &file);
    CHECK(file.kind == FILE_REGULAR && file.stamp.trust == STAMP_UNTRUSTED);
    jitc_close(client);
}

/* Changes the header through a mapping whose page was dirty, or only read, before the compile. */
static void mapped(char **arguments)
{
    jitc_client *client = open_client();
    const char *name = name_kernel(0);
    CLEANUP(closep) int fd = open("name.h", O_RDWR | O_CLOEXEC);
    volatile char *text = mmap(NULL, KIB, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    CHECK(text != MAP_FAILED && text[0] == '#');
    if (string_equal(arguments[0], "dirty"))
        text[0] = '#';
    wait_until_settled();
    for (int i = 0; i < 4; i++)
        CHECK(compile_expecting(client, source, name) == (i > 0));

    struct file_ref before, after;
    file_probe(AT_FDCWD, "name.h", KIB, NULL, &before);
    text[strlen("#define NAME k00")] = '1';
    file_probe(AT_FDCWD, "name.h", KIB, NULL, &after);
    CHECK(!compile_expecting(client, source, "k001"));
    CHECK(!digest_equal(&before.digest, &after.digest));
    jitc_close(client);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        { "rewrite", rewrite },         { "change-during", change_during },
        { "directories", directories }, { "restamp", restamp },
        { "mapped", mapped },           { 0 },
    };
    return run_scenario(scenarios, argc, argv);
}
