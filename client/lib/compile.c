#include "client/lib/compile.h"

#include "client/lib/count.h"
#include "client/lib/mapping.h"
#include "client/lib/result.h"
#include "proto/limits.h"

#include <fcntl.h>

int compile_prepare(const jitc_request *request, struct prepared *ret_prepared)
{
    *ret_prepared = (struct prepared){ 0 };
    jitc_request *ours = &ret_prepared->request;
    int r = client_copy_sized(ours, sizeof(*ours), request);
    if (r < 0)
        return r;
    const char *problem;
    r = request_check(ours, &problem);
    if (r < 0)
        return error_set(r, "%s", problem);

    ret_prepared->get = (struct get_message){
        .key = request_key(ours),
        .mode = ours->flags & JITC_NO_CACHE ? GET_COMPILE_AFRESH : GET_COMPILE,
        .target = ours->target,
        .priority = ours->priority,
    };
    return 0;
}

jitc_result *compile_find_hot(jitc_queue *queue, const struct prepared *prepared, int directory)
{
    if (prepared->get.mode != GET_COMPILE)
        return NULL;
    return mapping_find(&queue->hot, &prepared->get.key, directory);
}

int compile_open_directory(jitc_queue *queue, const struct prepared *prepared,
                           struct directory **ret_directory)
{
    const jitc_request *request = &prepared->request;
    if (request->flags & JITC_NO_FILESYSTEM)
        *ret_directory = NULL;
    else if (prepared->working_directory && string_is_empty(request->directory))
        *ret_directory = directory_ref(prepared->working_directory);
    else
        return queue_open_directory(queue, request->directory, ret_directory);
    return 0;
}

int compile_converse_over_socket(jitc_queue *queue, const struct prepared *prepared,
                                 struct conversation **ret_conversation)
{
    const jitc_request *request = &prepared->request;
    CLEANUP(conversation_freep)
    struct conversation *conversation = conversation_new_get(&prepared->get, request->timeout_ms);
    if (!conversation)
        return error_plain(-ENOMEM);
    conversation->request = *request;
    conversation->upload_bytes = request_bytes(request);

    int r = compile_open_directory(queue, prepared, &conversation->directory);
    if (r == 0)
        *ret_conversation = MOVE(conversation);
    return r;
}

int compile_converse(jitc_queue *queue, const struct prepared *prepared,
                     struct conversation **ret_conversation)
{
    int r = compile_converse_over_socket(queue, prepared, ret_conversation);
    if (r < 0)
        return r;
    struct conversation *conversation = *ret_conversation;
    conversation->result = compile_find_hot(
        queue, prepared, conversation->directory ? conversation->directory->fd : -1);
    conversation->done = conversation->result != NULL;
    return 0;
}

int jitc_compile(jitc_client *client, const jitc_request *request, jitc_result **ret_result)
{
    if (!client || !ret_result)
        return error_plain(-EINVAL);
    struct prepared prepared;
    int r = compile_prepare(request, &prepared);
    if (r < 0)
        return r;
    CLEANUP(pool_returnp) jitc_queue *queue = pool_borrow(client);
    if (!queue)
        return error_plain(-ENOMEM);

    /* The usual hit ends here, with no system call but a stat for each header. */
    CLEANUP(conversation_freep) struct conversation *conversation = NULL;
    if (string_is_empty(prepared.request.directory)) {
        jitc_result *result = compile_find_hot(queue, &prepared, AT_FDCWD);
        if (result) {
            count_result(client, result);
            *ret_result = result;
            return result_code(result);
        }
        r = compile_converse_over_socket(queue, &prepared, &conversation);
    } else {
        r = compile_converse(queue, &prepared, &conversation);
    }
    if (r < 0)
        return r;
    conversation->eager = conversation->upload_bytes <= BLOCKING_EAGER_BYTES;
    jitc_result *result = NULL;
    r = queue_run(queue, conversation, &result);
    count_result(client, result);
    if (result)
        *ret_result = result;
    return r;
}
