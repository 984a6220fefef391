#include "client/lib/compile.h"

#include "client/lib/count.h"
#include "client/lib/mapping.h"
#include "client/lib/result.h"
#include "proto/limits.h"

#include <fcntl.h>

/* A batch hashes this many requests ahead of their answers, and sends them this many at a time. */
#define BATCH_AHEAD QUEUE_WINDOW
#define BATCH_STEP 32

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

static jitc_result *find_hot(jitc_queue *queue, const struct prepared *prepared, int directory)
{
    if (prepared->get.mode != GET_COMPILE)
        return NULL;
    return mapping_find(&queue->hot, &prepared->get.key, directory);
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

    int r = 0;
    if (request->flags & JITC_NO_FILESYSTEM)
        conversation->directory = NULL;
    else if (prepared->working_directory && string_is_empty(request->directory))
        conversation->directory = directory_ref(prepared->working_directory);
    else
        r = queue_set_directory(queue, conversation, request->directory);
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
    conversation->result =
        find_hot(queue, prepared, conversation->directory ? conversation->directory->fd : -1);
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
        jitc_result *result = find_hot(queue, &prepared, AT_FDCWD);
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

struct batch {
    jitc_queue *queue;
    struct directory *directory;
    jitc_result **results;
    int *codes;
    size_t first_failure;
    char error[ERROR_TEXT_BYTES];
    bool is_cancelled;
};

static void batch_set_code(struct batch *batch, size_t index, int code)
{
    batch->codes[index] = code;
    if (code < 0 && index < batch->first_failure) {
        batch->first_failure = index;
        memcpy(batch->error, jitc_last_error(), sizeof(batch->error));
    }
}

static void batch_submit(struct batch *batch, size_t index, const jitc_request *request)
{
    struct prepared prepared;
    struct conversation *conversation = NULL;
    batch->results[index] = NULL;
    int r = batch->is_cancelled ? error_plain(-ECANCELED) : compile_prepare(request, &prepared);
    prepared.working_directory = batch->directory;
    if (r == 0)
        r = compile_converse(batch->queue, &prepared, &conversation);
    batch_set_code(batch, index, r);
    if (r == 0) {
        conversation->context = &batch->results[index];
        queue_add(batch->queue, conversation);
    }
}

/* Takes every finished conversation, and waits until no more than @ahead are under way. */
static void batch_collect(struct batch *batch, size_t ahead)
{
    while (batch->queue->finished || batch->queue->unfinished_count > ahead) {
        CLEANUP(conversation_freep)
        struct conversation *conversation = queue_wait(batch->queue);
        batch->is_cancelled |= conversation->code == -ECANCELED;
        jitc_result **result = conversation->context;
        batch_set_code(batch, (size_t)(result - batch->results),
                       conversation_outcome(conversation, result));
        count_result(batch->queue->client, *result);
    }
}

int jitc_compile_batch(jitc_client *client, const jitc_request *const *requests, size_t count,
                       jitc_result **ret_results, int *ret_codes)
{
    if (!client || (count > 0 && (!requests || !ret_results || !ret_codes)))
        return error_plain(-EINVAL);

    CLEANUP(pool_returnp) jitc_queue *queue = pool_borrow(client);
    CLEANUP(directory_unrefp) struct directory *directory = NULL;
    int r = queue ? directory_open(NULL, NULL, &directory) : error_plain(-ENOMEM);
    if (r < 0) {
        for (size_t i = 0; i < count; i++) {
            ret_results[i] = NULL;
            ret_codes[i] = r;
        }
        return r;
    }

    struct batch batch = { queue, directory, ret_results, ret_codes, count, "", false };
    for (size_t i = 0; i < count; i++) {
        batch_submit(&batch, i, requests[i]);
        if ((i + 1) % BATCH_STEP == 0 && queue->unfinished_count > 0)
            queue_work(queue);
        if ((i + 1) % BATCH_STEP == 0)
            batch_collect(&batch, BATCH_AHEAD - BATCH_STEP);
    }
    batch_collect(&batch, 0);
    if (batch.first_failure == count)
        return 0;
    return error_set(ret_codes[batch.first_failure], "%s", batch.error);
}
