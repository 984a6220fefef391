/* Learns what each program asks for, keeps that in the remote, and has it read ahead at the
 * program's next start. Without a remote these calls do nothing.
 *
 * A program is all the connections that give the same name, as those under one `jitcctl run` do,
 * or else those of one process. */
#pragma once

#include "daemon/client.h"
#include "daemon/wait_list.h"

/* Makes @client a part of the program @name, and starts to read ahead for that. */
void programs_join(struct client *client, const struct digest *name);
void programs_leave(struct client *client);

/* @client has asked for @key. */
void programs_note_request(struct client *client, const struct digest *key, bool is_blob);
/* This machine does not have @key. */
void programs_note_miss(struct client *client, const struct digest *key);
/* @client has got a result of @bytes. Returns whether that was read ahead for it. */
bool programs_note_result(struct client *client, const struct digest *key, const char *target,
                          uint64_t bytes);
/* @client has stored a blob, which its next start may ask for. */
void programs_note_blob(struct client *client, const struct entry *blob);

/* Takes @client out of its program, and adds what the user's programs have learnt so far to the
 * uploads. If that has to wait for the remote, it makes @waiter wait and returns true; call again.
 */
bool programs_publish(struct client *client, struct waiter *waiter);

/* Ends every program. Call it once the clients have gone. */
void programs_close(void);
