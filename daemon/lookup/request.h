/* A client's GET. It is offered each variant of its key in turn, and if none holds it joins the
 * job that makes one. */
#pragma once

#include "daemon/client.h"
#include "daemon/lookup/key_state.h"

/* More than memory can offer at one time, so that a request never goes round in a circle. */
#define REQUEST_TRIED (4 * LIMIT_VARIANTS)

struct input;

struct request {
    UT_hash_handle hh; /* in its client */
    uint32_t id;
    struct client *client;
    struct key_state *key_state;
    enum get_mode mode;
    int32_t priority;
    uint32_t lease_ms;
    char target[LIMIT_LABEL_BYTES + 1];
    uint64_t started_us;

    /* What it waits for: a verdict, or its turn in one list. */
    bool awaits_verdict;
    struct request **list;
    struct request *prev, *next;

    struct job *job;
    struct input *input;                /* once the client has sent it */
    struct error_message input_refusal; /* why that was not kept; a hit does not need it */
    bool alone;    /* its result cannot be shared, so it does not wait for others' compiles */
    bool compiled; /* a compile was counted as its miss */

    struct {
        enum hit_source source;
        uint64_t compile_us;
        bool is_failure;
    } offer;
    size_t tried_count;
    struct digest tried[REQUEST_TRIED];
};

/* What the client sends. A negative code means that it makes no sense. */
void request_start(struct client *client, uint32_t id, const struct get_message *get);
int request_take_verdict(struct request *request, struct verdict_message *verdict);
int request_take_input(struct request *request, struct frame *frame);

/* Fails @request, and returns true, if its input was refused and @job, which may be NULL, has none
 * either. A client sends its input only once. */
bool request_fail_for_input(struct request *request, const struct job *job);

/* Ends it without a word. */
void request_free(struct request *request);
void request_fail(struct request *request, int code, const char *text);

/* Sends @outcome: as the answer if @is_final or it depends on no file, else as an offer. */
void request_offer(struct request *request, struct outcome *outcome, bool is_final);

/* Takes the next step towards an answer. */
void request_advance(struct request *request);
void request_advance_all(struct request **list);

/* Moves it to the end of @list, or out of any if that is NULL. */
void request_wait_in(struct request *request, struct request **list);

/* The counter that says why nothing in the cache would do. */
const char *request_miss_reason(const struct request *request);

/* Advances the requests that came while the toolchain's identity was not known. */
void request_toolchain_settled(void);
