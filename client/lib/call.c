#include "client/lib/call.h"

#include "client/lib/compile.h"
#include "client/lib/count.h"
#include "proto/format/recorded.h"
#include "proto/limits.h"

int client_call(jitc_client *client, enum message_type type, const void *body, struct arena *arena,
                union message *ret_reply)
{
    return client_call_within(client, type, body, 0, arena, ret_reply);
}

int client_call_within(jitc_client *client, enum message_type type, const void *body,
                       uint32_t timeout_ms, struct arena *arena, union message *ret_reply)
{
    CLEANUP(pool_returnp) jitc_queue *queue = pool_borrow(client);
    CLEANUP(conversation_freep)
    struct conversation *conversation = conversation_new(type, body, timeout_ms);
    if (!queue || !conversation)
        return error_plain(-ENOMEM);
    conversation->reply_arena = arena;
    conversation->reply = ret_reply;
    return queue_run(queue, conversation, NULL);
}

int client_compile(jitc_client *client, const jitc_request *request,
                   const struct file_list *recorded, struct arena *arena,
                   struct file_list *ret_lookups, jitc_result **ret_result)
{
    struct prepared prepared;
    int r = compile_prepare(request, &prepared);
    if (r < 0)
        return r;
    if (recorded)
        prepared.get.mode = GET_COMPILE_AFRESH;

    CLEANUP(pool_returnp) jitc_queue *queue = pool_borrow(client);
    CLEANUP(conversation_freep) struct conversation *conversation = NULL;
    if (!queue)
        return error_plain(-ENOMEM);
    r = compile_converse_over_socket(queue, &prepared, &conversation);
    if (r != 0)
        return r;
    if (recorded && !(conversation->recorded = recorded_files_new(recorded, &conversation->arena)))
        return error_plain(-ENOMEM);

    union message reply = { .answer = { .hit = false } };
    jitc_result *result = NULL;
    conversation->eager = conversation->upload_bytes <= BLOCKING_EAGER_BYTES;
    conversation->reply_arena = arena;
    conversation->reply = ret_lookups ? &reply : NULL;
    r = queue_run(queue, conversation, &result);
    if (!result)
        return r;
    if (!recorded)
        count_result(client, result);
    if (ret_lookups)
        *ret_lookups = reply.answer.files;
    *ret_result = result;
    return r;
}

const char *client_socket_path(const jitc_client *client)
{
    return client->first_socket;
}

void client_leave_summary(jitc_client *client)
{
    client->in_summary = false;
}

int jitc_toolchain_id(jitc_client *client, const char *target, char id[JITC_ID_SIZE])
{
    if (!client || !target || !id)
        return error_plain(-EINVAL);

    CLEANUP(arena_free) struct arena arena = { 0 };
    union message reply;
    int r = client_call(client, MESSAGE_GET_TOOLCHAIN, NULL, &arena, &reply);
    if (r < 0)
        return r;

    const struct backend_info *backend = toolchain_backend_of(&reply.toolchain, target);
    if (!backend)
        return error_set(JITC_ERROR_OPTION, "unknown target '%s'", target);
    memcpy(id, digest_format(&backend->identity).text, JITC_ID_SIZE);
    return 0;
}
