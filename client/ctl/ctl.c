#include "client/ctl/ctl.h"

#include "proto/base/text.h"

#include <ctype.h>
#include <stdarg.h>

enum { OPTION_SOCKET = OPTION_FIRST, OPTION_JSON };

struct arena ctl_arena;

static const char *socket_path;
static jitc_client *client;

static error_t parse_socket(int key, char *value, UNUSED struct argp_state *state)
{
    if (key != OPTION_SOCKET)
        return ARGP_ERR_UNKNOWN;
    socket_path = value;
    return 0;
}

static error_t parse_json(int key, UNUSED char *value, struct argp_state *state)
{
    if (key != OPTION_JSON)
        return ARGP_ERR_UNKNOWN;
    *(bool *)state->input = true;
    return 0;
}

const struct argp json_argp = {
    .options =
        (const struct argp_option[]){
            { .name = "json", .key = OPTION_JSON, .doc = "Print JSON, for programs" },
            { 0 },
        },
    .parser = parse_json,
};

static error_t parse_stray(int key, char *value, UNUSED struct argp_state *state)
{
    if (!isascii(key) || !isalpha(key))
        return ARGP_ERR_UNKNOWN;
    ctl_fail(EXIT_USAGE, "-%c%s looks like a build option; those go after '--'", key, value ?: "");
}

/* People type these build options by habit, and argp would only call them invalid. */
#define STRAY(letter) { .key = (letter), .arg = "", .flags = OPTION_HIDDEN | OPTION_ARG_OPTIONAL }
static const struct argp_option stray_options[] = {
    STRAY('D'), STRAY('U'), STRAY('I'), STRAY('O'), STRAY('W'), STRAY('c'), STRAY('f'), { 0 },
};
static const struct argp stray_argp = { .options = stray_options, .parser = parse_stray };

char **ctl_parse(const struct argp *argp, int argc, char **argv, void *input)
{
    static const struct argp_option options[] = {
        { "socket", OPTION_SOCKET, "PATH", 0, "The daemon's socket, in place of JITC_SOCKET", -1 },
        { 0 },
    };
    static const struct argp socket_argp = { .options = options, .parser = parse_socket };

    int own = 1;
    while (own < argc && !string_equal(argv[own], "--"))
        own++;
    bool takes_words = argp->args_doc && strstr(argp->args_doc, "--");
    bool builds = takes_words && strstr(argp->args_doc, "BUILD OPTION");

    /* A parent without a parser hands its input to its first child. */
    struct argp_child children[] = {
        { .argp = argp },
        { .argp = &socket_argp },
        { .argp = builds ? &stray_argp : NULL },
        { 0 },
    };
    struct argp parent = { .children = children };
    if (argp_parse(&parent, takes_words ? own : argc, argv, 0, NULL, input) != 0)
        ctl_fail(EXIT_USAGE, "cannot parse the command line");
    return argv + (takes_words && own < argc ? own + 1 : argc);
}

uint64_t ctl_parse_count(const char *option, const char *text, uint64_t max)
{
    uint64_t count;
    if (text_parse_count(text, max, &count) < 0)
        ctl_fail(EXIT_USAGE, "%s takes a number up to %" PRIu64 ", not '%s'", option, max, text);
    return count;
}

uint64_t ctl_parse_duration(const char *option, const char *text)
{
    uint64_t us;
    if (text_parse_duration(text, &us) < 0)
        ctl_fail(EXIT_USAGE, "%s takes a time such as 90s, 12h or 30d, not '%s'", option, text);
    return us;
}

uint32_t ctl_parse_choice(const char *option, const char *text, const char *const *names)
{
    int index = names_find(names, text);
    if (index >= 0)
        return (uint32_t)index;

    const char *choices = names[0];
    for (names++; *names; names++)
        choices = ctl_format("%s, %s", choices, *names);
    ctl_fail(EXIT_USAGE, "%s takes one of %s; not '%s'", option, choices, text);
}

void ctl_print(FILE *stream, struct span text)
{
    CLEANUP(buffer_free) struct buffer printable = { 0 };
    text_add_printable(&printable, text, true);
    fwrite(buffer_string(&printable), 1, printable.size, stream);
}

__attribute__((format(printf, 1, 0))) static void warn_with(const char *format, va_list arguments)
{
    CLEANUP(freep) char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0)
        text = NULL;
    fflush(stdout);
    ctl_print(stderr, span_of_string("jitcctl: "));
    ctl_print(stderr, span_of_string(text ?: format));
    fputc('\n', stderr);
}

void ctl_warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    warn_with(format, arguments);
    va_end(arguments);
}

void ctl_fail(enum exit_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    warn_with(format, arguments);
    va_end(arguments);
    exit((int)status);
}

enum exit_status ctl_status_of(int code)
{
    switch (code) {
    case 0:
        return EXIT_DONE;
    case JITC_ERROR_REJECTED:
        return EXIT_REJECTED;
    case JITC_ERROR_OPTION:
    case -EINVAL:
        return EXIT_USAGE;
    default:
        return EXIT_SERVICE;
    }
}

void ctl_check(int code)
{
    if (code < 0)
        ctl_fail(ctl_status_of(code), "%s", jitc_last_error());
}

static int connect_once(bool may_start, jitc_client **ret_client)
{
    int r = client ? 0
                   : jitc_open(&JITC_OPTIONS(.socket = socket_path, .no_autostart = !may_start),
                               &client);
    *ret_client = client;
    return r;
}

int ctl_connect(jitc_client **ret_client)
{
    return connect_once(true, ret_client);
}

int ctl_connect_if_running(jitc_client **ret_client)
{
    return connect_once(false, ret_client);
}

jitc_client *ctl_client(void)
{
    jitc_client *connected;
    ctl_check(ctl_connect(&connected));
    return connected;
}

union message ctl_call(enum message_type type, const void *body)
{
    union message reply;
    ctl_check(client_call(ctl_client(), type, body, &ctl_arena, &reply));
    return reply;
}

void *ctl_need(const void *pointer)
{
    if (!pointer) {
        fputs("jitcctl: out of memory\n", stderr);
        exit(EXIT_SERVICE);
    }
    return (void *)pointer;
}

const char *ctl_format(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    return ctl_need(size < 0 ? NULL : arena_adopt(&ctl_arena, text));
}

void *ctl_keep(const struct buffer *buffer)
{
    char *copy = ctl_need(buffer->failed ? NULL : ARENA_NEW(&ctl_arena, char, buffer->size + 1));
    return memcpy(copy, buffer_string(buffer), buffer->size);
}

void ctl_finish(void)
{
    jitc_close(MOVE(client));
    arena_free(&ctl_arena);
}
