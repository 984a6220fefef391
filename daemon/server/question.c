#include "daemon/server/question.h"

#include "daemon/lookup/hot_index.h"
#include "daemon/stats.h"

#define MAX_QUESTION_BYTES (64 * KIB)
#define LOOKUPS_PER_QUESTION 32

static void question_free(struct question *question)
{
    question->client->user->requests--;
    client_count_lookup(question->client, -LOOKUPS_PER_QUESTION);
    client_unref(question->client);
    arena_free(&question->arena);
    free(question);
}

void question_refuse(struct question *question, int code, const char *text)
{
    client_fail(question->client, question->id, code, text);
    question_free(question);
}

void question_reply(struct question *question, const void *body)
{
    client_send(question->client, question->kind->reply, question->id, body);
    question_free(question);
}

bool question_permits(struct question *question, uint32_t uid)
{
    uint32_t asker = question->client->user->uid;
    if (asker == uid || asker == 0)
        return true;
    question_refuse(question, -EPERM, "only root may see or change other users' entries");
    return false;
}

static void ask_store(struct disk_task *task)
{
    struct question *question = CONTAINER_OF(task, struct question, task);
    question->result = question->kind->ask_store(question);
}

static void store_answered(struct disk_task *task)
{
    struct question *question = CONTAINER_OF(task, struct question, task);
    int completed = question->kind->complete ? question->kind->complete(question) : 0;
    int r = question->result < 0 ? question->result : completed;
    if (r < 0)
        question_refuse(question, r,
                        arena_printf(&question->arena,
                                     "the store failed: %s; `jitcctl doctor` says more",
                                     strerror(-r)));
    else
        question_reply(question, &question->answer);
}

void question_ask_store(struct question *question, void (*lane)(struct disk_task *task))
{
    hot_index_harvest();
    stats_flush_touches();
    question->task = (struct disk_task){ .work = ask_store,
                                         .done = store_answered,
                                         .uid = question->client->user->uid };
    lane(&question->task);
}

static void begin_again(struct waiter *waiter)
{
    struct question *question = CONTAINER_OF(waiter, struct question, waiter);
    question->kind->begin(question);
}

int question_take(const struct question_kind *kind, struct client *client, struct frame *frame)
{
    if (frame->body.size > MAX_QUESTION_BYTES)
        return -EBADMSG;
    if (!client_admit_request(client, frame->id))
        return 0;

    struct question *question = NEW(struct question);
    *question = (struct question){
        .kind = kind, .client = client_ref(client), .id = frame->id, .waiter.resume = begin_again
    };
    client->user->requests++;
    client_count_lookup(client, LOOKUPS_PER_QUESTION);
    int r = frame_keep(frame, &question->arena)
                ?: frame_decode(frame, &question->arena, &question->asked);
    if (r < 0)
        question_free(question);
    else
        kind->begin(question);
    return r;
}
