/* A client's GET. It is offered each variant of its key in turn: from memory, then from the store
 * and the bundles, then from the remote. If none holds, it joins a job or a lease to make one. */
#pragma once

#include "daemon/client.h"

struct request;

/* Adds a request to @table, the client's own, until it ends. An empty table is NULL. */
void request_start(struct request **table, struct client *client, uint32_t id,
                   const struct get_message *get);
struct request *request_find(struct request *table, uint32_t id);

/* Ends @request without telling its client. */
void request_free(struct request *request);

/* What the client sends later in the conversation. A negative code means that it is out of turn. */
int request_take_verdict(struct request *request, struct frame *frame, union message *message);
int request_take_input(struct request *request, struct frame *frame, union message *message);
int request_take_files(struct request *request, struct frame *frame, union message *message);
int request_take_cancel(struct request *request, struct frame *frame, union message *message);
