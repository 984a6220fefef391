/* Turns a caller's request into a conversation, for the blocking calls and the queue alike. */
#pragma once

#include "client/lib/pool.h"

/* A request in our own layout, checked, with the GET that stands for it. */
struct prepared {
    jitc_request request;
    struct get_message get;

    /* The requests of a batch share this, which is otherwise NULL. */
    struct directory *working_directory;
};

int compile_prepare(const jitc_request *request, struct prepared *ret_prepared);

/* Makes the conversation, which borrows what the request points to. It is done already if the hot
 * index has the answer. */
int compile_converse(jitc_queue *queue, const struct prepared *prepared,
                     struct conversation **ret_conversation);

/* The same, without a look in the hot index. */
int compile_converse_over_socket(jitc_queue *queue, const struct prepared *prepared,
                                 struct conversation **ret_conversation);
