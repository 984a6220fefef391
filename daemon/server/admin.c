#include "daemon/server/admin.h"

#include "daemon/disk.h"
#include "daemon/jobs/failures.h"
#include "daemon/jobs/toolchain.h"
#include "daemon/lookup/hot_index.h"
#include "daemon/lookup/key_state.h"
#include "daemon/server/status.h"
#include "daemon/stats.h"

#include <utlist.h>

#define MAX_QUESTION_BYTES (64 * KIB)

struct question {
    struct disk_task task;
    struct client *client;
    uint32_t id;
    enum message_type type;
    struct arena arena;
    union message asked;
    union message answer;
    int result;
};

static struct disk_task *awaiting_toolchain;

static const struct entry_filter *filter_of(const struct question *question)
{
    switch (question->type) {
    case MESSAGE_GET_STATUS:
        return &question->asked.filter;
    case MESSAGE_LIST:
        return &question->asked.list.filter;
    case MESSAGE_PURGE:
    case MESSAGE_VERIFY:
        return &question->asked.purge.filter;
    default:
        return NULL;
    }
}

static void question_free(struct question *question)
{
    question->client->user->requests--;
    client_count_lookup(question->client, -CLIENT_LOOKUPS_PER_QUESTION);
    client_unref(question->client);
    arena_free(&question->arena);
    free(question);
}

static void refuse(struct question *question, int code, const char *text)
{
    client_fail(question->client, question->id, code, text);
    question_free(question);
}

static void reply(struct question *question, enum message_type type, const void *body)
{
    if (question->result < 0) {
        refuse(question, question->result,
               arena_printf(&question->arena, "the store failed: %s; `jitcctl doctor` says more",
                            strerror(-question->result)));
        return;
    }
    client_send(question->client, type, question->id, body);
    question_free(question);
}

static void ask_store(struct disk_task *task)
{
    struct question *question = CONTAINER_OF(task, struct question, task);
    const struct entry_filter *filter = filter_of(question);
    union message *answer = &question->answer;

    if (question->type == MESSAGE_GET_STATUS)
        status_read_store(filter->uid, &question->arena, &answer->status);
    else if (question->type == MESSAGE_LIST)
        question->result = store_list(the_store, filter, question->asked.list.detail,
                                      &question->arena, &answer->entries);
    else if (question->type == MESSAGE_PURGE)
        question->result =
            store_purge(the_store, filter, question->asked.purge.dry_run, &answer->tally);
    else
        question->result =
            store_verify(the_store, filter, question->asked.purge.dry_run, &answer->tally);
}

static void store_answered(struct disk_task *task)
{
    struct question *question = CONTAINER_OF(task, struct question, task);
    const struct entry_filter *filter = filter_of(question);

    if (question->type == MESSAGE_PURGE && !question->asked.purge.dry_run) {
        key_state_forget(filter->uid);
        failures_purge(filter);
    }
    if (question->type == MESSAGE_GET_STATUS)
        question->result = status_complete(filter->uid, &question->arena, &question->answer.status);

    if (question->type == MESSAGE_GET_STATUS)
        reply(question, MESSAGE_STATUS, &question->answer);
    else
        reply(question, question->type == MESSAGE_LIST ? MESSAGE_ENTRIES : MESSAGE_TALLY,
              &question->answer);
}

static void answer_toolchain(struct question *question)
{
    enum toolchain_state state = toolchain_state();
    if (state == TOOLCHAIN_UNKNOWN)
        DL_APPEND(awaiting_toolchain, &question->task);
    else if (state == TOOLCHAIN_ABSENT)
        refuse(question, JITC_ERROR_TOOLCHAIN, toolchain_complaint());
    else
        reply(question, MESSAGE_TOOLCHAIN, toolchain_description());
}

void admin_toolchain_settled(void)
{
    struct disk_task *due = MOVE(awaiting_toolchain);
    struct disk_task *task, *next;
    DL_FOREACH_SAFE (due, task, next)
        answer_toolchain(CONTAINER_OF(task, struct question, task));
}

static void answer(struct question *question)
{
    const struct entry_filter *filter = filter_of(question);
    uint32_t asker = question->client->user->uid;
    if (!filter) {
        answer_toolchain(question);
    } else if (filter->uid != asker && asker != 0) {
        refuse(question, -EPERM, "only root may see or change other users' entries");
    } else if (question->type == MESSAGE_LIST && filter->kinds == 1U << ENTRY_FAILURE) {
        question->answer.entries = failures_list(filter, &question->arena);
        reply(question, MESSAGE_ENTRIES, &question->answer);
    } else {
        hot_index_harvest();
        stats_flush_touches();
        question->task =
            (struct disk_task){ .work = ask_store, .done = store_answered, .uid = asker };
        if (question->type == MESSAGE_GET_STATUS) {
            stats_begin_reading();
            disk_write(&question->task);
        } else {
            disk_administer(&question->task);
        }
    }
}

static void count_bypass(struct client *client, uint32_t id, const struct counter *counter)
{
    CLEANUP(buffer_free) struct buffer name = { 0 };
    buffer_printf(&name, "passed.%.*s", LIMIT_LABEL_BYTES, counter->name);
    stats_count(client->user, counter->target, buffer_string(&name), 1);
    client_send(client, MESSAGE_OK, id, NULL);
}

int admin_take(struct client *client, struct frame *frame, const union message *message)
{
    enum message_type type = frame->type;
    if (type == MESSAGE_COUNT) {
        count_bypass(client, frame->id, &message->count);
        return 0;
    }
    if ((type != MESSAGE_GET_STATUS && type != MESSAGE_GET_TOOLCHAIN && type != MESSAGE_LIST &&
         type != MESSAGE_PURGE && type != MESSAGE_VERIFY) ||
        frame->body.size > MAX_QUESTION_BYTES)
        return -EBADMSG;
    if (!client_admit_request(client, frame->id))
        return 0;

    struct question *question = NEW(struct question);
    *question = (struct question){ .client = client_ref(client), .id = frame->id, .type = type };
    client->user->requests++;
    client_count_lookup(client, CLIENT_LOOKUPS_PER_QUESTION);
    int r = frame_keep(frame, &question->arena)
                ?: frame_decode(frame, &question->arena, &question->asked);
    if (r < 0)
        question_free(question);
    else
        answer(question);
    return r;
}
