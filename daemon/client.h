/* A client's connection: whose it is, how much it may hold, and how answers are sent on it. */
#pragma once

#include "daemon/peer.h"
#include "daemon/user.h"

struct client;

struct client_handlers {
    int (*on_frame)(struct client *client, struct frame *frame); /* a negative code dismisses it */
    void (*on_closing)(struct client *client);
};

struct client {
    struct peer peer;
    const struct client_handlers *handlers;
    struct user *user;
    struct program *program; /* lookup/programs.c keeps this */
    unsigned references;
    struct client *prev, *next;

    int lookups; /* those of its requests that wait for the disk */
    size_t held_bytes;
    bool stalled; /* it has owed a job a reply for too long, and has said nothing since */

    int process_fd; /* the client's pidfd, or -1 until it is watched */
    uv_poll_t process_poll;
};

/* Takes over @fd, and @client, which is zeroed memory from NEW(). */
void client_open(struct client *client, int fd, const struct client_handlers *handlers);
void client_close_all(void);

/* Takes all that @user's clients sent before they hung up, and closes them. Not from a handler. */
void client_close_departed(const struct user *user);
size_t client_count(void);

/* Makes the connection end with the client's process. The socket alone does not show that end,
 * since a child that was forked keeps it open. */
void client_watch_process(struct client *client);

/* Frees idle buffers, and drops clients that pin too much by not reading. Call it each second. */
void client_tend_all(void);

/* A reference keeps the memory. Sending on a closed client does nothing. */
struct client *client_ref(struct client *client);
void client_unref(struct client *client);

void client_send(struct client *client, enum message_type type, uint32_t id, const void *body);
void client_send_lending(struct client *client, enum message_type type, uint32_t id,
                         const void *body, struct loan *loan);
void client_fail(struct client *client, uint32_t id, int code, const char *text);

/* Whether the user may have one more conversation. If not, it has been refused. */
bool client_admit_request(struct client *client, uint32_t id);

/* A client is not read while it has too much waiting for the disk. */
void client_count_lookup(struct client *client, int change);
