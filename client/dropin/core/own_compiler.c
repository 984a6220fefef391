/* The daemon keeps a rejected source like any result, but not a crash, a hang or a refused option.
 * Those are kept here as blobs that hold the reason, so that later runs do not meet them again. */
#include "client/dropin/core/own_compiler.h"

#include "client/dropin/core/service.h"
#include "client/lib/call.h"
#include "proto/format/request.h"

#include <sys/param.h>

#define REFUSALS_DRIVER "jitc-refusal"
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

static const char *recall_refusal(jitc_client *client, const jitc_blob_key *key,
                                  struct arena *arena)
{
    jitc_result *result = NULL;
    if (client_get_blob(client, key, GET_BLOB_UNCOUNTED, &result) < 0)
        return NULL;
    const char *reason = arena_strdup(arena, jitc_result_binary(result, NULL));
    jitc_result_free(result);
    return reason;
}

const char *own_compile(const jitc_request *request, struct arena *arena, struct own_build *build)
{
    jitc_client *client = service_client();
    if (!client)
        return REASON_NO_DAEMON;

    const char *problem;
    if (request_check(request, &problem) < 0)
        return problem;
    struct {
        struct digest request;
        char toolchain[JITC_ID_SIZE];
    } identity = { .request = request_key(request) };
    int r = jitc_toolchain_id(client, request->target, identity.toolchain);
    if (r < 0)
        return reason_for(r, arena);

    jitc_blob_key key =
        JITC_BLOB_KEY(.data = &identity,
                      .size = offsetof(__typeof__(identity), toolchain) + JITC_ID_SIZE,
                      .driver = REFUSALS_DRIVER, .name = request->name, .flags = JITC_BLOB_SCOPED);
    const char *reason = recall_refusal(client, &key, arena);
    if (reason)
        return reason;

    r = client_compile(client, request, NULL, arena, &build->lookups, &build->result);
    if (r == 0)
        return jitc_result_program(build->result) ? NULL : REASON_NO_MEMORY;
    reason = lasting_reason(r, arena);
    if (!reason)
        return reason_for(r, arena);
    jitc_blob_put(client, &key, reason, strlen(reason), 0);
    return reason;
}

void own_discard(jitc_result **result, const char *reason)
{
    jitc_count_unused(service_client(), *result, reason, true);
    jitc_result_free(MOVE(*result));
}
