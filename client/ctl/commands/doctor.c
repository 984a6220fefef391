/* jitcctl doctor */
#include "client/ctl/entries.h"
#include "client/ctl/json.h"
#include "client/ctl/print.h"
#include "client/ctl/remote.h"
#include "client/ctl/request.h"

#define TRIAL_TIMEOUT_MS 60000

enum verdict { VERDICT_OK, VERDICT_NOTE, VERDICT_PROBLEM };
static const char *const verdict_names[] = { "ok", "note", "problem" };

struct report {
    struct table table;
    json_t *checks; /* with --json, in place of the table */
    bool has_problem;
    bool is_compiler_left_out;
};

static const struct argp argp = {
    .doc = "Check the daemon, its store and its compilers, and say what is wrong or missing. The "
           "exit status is 3 if there is a problem.",
    .children = CTL_CHILDREN({ .argp = &json_argp }),
};

static void add(struct report *report, enum verdict verdict, const char *subject, const char *text)
{
    report->has_problem |= verdict == VERDICT_PROBLEM;
    if (report->checks)
        json_append(report->checks,
                    json_pack("{s:s, s:o, s:o}", "status", verdict_names[verdict], "subject",
                              json_of_text(subject), "text", json_of_text(text)));
    else
        TABLE_ROW(&report->table, verdict_names[verdict], subject, text);
}

/* Reports @code if it is a failure, and returns whether it was none. */
static bool succeeded(struct report *report, const char *subject, int code)
{
    if (code < 0)
        add(report, VERDICT_PROBLEM, subject, jitc_last_error());
    return code >= 0;
}

static void check_daemon(struct report *report, jitc_client *client)
{
    union message reply;
    struct entry_filter filter = entries_visible();
    if (!succeeded(report, "daemon",
                   client_call(client, MESSAGE_GET_STATUS, &filter, &ctl_arena, &reply)))
        return;

    const struct status_message *status = &reply.status;
    add(report, VERDICT_OK, "daemon",
        ctl_format("jitcd %s at %s, process %u, up for %s, %s", status->version,
                   client_socket_path(client), status->pid, show_duration(status->uptime_us),
                   show_plural(status->slots, "compile slot", "compile slots")));
    if (!string_equal(status->version, JITC_VERSION))
        add(report, VERDICT_NOTE, "version",
            "jitcctl is " JITC_VERSION "; restart the daemon if it has been upgraded");
    add(report, VERDICT_OK, "cache",
        ctl_format("%s, %s of %s", status->cache_directory, show_bytes(status->disk_bytes),
                   show_bytes(status->max_bytes)));
    for (size_t i = 0; i < status->finding_count; i++) {
        const struct finding *finding = &status->findings[i];
        bool is_note = string_equal(finding->subject, FINDING_NO_COMPILER);
        report->is_compiler_left_out |= is_note;
        add(report,
            finding->is_problem ? VERDICT_PROBLEM
            : is_note           ? VERDICT_NOTE
                                : VERDICT_OK,
            finding->subject, finding->text);
    }
    struct remote_description remote = remote_describe(client, NULL);
    const char *mismatch = remote_mismatch(&remote);
    if (mismatch)
        add(report, VERDICT_PROBLEM, "remote", mismatch);
}

static void check_compile(struct report *report, jitc_client *client, const char *target)
{
    static const char source[] = "kernel void trial(global float *x) { *x = sqrt(*x); }\n";
    jitc_request request =
        JITC_REQUEST(.source = source, .source_size = sizeof(source) - 1, .name = "doctor.cl",
                     .target = target, .flags = JITC_NO_CACHE, .timeout_ms = TRIAL_TIMEOUT_MS);
    CLEANUP(jitc_result_freep) jitc_result *result = NULL;
    int r = jitc_compile(client, &request, &result);
    if (r == JITC_ERROR_REJECTED)
        add(report, VERDICT_PROBLEM, "compile", jitc_result_log(result));
    else if (succeeded(report, "compile", r))
        add(report, VERDICT_OK, "compile",
            ctl_format("a trial kernel for %s took %s", target,
                       show_duration(jitc_result_compile_us(result))));
}

static void check_toolchain(struct report *report, jitc_client *client)
{
    union message reply;
    if (!succeeded(report, "compiler",
                   client_call(client, MESSAGE_GET_TOOLCHAIN, NULL, &ctl_arena, &reply)))
        return;

    const struct toolchain *toolchain = &reply.toolchain;
    add(report, toolchain->confined ? VERDICT_OK : VERDICT_NOTE, "sandbox", toolchain->sandbox);
    for (size_t i = 0; i < toolchain->backend_count; i++) {
        const struct backend_info *backend = &toolchain->backends[i];
        add(report, VERDICT_OK, backend->name, backend->description);
        if (*backend->missing)
            add(report, VERDICT_NOTE, backend->name, backend->missing);
    }
    if (toolchain->target_count > 0)
        check_compile(report, client, toolchain->targets[0].name);
}

static int run(int argc, char **argv)
{
    bool json = false;
    ctl_parse(&argp, argc, argv, &json);

    struct report report = { .table = TABLE("", "", ""), .checks = json ? json_array() : NULL };
    jitc_client *client;
    if (succeeded(&report, "daemon", ctl_connect(&client))) {
        check_daemon(&report, client);
        if (!report.is_compiler_left_out)
            check_toolchain(&report, client);
    }

    if (json)
        json_print(json_pack("{s:b, s:o}", "ok", !report.has_problem, "checks", report.checks));
    else
        table_print(&report.table, false);
    return report.has_problem ? EXIT_SERVICE : EXIT_DONE;
}

const struct command doctor_command = { "doctor", "Check that the service works", run };
