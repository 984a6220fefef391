/* The daemon's remote, as commands see it: which one it is, and waiting for uploads to reach it. */
#pragma once

#include "client/ctl/ctl.h"

/* The parser of --upload-timeout, for a command's argp children. */
extern const struct argp remote_timeout_argp;

/* That option, else JITC_UPLOAD_TIMEOUT, else the default. Exits if the variable is wrong. */
uint64_t remote_timeout_us(void);

/* Asks which remote the daemon has; one that does not answer has none, and a pid of 0. Unless
 * @program is NULL, it names what is about to start, and the daemon begins to read ahead. */
struct remote_description remote_describe(jitc_client *client, const struct digest *program);

/* Says how @remote differs from what this process's variables ask for, or returns NULL. */
const char *remote_mismatch(const struct remote_description *remote);

/* Starts the time that all later waits share, and returns its end. Until then, each has its own. */
uint64_t remote_start_deadline(void);

/* Waits for the uploads of all that the user has stored so far, and says nothing. Once that has run
 * out of time, it waits no more. */
void remote_catch_up(jitc_client *client);

/* The same for a program that has ended, if a daemon is running. Returns false, having said why, if
 * some are not in the remote. */
bool remote_finish_uploads(void);

/* Says which uploads of @tally did not succeed. Returns false if there are any. */
bool remote_report(const struct uploads_message *tally, uint64_t timeout_us);
