#include "proto/wire/channel.h"

#include "proto/limits.h"

#include <endian.h>
#include <limits.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <utlist.h>

#define MAGIC "jitc"
#define MIN_READ_BYTES (4 * KIB)
#define MAX_READ_BYTES (256 * KIB)
#define MAX_PIECES 64

struct frame_header {
    char magic[4];
    uint16_t version;
    uint16_t type;
    uint32_t id;
    uint32_t size;
};

union fd_control {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int) * CHANNEL_MAX_FDS)];
};

void channel_init(struct channel *channel, int fd)
{
    *channel = (struct channel){ .fd = fd, .fds = { -1, -1 } };
}

static void close_passed_fds(struct channel *channel)
{
    for (size_t i = 0; i < CHANNEL_MAX_FDS; i++)
        closep(&channel->fds[i]);
}

static void give_back_first_loan(struct channel *channel)
{
    struct loan *loan = channel->loans;
    DL_DELETE(channel->loans, loan);
    loan->give_back(loan);
}

void channel_close(struct channel *channel)
{
    while (channel->loans)
        give_back_first_loan(channel);
    closep(&channel->fd);
    close_passed_fds(channel);
    buffer_free(&channel->in);
    buffer_free(&channel->out);
    channel_init(channel, -1);
}

/* Drops the first *@start bytes, once that costs no more than handling them did. */
static void compact(struct buffer *buffer, size_t *start)
{
    size_t rest = buffer->size - *start;
    if (*start == 0 || rest > *start)
        return;
    memmove(buffer->data, buffer->data + *start, rest);
    buffer_truncate(buffer, rest);
    *start = 0;
}

struct frame_writer {
    struct buffer *out;
    struct span lent;
    size_t lent_at; /* where in @out the lent bytes belong */
};

static int write_piece(void *context, const char *data, size_t size)
{
    struct frame_writer *writer = context;
    if (size > 0 && data == writer->lent.data && size == writer->lent.size)
        writer->lent_at = writer->out->size;
    else
        buffer_add(writer->out, data, size);
    return 0;
}

static int queue_frame(struct channel *channel, uint16_t type, uint32_t id,
                       const struct schema *schema, const void *body, struct loan *loan)
{
    struct buffer *out = &channel->out;
    compact(out, &channel->out_start);

    size_t start = out->size;
    struct frame_header header = {
        .version = htole16(PROTOCOL_VERSION),
        .type = htole16(type),
        .id = htole32(id),
    };
    memcpy(header.magic, MAGIC, sizeof(header.magic));
    buffer_add(out, &header, sizeof(header));
    struct frame_writer writer = { .out = out, .lent = loan ? loan->bytes : span_of(NULL, 0) };
    if (schema)
        schema_write(schema, body, write_piece, &writer);

    size_t size = out->size - start - sizeof(header) + writer.lent.size;
    if (out->failed || size > LIMIT_FRAME_BYTES) {
        int r = out->failed ? -ENOMEM : -EMSGSIZE;
        buffer_truncate(out, start);
        out->failed = false;
        return r;
    }
    header.size = htole32((uint32_t)size);
    memcpy(out->data + start, &header, sizeof(header));

    if (loan) {
        loan->gap = writer.lent_at - channel->out_start - channel->gap_bytes;
        channel->gap_bytes += loan->gap;
        channel->lent_bytes += loan->bytes.size;
        DL_APPEND(channel->loans, loan);
    }
    return 0;
}

int channel_queue_as(struct channel *channel, uint16_t type, uint32_t id,
                     const struct schema *schema, const void *body)
{
    return queue_frame(channel, type, id, schema, body, NULL);
}

int channel_queue_lending(struct channel *channel, enum message_type type, uint32_t id,
                          const void *body, struct loan *loan)
{
    int r = queue_frame(channel, (uint16_t)type, id, message_schema(type), body, loan);
    if (r < 0)
        loan->give_back(loan);
    return r;
}

int channel_queue(struct channel *channel, enum message_type type, uint32_t id, const void *body)
{
    return channel_queue_as(channel, (uint16_t)type, id, message_schema(type), body);
}

