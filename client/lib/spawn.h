/* Starting a daemon for the user from inside someone else's process. */
#pragma once

#include "client/lib/error.h"

/* Returns 0 once a daemon listens at @socket_path, or a negative code with the reason in
 * @ret_complaint. */
int spawn_daemon(const char *socket_path, char ret_complaint[ERROR_TEXT_BYTES]);
