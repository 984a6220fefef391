/* jitcctl import: adds a bundle's entries to the user's own. */
#include "client/ctl/counters.h"
#include "client/ctl/entries.h"
#include "client/ctl/file.h"
#include "client/ctl/json.h"
#include "client/ctl/print.h"
#include "proto/format/bundle.h"

#include <sys/param.h>

struct import {
    const char *path;
    bool json;
    struct toolchain toolchain;
    uint64_t count;
    uint64_t outdated;
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct import *import = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &import->json;
        return 0;
    case ARGP_KEY_ARG:
        import->path = value;
        return state->arg_num == 0 ? 0 : ARGP_ERR_UNKNOWN;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "name the bundle to read, or - for standard input");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp argp = {
    .parser = parse_option,
    .args_doc = "FILE",
    .doc = "Add a bundle's entries to your own. Your programs will run the code in it, so import "
           "only what you trust.",
    .children = CTL_CHILDREN({ .argp = &json_argp }),
};

_Noreturn static void fail(const struct import *import, enum exit_status status, const char *why)
{
    ctl_fail(status, "%s: %s (%s imported)", import->path, why,
             show_plural(import->count, "entry was", "entries were"));
}

/* The daemon takes an entry before it writes it, and counts those that it then could not keep. */
static uint64_t count_unstored(void)
{
    struct entry_filter own = { .uid = geteuid() };
    struct status_message status = ctl_call(MESSAGE_GET_STATUS, &own).status;
    return counters_sum(&status.counters, COUNTER_UNSTORED);
}

/* Imports one entry. Returns false at the end of the bundle. */
static bool import_next(struct import *import, struct bundle_reader *reader)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    struct entry entry;
    int r = bundle_read(reader, &arena, &entry);
    if (r < 0)
        fail(import, r == -ENOMEM ? EXIT_SERVICE : EXIT_USAGE, bundle_describe_error(r));
    if (r == 0)
        return false;

    if (client_call(ctl_client(), MESSAGE_IMPORT, &entry, &arena, NULL) < 0)
        fail(import, EXIT_SERVICE, jitc_last_error());
    import->count++;
    import->outdated += !entry_is_current(&entry, &import->toolchain);
    return true;
}

static int run(int argc, char **argv)
{
    struct import import = { 0 };
    ctl_parse(&argp, argc, argv, &import);

    struct bundle_reader reader = {
        .stream = file_is_standard(import.path) ? stdin : fopen(import.path, "re"),
    };
    if (!reader.stream)
        ctl_fail(EXIT_USAGE, "cannot read %s: %s", import.path, strerror(errno));
    import.toolchain = entries_toolchain();
    uint64_t unstored_before = count_unstored();
    while (import_next(&import, &reader))
        continue;
    fclose(reader.stream);
    uint64_t unstored = count_unstored();
    if (unstored > unstored_before) {
        import.count -= MIN(import.count, unstored - unstored_before);
        fail(&import, EXIT_SERVICE,
             "the store could not keep it all; 'jitcctl doctor' may say why");
    }

    if (import.json)
        json_print(json_pack("{s:o, s:o}", "entries", json_of_count(import.count), "outdated",
                             json_of_count(import.outdated)));
    else
        printf("Imported %s\n", show_plural(import.count, "entry", "entries"));
    if (import.outdated > 0)
        ctl_warn("%s made by another compiler than this machine's, and will not be served",
                 show_plural(import.outdated, "entry was", "entries were"));
    return EXIT_DONE;
}

const struct command import_command = { "import", "Add the entries of a bundle", run };