/* Returns how many @pieces it filled in, and their size together. */
static size_t gather_unsent(const struct channel *channel, struct iovec pieces[MAX_PIECES],
                            size_t *ret_size)
{
    size_t count = 0;
    char *own = channel->out.data + channel->out_start;
    const struct loan *loan = channel->loans;
    for (; loan && count + 3 <= MAX_PIECES; own += loan->gap, loan = loan->next) {
        pieces[count++] = (struct iovec){ own, loan->gap };
        pieces[count++] = (struct iovec){ (void *)loan->bytes.data, loan->bytes.size };
    }
    if (!loan)
        pieces[count++] =
            (struct iovec){ own, (size_t)(channel->out.data + channel->out.size - own) };

    *ret_size = 0;
    for (size_t i = 0; i < count; i++)
        *ret_size += pieces[i].iov_len;
    return count;
}

static void mark_sent(struct channel *channel, size_t size)
{
    while (channel->loans) {
        struct loan *loan = channel->loans;
        size_t own = MIN(size, loan->gap);
        size_t lent = MIN(size - own, loan->bytes.size);
        size -= own + lent;
        loan->gap -= own;
        loan->bytes = span_of((const char *)loan->bytes.data + lent, loan->bytes.size - lent);
        channel->out_start += own;
        channel->gap_bytes -= own;
        channel->lent_bytes -= lent;
        if (loan->bytes.size > 0)
            return;
        give_back_first_loan(channel);
    }
    channel->out_start += size;
}

int channel_flush_with_fds(struct channel *channel, const int fds[CHANNEL_MAX_FDS])
{
    while (channel_unsent(channel) > 0) {
        union fd_control control = { 0 };
        struct iovec pieces[MAX_PIECES];
        size_t size;
        struct msghdr message = { .msg_iov = pieces,
                                  .msg_iovlen = gather_unsent(channel, pieces, &size) };
        if (fds) {
            size_t fd_bytes = sizeof(int) * (CHANNEL_MAX_FDS - (fds[CHANNEL_MAX_FDS - 1] < 0));
            message.msg_control = &control;
            message.msg_controllen = CMSG_SPACE(fd_bytes);
            control.header.cmsg_level = SOL_SOCKET;
            control.header.cmsg_type = SCM_RIGHTS;
            control.header.cmsg_len = CMSG_LEN(fd_bytes);
            memcpy(CMSG_DATA(&control.header), fds, fd_bytes);
        }

        ssize_t sent = sendmsg(channel->fd, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent < 0)
            return negative_errno();
        fds = NULL;
        mark_sent(channel, (size_t)sent);
        if ((size_t)sent < size)
            return -EAGAIN;
    }
    return 0;
}

int channel_flush(struct channel *channel)
{
    return channel_flush_with_fds(channel, NULL);
}

static bool peek_header(const struct channel *channel, struct frame_header *ret_header)
{
    if (channel->in.size - channel->in_start < sizeof(*ret_header))
        return false;
    memcpy(ret_header, channel->in.data + channel->in_start, sizeof(*ret_header));
    return true;
}

static void take_fds(struct channel *channel, struct msghdr *message)
{
    const struct cmsghdr *control = CMSG_FIRSTHDR(message);
    if (!control || control->cmsg_level != SOL_SOCKET || control->cmsg_type != SCM_RIGHTS)
        return;
    close_passed_fds(channel);
    memcpy(channel->fds, CMSG_DATA(control),
           MIN(control->cmsg_len - CMSG_LEN(0), sizeof(channel->fds)));
}

