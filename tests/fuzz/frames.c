/* A byte stream, as the daemon reads it from a client or a worker, and as a client reads it back.
 * The first byte picks a message type for a frame around the rest, which is also read raw. */
#include "proto/wire/channel.h"

#include <assert.h>
#include <sys/param.h>

static void check_message(const struct frame *frame)
{
    CLEANUP(arena_free) struct arena arena = { 0 };
    union message message, again;
    if (frame_decode(frame, &arena, &message) < 0 || !message_schema(frame->type))
        return;

    /* What decodes must survive a round trip, which also reads every byte that it points to. */
    const struct schema *schema = message_schema(frame->type);
    CLEANUP(buffer_free) struct buffer first = { 0 };
    CLEANUP(buffer_free) struct buffer second = { 0 };
    schema_encode(schema, &message, &first);
    assert(schema_decode(schema, buffer_span(&first), &arena, &again) == 0);
    schema_encode(schema, &again, &second);
    assert(span_equal(buffer_span(&first), buffer_span(&second)));

    const char *problem;
    if (frame->type == MESSAGE_INPUT && request_check(&message.input, &problem) == 0)
        assert(!digest_is_zero((struct digest[]){ request_key(&message.input) }));
    if (frame->type == MESSAGE_FILES)
        assert(file_list_number(&message.files) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    check_message(&(struct frame){ .type = data[0], .body = span_of(data + 1, size - 1) });

    struct channel channel;
    channel_init(&channel, -1);
    size_t step = data[0] + 1U;
    int r = 0;
    for (size_t at = 1; at < size && r >= 0; at += step) {
        buffer_add(&channel.in, data + at, MIN(step, size - at));
        for (struct frame frame; (r = channel_next(&channel, &frame)) > 0;)
            check_message(&frame);
    }
    channel_close(&channel);
    return 0;
}
