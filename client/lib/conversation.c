#include "client/lib/conversation.h"

#include "client/lib/result.h"
#include "proto/format/recorded.h"

struct conversation *conversation_new(enum message_type type, const void *body, uint32_t timeout_ms)
{
    struct conversation *conversation = calloc(1, sizeof(*conversation));
    if (!conversation)
        return NULL;
    conversation->type = type;
    conversation->body = body;
    conversation->started_us = now_us();
    conversation->deadline =
        conversation->started_us + (timeout_ms ? timeout_ms * US_PER_MS : DEFAULT_TIMEOUT_US);
    return conversation;
}

struct conversation *conversation_new_get(const struct get_message *get, uint32_t timeout_ms)
{
    struct conversation *conversation = conversation_new(MESSAGE_GET, NULL, timeout_ms);
    if (conversation) {
        conversation->get = *get;
        conversation->body = &conversation->get;
    }
    return conversation;
}

void conversation_free(struct conversation *conversation)
{
    if (!conversation)
        return;
    directory_unref(conversation->directory);
    arena_free(&conversation->arena);
    jitc_result_free(conversation->result);
    free(conversation->error);
    free(conversation);
}

void conversation_fail(struct conversation *conversation, int code, const char *text)
{
    conversation->done = true;
    conversation->code = code < 0 ? code : JITC_ERROR_PROTOCOL;
    conversation->error = string_is_empty(text) ? NULL : strdup(text);
}

int conversation_outcome(struct conversation *conversation, jitc_result **ret_result)
{
    if (conversation->error)
        return error_set(conversation->code, "%s", conversation->error);
    if (!conversation->result)
        return error_plain(conversation->code);

    int r = result_code(conversation->result);
    if (ret_result)
        *ret_result = MOVE(conversation->result);
    return r;
}

static int send_input(struct conversation *conversation, struct channel *channel)
{
    if (conversation->input_sent)
        return 0;
    conversation->input_sent = true;
    return channel_queue(channel, MESSAGE_INPUT, conversation->wire_id, &conversation->request);
}

int conversation_begin(struct conversation *conversation, struct channel *channel)
{
    conversation->input_sent = false;
    int r = channel_queue(channel, conversation->type, conversation->wire_id, conversation->body);
    return r == 0 && conversation->eager ? send_input(conversation, channel) : r;
}

static int take_answer(struct conversation *conversation, const struct answer_message *answer)
{
    if (answer->failure.code != 0) {
        conversation_fail(conversation, answer->failure.code, answer->failure.text);
        return 0;
    }
    if (conversation->reply &&
        schema_copy(&file_list_schema, &answer->files, conversation->reply_arena,
                    &conversation->reply->answer.files) < 0) {
        conversation_fail(conversation, -ENOMEM, NULL);
        return 0;
    }
    conversation->done = true;
    conversation->code =
        result_new(NULL, &conversation->get.key, span_of_string(conversation->get.target ?: ""),
                   answer->record, answer->compile_us, &conversation->result);
    if (conversation->result && answer->hit)
        result_set_hit(conversation->result, now_us() - conversation->started_us);
    return 0;
}

static int judge_offer(struct conversation *conversation, struct channel *channel,
                       struct answer_message *offer)
{
    struct verdict_message verdict = { 0 };
    if (conversation->directory) {
        int directory = conversation->directory->fd;
        size_t changed;
        verdict.holds = file_list_stamps_hold(directory, &offer->files);
        if (!verdict.holds && file_list_holds(directory, &offer->files, &changed))
            verdict = (struct verdict_message){ .holds = true, .renewed = offer->files };
    }
    int r = channel_queue(channel, MESSAGE_VERDICT, conversation->wire_id, &verdict);
    return r == 0 && verdict.holds ? take_answer(conversation, offer) : r;
}

static int serve_files(struct conversation *conversation, struct channel *channel,
                       const struct lookup_message *lookup, struct arena *arena)
{
    struct file_list list;
    if (conversation->recorded)
        return recorded_files_answer(conversation->recorded, lookup, arena, &list)
                   ?: channel_queue(channel, MESSAGE_FILES, conversation->wire_id, &list);

    /* A request that forbids the file system has no directory, whatever the daemon may ask. */
    if (!conversation->directory)
        return -EBADMSG;

    list = (struct file_list){ ARENA_NEW(arena, struct file_ref, lookup->count), lookup->count };
    if (!list.files)
        return -ENOMEM;
    size_t room = LIMIT_INCLUDE_BYTES;
    for (size_t i = 0; i < list.count; i++) {
        file_probe(conversation->directory->fd, lookup->paths[i], room, arena, &list.files[i]);
        room -= list.files[i].contents.size;
    }
    return channel_queue(channel, MESSAGE_FILES, conversation->wire_id, &list);
}

static int take_reply(struct conversation *conversation, struct frame *frame)
{
    conversation->done = true;
    conversation->reply_type = frame->type;
    if (conversation->reply)
        conversation->code =
            frame_keep(frame, conversation->reply_arena)
                ?: frame_decode(frame, conversation->reply_arena, conversation->reply);
    return 0;
}

int conversation_handle(struct conversation *conversation, struct channel *channel,
                        struct frame *frame)
{
    if (conversation->type != MESSAGE_GET && frame->type != MESSAGE_ERROR)
        return take_reply(conversation, frame);

    CLEANUP(arena_free) struct arena arena = { 0 };
    union message message;
    int r = frame_decode(frame, &arena, &message);
    if (r < 0)
        return r;

    switch (frame->type) {
    case MESSAGE_ERROR:
        conversation_fail(conversation, message.error.code, message.error.text);
        return 0;
    case MESSAGE_ANSWER:
        return take_answer(conversation, &message.answer);
    case MESSAGE_OFFER:
        return judge_offer(conversation, channel, &message.answer);
    case MESSAGE_NEED_INPUT:
        return send_input(conversation, channel);
    case MESSAGE_LOOKUP:
        return serve_files(conversation, channel, &message.lookup, &arena);
    case MESSAGE_LEASE:
        conversation->done = conversation->leased = true;
        return 0;
    default:
        return -EBADMSG;
    }
}
