/* The client's side of one conversation of messages.h, from its first message to its outcome. */
#pragma once

#include "client/lib/directory.h"
#include "client/lib/error.h"
#include "proto/wire/channel.h"

#define DEFAULT_TIMEOUT_US (15 * 60 * US_PER_S)

struct conversation {
    /* What is asked. It is borrowed, or lives in @arena. */
    enum message_type type;
    const void *body;
    struct get_message get; /* the body of a GET */
    jitc_request request;   /* what a compile's GET stands for */
    bool eager;             /* send the request without waiting to be asked */
    size_t upload_bytes;
    struct directory *directory;
    const struct recorded_files *recorded; /* if set, it stands in for the file system */
    uint64_t started_us;
    uint64_t deadline;
    struct arena arena;

    /* Where the reply goes, if it is wanted. Of a GET's, only the answer's files are kept. */
    struct arena *reply_arena;
    union message *reply;

    /* Its progress. */
    uint64_t id;
    void *context;
    uint32_t wire_id; /* 0 unless the daemon knows of it */
    bool input_sent;
    unsigned attempts;
    struct conversation *prev, *next;

    /* The outcome. */
    bool done;
    bool leased;
    enum message_type reply_type; /* if it is not a GET */
    int code;
    char *error;
    jitc_result *result;
};

/* A conversation that opens with @type and @body, or NULL. A @timeout_ms of 0 is the default. */
struct conversation *conversation_new(enum message_type type, const void *body,
                                      uint32_t timeout_ms);
struct conversation *conversation_new_get(const struct get_message *get, uint32_t timeout_ms);
void conversation_free(struct conversation *conversation);
DEFINE_CLEANUP(struct conversation *, conversation_free)

/* Queues the first message, under the conversation's wire id. */
int conversation_begin(struct conversation *conversation, struct channel *channel);

/* Acts on a frame from the daemon, which may leave the conversation done. A failure means that the
 * connection is of no more use. */
int conversation_handle(struct conversation *conversation, struct channel *channel,
                        struct frame *frame);

/* Ends it with @code. @text may be NULL. */
void conversation_fail(struct conversation *conversation, int code, const char *text);

/* Returns the outcome's code, with the thread's error text set. @ret_result, which may be NULL,
 * gets the result if there is one. */
int conversation_outcome(struct conversation *conversation, jitc_result **ret_result);
