/* Many conversations over one connection: their order, their deadlines, and starting them again
 * when the daemon restarts. The blocking calls borrow a queue from their client. */
#pragma once

#include "client/lib/client.h"
#include "client/lib/connection.h"
#include "client/lib/conversation.h"
#include "proto/format/hot_index.h"

/* How many conversations the daemon knows of at once. The rest wait here, where they cost less. */
#define QUEUE_MAX_ACTIVE 256

struct jitc_queue {
    jitc_client *client;
    struct connection connection;
    struct hot hot;
    pid_t pid; /* of the process whose conversations these are */

    struct conversation *waiting; /* by priority, then age */
    struct conversation *active;
    struct conversation *finished;
    struct conversation *by_wire_id[QUEUE_MAX_ACTIVE];
    size_t active_count;
    size_t active_bytes;
    size_t unfinished_count;
    uint64_t last_id;
    uint32_t last_wire_id;
    struct directory *last_directory;

    uint64_t next_deadline; /* no conversation's is earlier */
    uint64_t heard_us;      /* the daemon's last sign of life */
    uint64_t pinged_us;     /* 0 unless a ping is unanswered */
    uint64_t gets;
    uint64_t map_at; /* ask for the hot index when there have been this many gets */

    uint32_t lease_wire_id; /* 0 unless this connection holds a lease */
    bool lease_contended;

    /* For jitc_queue_fd(); -1 until that is called. */
    int epoll_fd;
    int timer_fd;
};

jitc_queue *queue_new(jitc_client *client);

/* Lets go of what an idle queue does not need. */
void queue_rest(jitc_queue *queue);

/* Takes a reference to @path, or to the working directory if that is empty. */
int queue_open_directory(jitc_queue *queue, const char *path, struct directory **ret_directory);

/* Takes over @conversation, which may be done already. It is sent by the next queue_work(). */
void queue_add(jitc_queue *queue, struct conversation *conversation);
int queue_cancel(jitc_queue *queue, uint64_t id);

/* Sends what is due, without reading. */
void queue_send(jitc_queue *queue);

/* Sends, reads and answers all that can be without waiting. */
void queue_work(jitc_queue *queue);

/* When queue_work() is next due even if the socket stays quiet. */
uint64_t queue_next_wakeup(const jitc_queue *queue);

/* Works until a conversation is finished, and hands it over. Returns NULL at @deadline, or if none
 * is under way. */
struct conversation *queue_take(jitc_queue *queue, uint64_t deadline);

/* The same for a blocking call: with no deadline, but the client's keep_waiting() may cancel all
 * that is under way. */
struct conversation *queue_wait(jitc_queue *queue);

/* The same for one @conversation of several. The others that finish meanwhile stay in the queue. */
void queue_wait_for(jitc_queue *queue, struct conversation *conversation);

/* Runs @conversation, which stays the caller's, on a queue with no other. Returns its outcome. */
int queue_run(jitc_queue *queue, struct conversation *conversation, jitc_result **ret_result);

/* The same, but if the socket takes the whole message at once, returns 0 and ignores the reply. */
int queue_post(jitc_queue *queue, struct conversation *conversation);

/* Sends a message that gets no reply, if the connection is up. */
void queue_notify(jitc_queue *queue, enum message_type type, uint32_t id, const void *body);
