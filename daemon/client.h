/* A client's connection: whose it is, what it may hold, and where each of its messages goes. */
#pragma once

#include "daemon/peer.h"
#include "daemon/user.h"

struct session {
    struct peer peer;
    struct user *user;
    unsigned references;
    struct session *prev, *next;

    struct request *requests;
    int lookups; /* those of its requests that wait for the disk */
    size_t held_bytes;
    bool stalled; /* it has owed a job a reply for too long, and has said nothing since */

    int process_fd; /* the client's pidfd, or -1 until it is watched */
    uv_poll_t process_poll;
};

/* Takes over @fd. */
void session_open(int fd);
void session_close_all(void);
size_t session_count(void);

/* Makes the session end with its client's process. The socket alone does not show that end, since
 * a child that was forked keeps it open. */
void session_watch_process(struct session *session);

/* Each second: frees idle buffers, and drops clients that pin too much by not reading. */
void session_tend_all(void);

/* A reference keeps the memory. Sending on a closed session does nothing. */
struct session *session_ref(struct session *session);
void session_unref(struct session *session);

void session_send(struct session *session, enum message_type type, uint32_t id, const void *body);
void session_send_lending(struct session *session, enum message_type type, uint32_t id,
                          const void *body, struct loan *loan);
void session_fail(struct session *session, uint32_t id, int code, const char *text);

/* Whether the user may have one more conversation. If not, it has been refused. */
bool session_admit_request(struct session *session, uint32_t id);

/* A session stops being read while it has too much waiting for the disk. */
#define SESSION_LOOKUPS_PER_QUESTION 32
void session_count_lookup(struct session *session, int change);
