/* A client's question about the cache or the service, whose answer may have to wait for the store.
 * Users ask about their own entries, and root about anyone's. */
#pragma once

#include "daemon/client.h"
#include "daemon/disk.h"
#include "daemon/wait_list.h"

struct question {
    const struct question_kind *kind;
    struct client *client;
    uint32_t id;
    struct arena arena;
    union message asked;
    union message answer;
    int result; /* of the store */

    struct disk_task task;
    struct waiter waiter; /* it resumes by beginning again */
};

struct question_kind {
    enum message_type reply;
    /* Runs on the loop, and leads to one of the calls below. */
    void (*begin)(struct question *question);
    /* For question_ask_store(). The first runs on another thread. The second, which may be NULL,
     * runs after it on the loop. Each returns 0 or a negative code. */
    int (*ask_store)(struct question *question);
    int (*complete)(struct question *question);
};

/* Returns a negative code if @frame is malformed. */
int question_take(const struct question_kind *kind, struct client *client, struct frame *frame);

/* Whether the client may ask about the entries of @uid. If not, @question has been refused. */
bool question_permits(struct question *question, uint32_t uid);

/* Each of these ends @question, the first once the disk's @lane has got to it. */
void question_ask_store(struct question *question, void (*lane)(struct disk_task *task));
void question_reply(struct question *question, const void *body);
void question_refuse(struct question *question, int code, const char *text);
