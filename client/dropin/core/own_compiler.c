/* The daemon keeps a rejected source like any result, but not a crash, a hang or a refused option.
 * So that later runs do not meet those again, one blob for each toolchain lists them, the newest
 * first: a newline, the request's key in hex, a space and the reason. */
#include "client/dropin/core/own_compiler.h"

#include "client/dropin/core/service.h"
#include "client/lib/call.h"
#include "proto/format/request.h"

#include <stdio.h>
#include <sys/param.h>

#define REFUSALS_DRIVER "jitc-refusals"
#define REFUSALS_BYTES (256 * KIB)
#define DETAIL_BYTES 140

bool own_compiler_is_wanted(void)
{
    return string_equal(secure_getenv(COMPILER_VARIABLE) ?: "", "jitc");
}

static const char *with_detail(const char *reason, struct arena *arena)
{
    const char *detail = jitc_last_error();
    int length = (int)MIN(strcspn(detail, "\n"), DETAIL_BYTES);
    return arena_printf(arena, "%s: %.*s", reason, length, detail) ?: reason;
}

/* The reason for a failure that the same toolchain would repeat, or NULL for any other. */
static const char *lasting_reason(int code, struct arena *arena)
{
    switch (code) {
    case JITC_ERROR_OPTION:
        return with_detail("jitc does not take an option or the target", arena);
    case JITC_ERROR_TOOLCHAIN:
        return with_detail("jitc's toolchain does not suit", arena);
    case JITC_ERROR_CRASHED:
        return "jitc's compiler crashed";
    case JITC_ERROR_HUNG:
    case JITC_ERROR_MEMORY:
        return "jitc's compiler ran past its limit of time or memory";
    default:
        return NULL;
    }
}

static const char *reason_for(int code, struct arena *arena)
{
    service_note_failure(code);
    if (code == JITC_ERROR_REJECTED)
        return "jitc rejects the source";
    if (code == JITC_ERROR_UNAVAILABLE)
        return REASON_NO_DAEMON;
    return lasting_reason(code, arena) ?: with_detail("jitc's compile failed", arena);
}

/* Makes an empty list if there is none, so that later builds do not ask a remote for it. */
static const char *read_refusals(jitc_client *client, const jitc_blob_key *key, struct arena *arena)
{
    jitc_result *result = NULL;
    int r = client_get_blob(client, key, GET_BLOB_UNCOUNTED, &result);
    if (r == -ENOENT)
        jitc_blob_put(client, key, "\n", 1, 0);
    const char *list = r == 0 ? arena_strdup(arena, jitc_result_binary(result, NULL)) : NULL;
    jitc_result_free(result);
    return list ?: "";
}

/* Of two processes that add at once, one may lose its line, and adds it on its next run. */
static void add_refusal(jitc_client *client, const jitc_blob_key *key, const char *start,
                        const char *reason, struct arena *arena)
{
    const char *older = read_refusals(client, key, arena);
    const char *end = strchrnul(older + strnlen(older, REFUSALS_BYTES), '\n');
    const char *list = arena_printf(arena, "%s%s%.*s", start, reason, (int)(end - older), older);
    if (list)
        jitc_blob_replace(client, key, list, strlen(list));
}

const char *own_compile(const jitc_request *request, struct arena *arena, struct own_build *build)
{
    jitc_client *client = service_client();
    if (!client)
        return REASON_NO_DAEMON;

    const char *problem;
    if (request_check(request, &problem) < 0)
        return problem;
    char toolchain[JITC_ID_SIZE];
    int r = jitc_toolchain_id(client, request->target, toolchain);
    if (r < 0)
        return reason_for(r, arena);

    CLEANUP(arena_free) struct arena lists = { 0 };
    jitc_blob_key key = JITC_BLOB_KEY(.data = toolchain, .size = strlen(toolchain),
                                      .driver = REFUSALS_DRIVER, .flags = JITC_BLOB_SCOPED);
    struct digest digest = request_key(request);
    char start[JITC_ID_SIZE + 2];
    snprintf(start, sizeof(start), "\n%s ", digest_format(&digest).text);
    const char *known = strstr(read_refusals(client, &key, &lists), start);
    if (known) {
        known += strlen(start);
        return arena_copy(arena, known, strcspn(known, "\n")) ?: REASON_NO_MEMORY;
    }

    r = client_compile(client, request, NULL, arena, &build->lookups, &build->result);
    if (r == 0)
        return jitc_result_program(build->result) ? NULL : REASON_NO_MEMORY;
    const char *reason = lasting_reason(r, arena);
    if (reason)
        add_refusal(client, &key, start, reason, &lists);
    return reason ?: reason_for(r, arena);
}

void own_discard(jitc_result **result, const char *reason)
{
    jitc_count_unused(service_client(), *result, reason, true);
    jitc_result_free(MOVE(*result));
}
