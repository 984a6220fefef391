/* One message and its reply: how jitcctl, which links the library in, administers the daemon. */
#pragma once

#include "client/include/jitc.h"
#include "proto/wire/messages.h"

/* Sends @body and waits for the reply that messages.h gives for @type, which then lives in @arena.
 * @ret_reply may be NULL. An error in reply is returned as its code; see jitc_last_error(). */
int client_call(jitc_client *client, enum message_type type, const void *body, struct arena *arena,
                union message *ret_reply);

/* The same, with a timeout other than a request's default. */
int client_call_within(jitc_client *client, enum message_type type, const void *body,
                       uint32_t timeout_ms, struct arena *arena, union message *ret_reply);

/* As jitc_compile(), and sets *ret_lookups, in @arena, to the paths that the compiler tried, unless
 * that is NULL. If @recorded is not NULL, the compile is afresh, and that list, which has contents,
 * answers its lookups; any other path is missing. */
int client_compile(jitc_client *client, const jitc_request *request,
                   const struct file_list *recorded, struct arena *arena,
                   struct file_list *ret_lookups, jitc_result **ret_result);

/* Gets a blob with no lease, in the @mode GET_BLOB or GET_BLOB_UNCOUNTED. A miss is -ENOENT. */
int client_get_blob(jitc_client *client, const jitc_blob_key *key, enum get_mode mode,
                    jitc_result **ret_result);

/* As jitc_lease_commit(), but does not wait for the daemon's reply once the socket has the blob.
 * The daemon reads it even if this process ends, and whoever asks before then waits for the lease.
 */
int lease_commit_unconfirmed(jitc_lease *lease, const void *data, size_t size);

/* The path that @client is connected to. */
const char *client_socket_path(const jitc_client *client);

/* For a caller that reports its builds to the summary by itself. Call it before any other use. */
void client_leave_summary(jitc_client *client);
