/* jitc_compile_batch(). It takes what it can from the hot index and through a window, and then has
 * a conversation for each of the other requests. */
#include "client/lib/batch/window.h"
#include "client/lib/count.h"
#include "client/lib/result.h"

/* A batch opens this many conversations ahead of their answers, and sends this many at a time. */
#define BATCH_AHEAD QUEUE_MAX_ACTIVE
#define BATCH_STEP 32

struct batch {
    jitc_queue *queue;
    struct directory *directory;
    struct prepared *prepared;
    jitc_result **results;
    int *codes;
    size_t count;
    size_t first_failure;
    char error[ERROR_TEXT_BYTES];
    bool is_cancelled;
};

static void set_code(struct batch *batch, size_t index, int code)
{
    batch->codes[index] = code;
    if (code < 0 && index < batch->first_failure) {
        batch->first_failure = index;
        memcpy(batch->error, jitc_last_error(), sizeof(batch->error));
    }
}

static int look_up(struct batch *batch, struct window *window, size_t index,
                   const jitc_request *request)
{
    struct prepared *prepared = &batch->prepared[index];
    int r = batch->is_cancelled ? error_plain(-ECANCELED) : compile_prepare(request, prepared);
    if (r < 0)
        return r;
    prepared->working_directory = batch->directory;

    CLEANUP(directory_unrefp) struct directory *directory = NULL;
    r = compile_open_directory(batch->queue, prepared, &directory);
    if (r < 0)
        return r;
    batch->results[index] =
        compile_find_hot(batch->queue, prepared, directory ? directory->fd : -1);
    if (!batch->results[index] && prepared->get.mode == GET_COMPILE)
        batch->is_cancelled = !window_ask(window, prepared, &batch->results[index]);
    return 0;
}

static void look_up_all(struct batch *batch, const jitc_request *const *requests)
{
    struct window *window = batch->count >= PANE_KEYS ? window_new(batch->queue) : NULL;
    for (size_t i = 0; i < batch->count; i++)
        set_code(batch, i, look_up(batch, window, i, requests[i]));
    batch->is_cancelled |= !window_finish(window);
}

static void submit(struct batch *batch, size_t index)
{
    struct conversation *conversation = NULL;
    int r = batch->is_cancelled
                ? error_plain(-ECANCELED)
                : compile_converse(batch->queue, &batch->prepared[index], &conversation);
    set_code(batch, index, r);
    if (conversation) {
        conversation->context = &batch->results[index];
        queue_add(batch->queue, conversation);
    }
}

/* Takes every finished conversation, and waits until no more than @ahead are under way. */
static void collect(struct batch *batch, size_t ahead)
{
    while (batch->queue->finished || batch->queue->unfinished_count > ahead) {
        CLEANUP(conversation_freep)
        struct conversation *conversation = queue_wait(batch->queue);
        batch->is_cancelled |= conversation->code == -ECANCELED;
        jitc_result **result = conversation->context;
        set_code(batch, (size_t)(result - batch->results),
                 conversation_outcome(conversation, result));
        count_result(batch->queue->client, *result);
    }
}

static void ask_for_the_rest(struct batch *batch)
{
    for (size_t i = 0, submitted = 0; i < batch->count; i++) {
        if (batch->results[i]) {
            set_code(batch, i, result_code(batch->results[i]));
            count_result(batch->queue->client, batch->results[i]);
        } else if (batch->codes[i] == 0) {
            submit(batch, i);
            if (++submitted % BATCH_STEP != 0)
                continue;
            if (batch->queue->unfinished_count > 0)
                queue_work(batch->queue);
            collect(batch, BATCH_AHEAD - BATCH_STEP);
        }
    }
    collect(batch, 0);
}

int jitc_compile_batch(jitc_client *client, const jitc_request *const *requests, size_t count,
                       jitc_result **ret_results, int *ret_codes)
{
    if (!client || (count > 0 && (!requests || !ret_results || !ret_codes)))
        return error_plain(-EINVAL);

    CLEANUP(pool_returnp) jitc_queue *queue = pool_borrow(client);
    CLEANUP(freep) struct prepared *prepared = calloc(count + 1, sizeof(*prepared));
    CLEANUP(directory_unrefp) struct directory *directory = NULL;
    int r = queue && prepared ? directory_open(NULL, NULL, &directory) : error_plain(-ENOMEM);
    for (size_t i = 0; i < count; i++) {
        ret_results[i] = NULL;
        ret_codes[i] = r;
    }
    if (r < 0)
        return r;

    struct batch batch = {
        .queue = queue,
        .directory = directory,
        .prepared = prepared,
        .results = ret_results,
        .codes = ret_codes,
        .count = count,
        .first_failure = count,
    };
    look_up_all(&batch, requests);
    ask_for_the_rest(&batch);
    if (batch.first_failure == count)
        return 0;
    return error_set(ret_codes[batch.first_failure], "%s", batch.error);
}
