#include "cache/remote/s3/credential_process.h"

#include "proto/base/system.h"
#include "proto/base/text.h"

#include <ctype.h>
#include <jansson.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define TIME_LIMIT_S 15
#define MAX_OUTPUT_BYTES MIB
#define EXIT_CANNOT_RUN 127

/* Returns the words and a NULL, or NULL if a quotation does not end. */
static char **split_words(const char *command, struct arena *arena)
{
    char **words = ARENA_NEW(arena, char *, strlen(command) / 2 + 2), **word = words;
    char *out = ARENA_NEW(arena, char, strlen(command) + 1), quote = '\0';
    for (const char *at = command; words && out && *at; at++) {
        if (!quote && isblank((unsigned char)*at)) {
            out += *word != NULL;
            word += *word != NULL;
            continue;
        }
        if (!*word)
            *word = out;
        if (*at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\", at[1]))))
            *out++ = *++at;
        else if (quote ? *at == quote : strchr("\"'", *at) != NULL)
            quote = quote ? '\0' : *at;
        else
            *out++ = *at;
    }
    return quote || !words || !words[0] ? NULL : words;
}

/* The program gets neither our connections nor jitcd's log, and does not outlive us. */
static _Noreturn void become(char **words, int output)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGINT, SIG_DFL);
    int nothing = open("/dev/null", O_RDWR);
    if (nothing >= 0 && dup2(output, STDOUT_FILENO) >= 0 && dup2(nothing, STDIN_FILENO) >= 0 &&
        dup2(nothing, STDERR_FILENO) >= 0) {
        system_close_from(STDERR_FILENO + 1);
        execvp(words[0], words);
    }
    _exit(EXIT_CANNOT_RUN);
}

/* Reads until the program has exited: an agent that it has started may keep the pipe open. */
static bool collect(pid_t pid, int pipe, struct buffer *output, int *ret_status)
{
    struct pollfd input = { .fd = pipe, .events = POLLIN };
    uint64_t deadline = now_us() + TIME_LIMIT_S * US_PER_S;
    for (bool has_exited = false; now_us() < deadline && output->size <= MAX_OUTPUT_BYTES;) {
        has_exited = has_exited || waitpid(pid, ret_status, WNOHANG) == pid;
        if (poll(&input, 1, has_exited ? 0 : input.fd < 0 ? 1 : 50) > 0) {
            char bytes[4 * KIB];
            ssize_t size = read(pipe, bytes, sizeof(bytes));
            if (size > 0)
                buffer_add(output, bytes, (size_t)size);
            else
                input.fd = -1;
        } else if (has_exited) {
            return true;
        }
    }
    return false;
}

static const char *run(char **words, struct arena *arena, struct buffer *output)
{
    int ends[2] = { -1, -1 }, status = -1;
    pid_t pid = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
    if (pid == 0)
        become(words, ends[1]);
    const char *failure = pid < 0 ? strerror(errno) : NULL;
    CLEANUP(closep) int ours = ends[0];
    closep(&ends[1]);
    if (failure)
        return arena_printf(arena, "cannot start credential_process: %s", failure);

    if (!collect(pid, ours, output, &status)) {
        kill(-pid, SIGKILL);
        waitpid(pid, NULL, 0);
        return output->size > MAX_OUTPUT_BYTES
                   ? "credential_process printed more than 1 MiB"
                   : arena_printf(arena, "credential_process took more than %d s", TIME_LIMIT_S);
    }
    if (!WIFEXITED(status))
        return "credential_process was killed by a signal";
    if (WEXITSTATUS(status) == EXIT_CANNOT_RUN)
        return "the program of credential_process was not found, or cannot be run";
    return WEXITSTATUS(status) == 0
               ? NULL
               : arena_printf(arena, "credential_process exited with status %d; run it to see why",
                              WEXITSTATUS(status));
}

/* Takes a time such as 2030-01-31T12:00:00.5Z, or one with an offset. Returns 0 for other text. */
static time_t parse_time(const char *text)
{
    struct tm time = { 0 };
    const char *rest = strptime(text, "%Y-%m-%d", &time);
    rest = rest && *rest ? strptime(rest + 1, "%H:%M:%S", &time) : NULL;
    if (rest && *rest == '.')
        rest += 1 + strspn(rest + 1, "0123456789");
    if (rest && *rest && !string_equal(rest, "UTC"))
        rest = strptime(rest, "%z", &time);
    long offset = time.tm_gmtoff;
    return rest ? timegm(&time) - offset : 0;
}

static const char *copy_string(const json_t *object, const char *name, struct arena *arena)
{
    const char *value = json_string_value(json_object_get(object, name));
    return string_is_empty(value) ? NULL : arena_strdup(arena, value);
}

const char *credential_process_run(const char *command, struct arena *arena,
                                   struct aws_keys *ret_keys, time_t *ret_expiry)
{
    CLEANUP(buffer_free) struct buffer output = { 0 };
    char **words = split_words(command, arena);
    const char *problem =
        words ? run(words, arena, &output) : "credential_process has a quotation without an end";
    if (problem)
        return problem;

    json_auto_t *printed = json_loads(string_without_bom(buffer_string(&output)), 0, NULL);
    struct aws_keys keys = { copy_string(printed, "AccessKeyId", arena),
                             copy_string(printed, "SecretAccessKey", arena),
                             copy_string(printed, "SessionToken", arena) };
    if (json_integer_value(json_object_get(printed, "Version")) != 1 || !keys.id || !keys.secret)
        return "credential_process did not print JSON with Version 1, AccessKeyId and "
               "SecretAccessKey";
    const char *expiration = copy_string(printed, "Expiration", arena);
    time_t expiry = expiration ? parse_time(expiration) : 0;
    if (expiration && expiry <= 0)
        return "credential_process printed an Expiration that is not a time of ISO 8601";
    *ret_keys = keys;
    *ret_expiry = expiry;
    return NULL;
}
