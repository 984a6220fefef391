/* Frames over a stream socket, for the client, the daemon and the worker alike.
 *
 *     0  "jitc"
 *     4  u16  PROTOCOL_VERSION       (little-endian)
 *     6  u16  type: enum message_type
 *     8  u32  id of the conversation; 0 between daemon and worker
 *    12  u32  size of the body, at most LIMIT_FRAME_BYTES
 *    16       the body, as message_schema() says
 *
 * This header is the same in every version, so each side can name the other's. A channel never
 * raises SIGPIPE, and blocks only in the calls that take a deadline. */
#pragma once

#include "proto/wire/messages.h"

#define CHANNEL_MAX_FDS 2
#define NO_DEADLINE UINT64_MAX

/* Bytes of a message that are sent from where they lie, so that many channels can share them. */
struct loan {
    struct span bytes; /* what is left to send */
    void (*give_back)(struct loan *loan);
    size_t gap; /* the bytes of the channel's buffer that go between the last loan and this one */
    struct loan *prev, *next;
};

struct channel {
    int fd;
    struct buffer in;
    size_t in_start; /* what comes before has been taken */
    size_t last_read;
    struct buffer out;
    size_t out_start; /* what comes before has been sent */
    struct loan *loans;
    size_t lent_bytes;
    size_t gap_bytes;

    bool takes_fds; /* if not, the kernel drops those that the peer sends */
    int fds[CHANNEL_MAX_FDS];
};

/* The body lasts until the next channel_fill(), channel_trim() or channel_receive(). */
struct frame {
    uint16_t version;
    uint16_t type;
    uint32_t id;
    struct span body;
};

/* Takes over @fd, which may be -1. */
void channel_init(struct channel *channel, int fd);
void channel_close(struct channel *channel);

/* Adds a frame to those waiting to be sent. Returns 0, -ENOMEM or -EMSGSIZE. */
int channel_queue(struct channel *channel, enum message_type type, uint32_t id, const void *body);
/* The same, for a protocol with types and schemas of its own. */
int channel_queue_as(struct channel *channel, uint16_t type, uint32_t id,
                     const struct schema *schema, const void *body);

/* The same, where @loan holds one of the bytes fields of @body. It is given back in any case. */
int channel_queue_lending(struct channel *channel, enum message_type type, uint32_t id,
                          const void *body, struct loan *loan);

/* Sends what the socket will take. Returns 0 when all is out, -EAGAIN, or the socket's failure. */
int channel_flush(struct channel *channel);
/* The same, passing @fds along with the first byte sent. The last may be -1. */
int channel_flush_with_fds(struct channel *channel, const int fds[CHANNEL_MAX_FDS]);

/* Reads once. Returns 0, -EAGAIN, -ECONNRESET at the end of the stream, or another failure. */
int channel_fill(struct channel *channel);

/* Takes the next frame that has been read. Returns 1, 0 if it is not whole yet, -EBADMSG,
 * -EMSGSIZE, or -EPROTONOSUPPORT with the peer's version in @ret_frame. */
int channel_next(struct channel *channel, struct frame *ret_frame);

/* Gives back the memory of buffers that have little left in them. */
void channel_trim(struct channel *channel);

/* Waits until there is something to read, or room for what is waiting to be sent. Returns 0 or
 * -ETIMEDOUT. The deadline is a time of now_us(). */
int channel_wait(const struct channel *channel, uint64_t deadline);

/* Sends all that is queued. */
int channel_drain(struct channel *channel, uint64_t deadline);

/* Sends what is queued and waits for a frame. Returns 0, or any failure of the calls above. */
int channel_receive(struct channel *channel, uint64_t deadline, struct frame *ret_frame);

/* Decodes the body of @frame, which @ret_message then points into. Returns 0 or a negative code. */
int frame_decode(const struct frame *frame, struct arena *arena, union message *ret_message);

/* Moves the body of @frame into @arena, so that it outlives the channel's next read. */
int frame_keep(struct frame *frame, struct arena *arena);

static inline size_t channel_unsent(const struct channel *channel)
{
    return channel->out.size - channel->out_start + channel->lent_bytes;
}