int channel_fill(struct channel *channel)
{
    struct buffer *in = &channel->in;
    compact(in, &channel->in_start);

    /* Memory follows the bytes that have come, not the size that a header claims. */
    struct frame_header header;
    size_t expected = peek_header(channel, &header) ? le32toh(header.size) : 0;
    size_t likely = MAX(expected, 2 * channel->last_read);
    void *room = buffer_reserve(in, MAX(MIN_READ_BYTES, MIN(likely, MAX_READ_BYTES)));
    if (!room)
        return -ENOMEM;

    union fd_control control;
    struct iovec data = { room, MIN(in->capacity - in->size - 1, MAX_READ_BYTES) };
    struct msghdr message = { .msg_iov = &data, .msg_iovlen = 1 };
    if (channel->takes_fds) {
        message.msg_control = &control;
        message.msg_controllen = sizeof(control);
    }
    ssize_t got = recvmsg(channel->fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (got <= 0)
        return got == 0 ? -ECONNRESET : negative_errno();
    channel->last_read = (size_t)got;
    buffer_advance(in, (size_t)got);
    take_fds(channel, &message);
    return 0;
}

int channel_next(struct channel *channel, struct frame *ret_frame)
{
    struct frame_header header;
    if (!peek_header(channel, &header))
        return 0;
    if (memcmp(header.magic, MAGIC, sizeof(header.magic)) != 0)
        return -EBADMSG;

    size_t body_start = channel->in_start + sizeof(header);
    *ret_frame = (struct frame){
        .version = le16toh(header.version),
        .type = le16toh(header.type),
        .id = le32toh(header.id),
        .body = span_of(channel->in.data + body_start, le32toh(header.size)),
    };
    if (ret_frame->version != PROTOCOL_VERSION)
        return -EPROTONOSUPPORT;
    if (ret_frame->body.size > LIMIT_FRAME_BYTES)
        return -EMSGSIZE;
    if (ret_frame->body.size > channel->in.size - body_start)
        return 0;
    channel->in_start = body_start + ret_frame->body.size;
    return 1;
}

static void trim(struct buffer *buffer, size_t *start)
{
    size_t rest = buffer->size - *start;
    if (rest > buffer->capacity / 4)
        return;

    struct buffer smaller = { 0 };
    if (rest > 0)
        buffer_add(&smaller, buffer->data + *start, rest);
    if (smaller.failed)
        return;
    buffer_free(buffer);
    *buffer = smaller;
    *start = 0;
}

void channel_trim(struct channel *channel)
{
    channel->last_read = 0;
    trim(&channel->in, &channel->in_start);
    trim(&channel->out, &channel->out_start);
}

static int wait_for(int fd, short events, uint64_t deadline)
{
    for (;;) {
        uint64_t now = now_us();
        uint64_t left_ms = deadline > now ? (deadline - now - 1) / US_PER_MS + 1 : 0;
        int ready = poll(&(struct pollfd){ .fd = fd, .events = events }, 1,
                         (int)MIN(left_ms, (uint64_t)INT_MAX));
        if (ready > 0)
            return 0;
        if (ready < 0 && errno != EINTR)
            return negative_errno();
        if (left_ms == 0)
            return -ETIMEDOUT;
    }
}

int channel_wait(const struct channel *channel, uint64_t deadline)
{
    return wait_for(channel->fd, channel_unsent(channel) > 0 ? POLLIN | POLLOUT : POLLIN, deadline);
}

int channel_drain(struct channel *channel, uint64_t deadline)
{
    int r = channel_flush(channel);
    while (r == -EAGAIN)
        r = wait_for(channel->fd, POLLOUT, deadline) ?: channel_flush(channel);
    return r;
}

int channel_receive(struct channel *channel, uint64_t deadline, struct frame *ret_frame)
{
    for (;;) {
        /* A peer that closes says why first, so a failed send still goes on to read. */
        int r = channel_flush(channel);
        if (r < 0 && r != -EAGAIN && r != -EPIPE && r != -ECONNRESET)
            return r;

        r = channel_next(channel, ret_frame);
        if (r != 0)
            return MIN(r, 0);

        r = channel_wait(channel, deadline) ?: channel_fill(channel);
        if (r < 0 && r != -EAGAIN)
            return r;
    }
}

int frame_decode(const struct frame *frame, struct arena *arena, union message *ret_message)
{
    if (frame->type >= MESSAGE_TYPE_COUNT)
        return -EBADMSG;
    const struct schema *schema = message_schema(frame->type);
    if (!schema)
        return frame->body.size == 0 ? 0 : -EBADMSG;
    return schema_decode(schema, frame->body, arena, ret_message);
}

int frame_keep(struct frame *frame, struct arena *arena)
{
    frame->body.data = arena_copy(arena, frame->body.data, frame->body.size);
    return frame->body.data ? 0 : -ENOMEM;
}
