#include "client/ctl/remote.h"

#include "client/ctl/print.h"

#include <sys/param.h>

#define TIMEOUT_VARIABLE "JITC_UPLOAD_TIMEOUT"
#define DEFAULT_TIMEOUT "120s"
#define LONGEST_TIMEOUT_US (7 * 24 * 3600 * US_PER_S)
/* The daemon answers at the deadline. This much later, it is taken to be stuck itself. */
#define REPLY_GRACE_MS 5000

static const char *timeout_option;
static uint64_t shared_deadline;

static error_t parse_timeout(int key, char *value, UNUSED struct argp_state *state)
{
    if (key != OPTION_FIRST)
        return ARGP_ERR_UNKNOWN;
    timeout_option = value;
    remote_timeout_us();
    return 0;
}

const struct argp remote_timeout_argp = {
    .options =
        (const struct argp_option[]){
            { "upload-timeout", OPTION_FIRST, "TIME", 0,
              "Wait this long for uploads to the remote, in place of " TIMEOUT_VARIABLE
              " or " DEFAULT_TIMEOUT "; 0 does not wait",
              0 },
            { 0 },
        },
    .parser = parse_timeout,
};

uint64_t remote_timeout_us(void)
{
    const char *variable = getenv(TIMEOUT_VARIABLE);
    uint64_t us = timeout_option
                      ? ctl_parse_duration("--upload-timeout", timeout_option)
                      : ctl_parse_duration(TIMEOUT_VARIABLE,
                                           string_is_empty(variable) ? DEFAULT_TIMEOUT : variable);
    return MIN(us, LONGEST_TIMEOUT_US);
}

struct remote_description remote_describe(jitc_client *client, const struct digest *program)
{
    struct program_message asked = { program ? *program : (struct digest){ { 0 } } };
    union message reply;
    return client_call(client, MESSAGE_PROGRAM, &asked, &ctl_arena, &reply) == 0
               ? reply.remote
               : (struct remote_description){ .url = "", .space = "" };
}

/* A wrong URL can hold a password, so the variable's is not shown. */
const char *remote_mismatch(const struct remote_description *remote)
{
    static const char advice[] =
        "stop it, or set JITC_SOCKET and JITC_CACHE_DIR for one of your own";
    const char *url = getenv("JITC_REMOTE") ?: "", *space = getenv("JITC_REMOTE_NAMESPACE") ?: "";
    if (*url && remote->pid == 0)
        return "cannot tell whether JITC_REMOTE is used: the daemon does not answer, or is older";
    if (*url && !string_equal(url, remote->url))
        return ctl_format("JITC_REMOTE is not used: the daemon was already running, with %s; %s",
                          *remote->url ? remote->url : "no remote", advice);
    if (*remote->url && *space && !string_equal(space, remote->space))
        return ctl_format(
            "JITC_REMOTE_NAMESPACE is not used: the daemon was already running, with %s; %s",
            *remote->space ? remote->space : "none", advice);
    return NULL;
}

uint64_t remote_start_deadline(void)
{
    if (!shared_deadline)
        shared_deadline = now_us() + remote_timeout_us();
    return shared_deadline;
}

static int await_uploads(jitc_client *client, bool has_ended, struct arena *arena,
                         union message *ret_reply)
{
    uint64_t now = now_us();
    uint64_t left_us = shared_deadline ? MAX(shared_deadline, now) - now : remote_timeout_us();
    struct await_message await = { (uint32_t)(left_us / US_PER_MS), has_ended };
    return client_call_within(client, MESSAGE_AWAIT_UPLOADS, &await,
                              await.timeout_ms + REPLY_GRACE_MS, arena, ret_reply);
}

void remote_catch_up(jitc_client *client)
{
    static bool was_in_vain;
    CLEANUP(arena_free) struct arena arena = { 0 };
    union message reply;
    if (!was_in_vain && await_uploads(client, false, &arena, &reply) == 0)
        was_in_vain = reply.uploads.pending > 0 && !*reply.uploads.outage;
}

bool remote_report(const struct uploads_message *tally, uint64_t timeout_us)
{
    if (tally->failed > 0)
        ctl_warn("%s not uploaded: %s", show_plural(tally->failed, "entry was", "entries were"),
                 tally->problem);
    const char *pending = show_plural(tally->pending, "upload is", "uploads are");
    if (tally->pending > 0 && *tally->outage)
        ctl_warn("%s not done, because the remote has failed: %s", pending, tally->outage);
    else if (tally->pending > 0)
        ctl_warn("%s not done at the deadline of %s", pending, show_duration(timeout_us));
    return tally->failed == 0 && tally->pending == 0;
}

bool remote_finish_uploads(void)
{
    static bool has_waited;
    jitc_client *client;
    if (has_waited || remote_timeout_us() == 0 || ctl_connect_if_running(&client) < 0)
        return true;
    has_waited = true;
    remote_start_deadline();

    union message reply;
    if (await_uploads(client, true, &ctl_arena, &reply) == 0)
        return remote_report(&reply.uploads, remote_timeout_us());
    ctl_warn("cannot tell whether the uploads are done: %s", jitc_last_error());
    return false;
}
