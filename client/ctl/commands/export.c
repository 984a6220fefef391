/* jitcctl export: writes entries to a bundle. */
#include "client/ctl/entries.h"
#include "client/ctl/file.h"
#include "client/ctl/json.h"
#include "client/ctl/print.h"
#include "proto/format/bundle.h"

#include <fcntl.h>
#include <sys/stat.h>

enum { OPTION_WITH_SOURCES = OPTION_FIRST };

struct export_options {
    struct entry_cursor cursor;
    const char *path;
    bool json;
};

/* The bundle is written here and then renamed, so that a failure leaves an earlier one whole. */
static const char *unfinished_path;

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct export_options *given = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &given->cursor.list.filter;
        state->child_inputs[1] = &given->json;
        return 0;
    case ARGP_KEY_ARG:
        given->path = value;
        return state->arg_num == 0 ? 0 : ARGP_ERR_UNKNOWN;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "name the bundle to write, or - for standard output");
        return 0;
    case OPTION_WITH_SOURCES:
        given->cursor.list.detail = DETAIL_INPUTS;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option options[] = {
    { "with-sources", OPTION_WITH_SOURCES, NULL, 0, "Include the sources and headers", 0 },
    { 0 },
};

static const struct argp argp = {
    .options = options,
    .parser = parse_option,
    .args_doc = "FILE",
    .doc = "Write your entries to a bundle, for 'jitcctl import' or the daemon's bundle setting. "
           "Sources are left out, but a build log can quote them.",
    .children = CTL_CHILDREN({ .argp = &entries_filter_argp }, { .argp = &json_argp }),
};

static void remove_unfinished(void)
{
    if (unfinished_path)
        unlink(unfinished_path);
}

static FILE *open_output(const struct export_options *given)
{
    if (file_is_standard(given->path)) {
        if (given->json || isatty(STDOUT_FILENO))
            ctl_fail(EXIT_USAGE, "a bundle on standard output needs a pipe or a file to itself");
        return stdout;
    }

    /* Devices, pipes and links are written through. */
    struct stat status;
    bool exists = lstat(given->path, &status) == 0;
    bool is_replaced = !exists || S_ISREG(status.st_mode);
    const char *path = given->path;
    if (is_replaced)
        path = ctl_format("%s.%d.part", given->path, getpid());

    /* The new bundle is no easier to read than the one it replaces. */
    int fd = open(path, O_WRONLY | O_CLOEXEC | (is_replaced ? O_CREAT | O_EXCL : O_TRUNC),
                  exists ? status.st_mode & 0666 : 0666);
    if (fd < 0)
        ctl_fail(EXIT_USAGE, "cannot write %s: %s", given->path, strerror(errno));
    if (is_replaced) {
        unfinished_path = path;
        atexit(remove_unfinished);
    }
    return ctl_need(fdopen(fd, "w"));
}

static int close_output(FILE *stream, const char *path)
{
    if (stream != stdout && fclose(stream) != 0)
        return negative_errno();
    if (unfinished_path && rename(unfinished_path, path) < 0)
        return negative_errno();
    unfinished_path = NULL;
    return 0;
}

static void check_write(const char *path, int code)
{
    if (code < 0)
        ctl_fail(EXIT_SERVICE, "%s: %s", path, bundle_describe_error(code));
}

static int run(int argc, char **argv)
{
    /* Even root exports one user's entries: whoever imports a bundle runs the code in it. */
    struct export_options given = { .cursor.list = { { .uid = geteuid() }, DETAIL_RESULT } };
    ctl_parse(&argp, argc, argv, &given);
    const char *path = given.path;

    CLEANUP(bundle_writer_free) struct bundle_writer writer = { .stream = open_output(&given) };
    uint64_t count = 0;
    for (const struct entry *entry; (entry = entries_next(&given.cursor)); count++)
        check_write(path, bundle_write(&writer, entry));
    check_write(path, bundle_finish(&writer));
    check_write(path, close_output(writer.stream, path));

    if (given.json)
        json_print(json_pack("{s:o, s:o}", "entries", json_of_count(count), "bytes",
                             json_of_count(writer.size)));
    else if (!file_is_standard(path))
        print_line("Exported %s to %s (%s)", show_plural(count, "entry", "entries"), path,
                   show_bytes(writer.size));
    return EXIT_DONE;
}

const struct command export_command = { "export", "Write entries to a bundle", run };
