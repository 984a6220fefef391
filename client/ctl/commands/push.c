/* jitcctl push: fills the remote from this machine's store. */
#include "client/ctl/entries.h"
#include "client/ctl/json.h"
#include "client/ctl/print.h"
#include "client/ctl/remote.h"

struct push {
    struct entry_filter filter;
    bool json;
};

static error_t parse_option(int key, UNUSED char *value, struct argp_state *state)
{
    struct push *push = state->input;
    if (key != ARGP_KEY_INIT)
        return ARGP_ERR_UNKNOWN;
    state->child_inputs[0] = &push->filter;
    state->child_inputs[1] = &push->json;
    return 0;
}

static const struct argp argp = {
    .parser = parse_option,
    .doc = "Upload those of your entries that the daemon's remote lacks, except imported ones. The "
           "exit status is 3 if some could not be uploaded.",
    .children = CTL_CHILDREN({ .argp = &entries_filter_argp }, { .argp = &json_argp }),
};

/* The daemon takes a page at a time. Where the remote is not taking any, the rest is not tried. */
static struct uploads_message push_pages(struct entry_filter filter)
{
    struct uploads_message total = { .problem = "" };
    do {
        struct uploads_message page = ctl_call(MESSAGE_PUSH, &filter).uploads;
        total.uploaded += page.uploaded;
        total.present += page.present;
        total.imported += page.imported;
        total.failed += page.failed;
        total.problem = page.failed > 0 ? page.problem : total.problem;
        total.pending = page.pending;
        total.outage = page.outage;
        total.next = filter.after = page.next;
    } while (filter.after && total.pending == 0);
    return total;
}

static int run(int argc, char **argv)
{
    struct push push = { .filter.uid = geteuid() };
    ctl_parse(&argp, argc, argv, &push);
    struct remote_description remote = remote_describe(ctl_client(), NULL);
    const char *mismatch = remote_mismatch(&remote);
    if (mismatch)
        ctl_fail(EXIT_SERVICE, "%s", mismatch);

    struct uploads_message total = push_pages(push.filter);
    if (push.json)
        json_print(json_pack("{s:o, s:o, s:o, s:o}", "uploaded", json_of_count(total.uploaded),
                             "present", json_of_count(total.present), "imported",
                             json_of_count(total.imported), "failed",
                             json_of_count(total.failed + total.pending)));
    else
        print_line("Uploaded %s to %s, which had %s already",
                   show_plural(total.uploaded, "entry", "entries"), remote.url,
                   show_count(total.present));
    if (total.imported > 0 && !push.json)
        print_line("Left out %s, since the remote's secret does not vouch for a bundle",
                   show_plural(total.imported, "imported entry", "imported entries"));
    bool is_whole = remote_report(&total, PUSHED_PAGE_US);
    if (total.next)
        ctl_warn("the remaining entries were not tried");
    return is_whole ? EXIT_DONE : EXIT_SERVICE;
}

const struct command push_command = { "push", "Upload the entries that the remote lacks", run };
