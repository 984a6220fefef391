/* jitcctl purge and jitcctl verify: the two commands that remove entries. */
#include "client/ctl/entries.h"
#include "client/ctl/json.h"
#include "client/ctl/print.h"

enum { OPTION_ALL = OPTION_FIRST };

struct removal {
    struct purge_message message;
    bool all;
    bool json;
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct removal *removal = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &removal->message.filter;
        state->child_inputs[1] = &removal->json;
        return 0;
    case ARGP_KEY_ARG:
        if (removal->message.filter.key_prefix)
            argp_error(state, "give one key at most");
        entries_filter_key(&removal->message.filter, value);
        return 0;
    case OPTION_ALL:
        removal->all = true;
        return 0;
    case 'n':
        removal->message.dry_run = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_child children[] = {
    { .argp = &entries_filter_argp },
    { .argp = &json_argp },
    { 0 },
};

static const struct argp_option purge_options[] = {
    { "all", OPTION_ALL, NULL, 0, "Remove every entry; for root, every user's", 0 },
    { "dry-run", 'n', NULL, 0, "Only say what would be removed", 0 },
    { 0 },
};

static const struct argp purge_argp = {
    .options = purge_options,
    .parser = parse_option,
    .args_doc = "[KEY]",
    .doc = "Remove the entries that match every option given.\v"
           "Example:\n  jitcctl purge --older-than 30d --target gfx1030 --dry-run",
    .children = children,
};

static const struct argp_option verify_options[] = {
    { "dry-run", 'n', NULL, 0, "Leave damaged entries where they are", 0 },
    { 0 },
};

static const struct argp verify_argp = {
    .options = verify_options,
    .parser = parse_option,
    .args_doc = "[KEY]",
    .doc = "Check entries against their digests, and remove those that are damaged. The exit "
           "status is 3 if any was.",
    .children = children,
};

static void print_json(const struct removal *removal, const struct tally *tally)
{
    json_t *object = json_of_struct(&tally_schema, tally);
    json_put(object, "dry_run", json_boolean(removal->message.dry_run));
    json_print(object);
}

static const char *show_tally(const struct tally *tally)
{
    return ctl_format("%s (%s)", show_plural(tally->entries, "entry", "entries"),
                      show_bytes(tally->bytes));
}

static int run_purge(int argc, char **argv)
{
    struct removal removal = { .message.filter = entries_visible() };
    ctl_parse(&purge_argp, argc, argv, &removal);

    if (!entry_filter_is_narrowed(&removal.message.filter) && !removal.all)
        ctl_fail(EXIT_USAGE, "say what to purge: --all, a key, --target, --name or --older-than");

    struct tally tally = ctl_call(MESSAGE_PURGE, &removal.message).tally;
    if (removal.json)
        print_json(&removal, &tally);
    else
        printf("%s %s\n", removal.message.dry_run ? "Would remove" : "Removed", show_tally(&tally));
    return EXIT_DONE;
}

static int run_verify(int argc, char **argv)
{
    struct removal removal = { .message.filter = entries_visible() };
    ctl_parse(&verify_argp, argc, argv, &removal);

    struct tally tally = ctl_call(MESSAGE_VERIFY, &removal.message).tally;
    if (removal.json)
        print_json(&removal, &tally);
    else
        printf("Checked %s: %" PRIu64 " damaged%s\n", show_tally(&tally), tally.damaged,
               tally.damaged > 0 && !removal.message.dry_run ? " and removed" : "");
    return tally.damaged > 0 ? EXIT_SERVICE : EXIT_DONE;
}

const struct command purge_command = { "purge", "Remove entries", run_purge };
const struct command verify_command = { "verify", "Check the entries for damage", run_verify };
