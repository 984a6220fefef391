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

/* The answer from the hot index, or NULL. Relative paths start from the descriptor @directory. */
jitc_result *compile_find_hot(jitc_queue *queue, const struct prepared *prepared, int directory);

/* Takes a reference to the directory of the request's relative paths, which is NULL if the request
 * forbids the file system. */
int compile_open_directory(jitc_queue *queue, const struct prepared *prepared,
                           struct directory **ret_directory);
