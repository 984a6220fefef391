#include "tests/support/harness.h"

#include "proto/base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#define PATIENCE_MS 60000

static struct arena texts;

void harness_fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: failed: %s (last error: %s)\n", file, line, condition,
            jitc_last_error());
    fflush(NULL);
    _exit(1);
}

int run_scenario(const struct scenario *scenarios, int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (; argc > 1 && scenarios->name; scenarios++) {
        if (string_equal(scenarios->name, argv[1])) {
            scenarios->run(argv + 2);
            return 0;
        }
    }
    fprintf(stderr, "usage: %s SCENARIO [ARGUMENT...]\n", argv[0]);
    return 2;
}

char *text_of(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    CHECK(vasprintf(&text, format, arguments) >= 0);
    va_end(arguments);
    return arena_adopt(&texts, text);
}

unsigned number_of(const char *text)
{
    uint64_t number;
    CHECK(text && text_parse_count(text, UINT32_MAX, &number) == 0);
    return (unsigned)number;
}

void write_file(const char *path, const char *text)
{
    CLEANUP(closep) int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    CHECK(fd >= 0 && write(fd, text, strlen(text)) == (ssize_t)strlen(text));
}

size_t count_descriptors(pid_t pid)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/fd", pid);
    DIR *folder = opendir(path);
    CHECK(folder);
    size_t count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

uint64_t process_kib(pid_t pid, const char *name)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/status", pid);
    CLEANUP(buffer_free) struct buffer status = { 0 };
    CHECK(buffer_read_file(&status, path, MIB) == 0);
    const char *line = strstr(status.data, name);
    CHECK(line);
    return strtoull(line + strlen(name) + 1, NULL, 10);
}

uint32_t random_below(uint64_t *state, uint32_t bound)
{
    *state ^= *state << 13;
    *state ^= *state >> 7;
    *state ^= *state << 17;
    return (uint32_t)((*state * UINT64_C(0x2545f4914f6cdd1d)) >> 32) % bound;
}

jitc_client *open_client(void)
{
    jitc_client *client;
    CHECK(jitc_open(NULL, &client) == 0);
    return client;
}

jitc_request request_for(const char *source)
{
    return JITC_REQUEST(.source = source, .source_size = strlen(source), .target = TARGET);
}

bool expect_kernel(jitc_result *result, const char *name)
{
    const jitc_program *program = jitc_result_program(result);
    CHECK(program && program->kernel_count == 1);
    if (!string_equal(program->kernels[0]->name, name))
        fprintf(stderr, "expected the kernel %s, and got %s\n", name, program->kernels[0]->name);
    CHECK(jitc_result_kernel(result, name));

    bool hit = jitc_result_is_hit(result);
    jitc_result_free(result);
    return hit;
}

bool compile_expecting(jitc_client *client, const char *source, const char *name)
{
    jitc_request request = request_for(source);
    jitc_result *result;
    CHECK(jitc_compile(client, &request, &result) == 0);
    return expect_kernel(result, name);
}

static struct status_message read_status(jitc_client *client, struct arena *arena)
{
    union message reply;
    CHECK(client_call(client, MESSAGE_GET_STATUS, &(struct entry_filter){ .uid = geteuid() }, arena,
                      &reply) == 0);
    return reply.status;
}

uint64_t read_counter(jitc_client *client, const char *name)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    struct counter_list list = read_status(client, &arena).counters;
    uint64_t sum = 0;
    for (size_t i = 0; i < list.count; i++)
        sum += string_equal(list.counters[i].name, name) ? list.counters[i].value : 0;
    return sum;
}

size_t count_jobs(jitc_client *client, const char *state)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    struct status_message status = read_status(client, &arena);
    size_t count = 0;
    for (size_t i = 0; i < status.job_count; i++)
        count += string_equal(status.jobs[i].state, state);
    return count;
}

size_t count_waiters(jitc_client *client)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    struct status_message status = read_status(client, &arena);
    return status.job_count > 0 ? status.jobs[0].waiters : 0;
}

void wait_for_jobs(jitc_client *client, const char *state, size_t count)
{
    uint64_t deadline = now_us() + PATIENCE_MS * US_PER_MS;
    while (count_jobs(client, state) != count) {
        CHECK(now_us() < deadline);
        poll(NULL, 0, 2);
    }
}

/* Hears of readiness as systemd does, on a socket whose name the kernel picks. */
pid_t start_daemon(const char *const *options)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    CLEANUP(closep) int notices = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    CHECK(notices >= 0 && bind(notices, (struct sockaddr *)&address, sizeof(sa_family_t)) == 0);
    CHECK(getsockname(notices, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) }) == 0);
    address.sun_path[0] = '@';

    CHECK(getenv("JITC_BUILD"));
    const char *arguments[32] = { text_of("%s/bin/jitcd", getenv("JITC_BUILD")),
                                  "--log-level=warning" };
    for (size_t i = 2; options && *options; i++)
        arguments[i] = *options++;

    pid_t pid = fork();
    CHECK(pid >= 0);
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        setenv("NOTIFY_SOCKET", address.sun_path, 1);
        execv(arguments[0], (char **)arguments);
        _exit(127);
    }
    CHECK(poll(&(struct pollfd){ .fd = notices, .events = POLLIN }, 1, PATIENCE_MS) == 1);
    return pid;
}

int wait_for_child(pid_t pid)
{
    int status;
    CHECK(waitpid(pid, &status, 0) == pid);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void stop_daemon(pid_t pid)
{
    CHECK(kill(pid, SIGTERM) == 0 && wait_for_child(pid) == 0);
}

const char *endless_source(unsigned number)
{
    CLEANUP(buffer_free) struct buffer source = { 0 };
    buffer_printf(&source, "#define M0 +%u\n", number);
    for (int i = 1; i <= 40; i++)
        buffer_printf(&source, "#define M%d M%d M%d\n", i, i - 1, i - 1);
    return text_of("%s#if M40\n#endif\n", source.data);
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double quantile(double *samples, size_t count, double fraction)
{
    qsort(samples, count, sizeof(*samples), compare_doubles);
    return samples[(size_t)(fraction * (double)(count - 1))];
}
