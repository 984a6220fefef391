/* systemd's protocols for a service, as sd_listen_fds(3), sd_notify(3) and sd_watchdog_enabled(3)
 * specify them. They are spoken directly, so that one jitcd runs with systemd and without. */
#pragma once

#include "proto/base/base.h"

/* Returns the listening Unix stream socket that systemd has passed, -ENOENT if it passed nothing,
 * or -EINVAL if it passed anything else. */
int systemd_take_socket(void);

/* Sends a line such as "READY=1", if systemd listens. */
void systemd_notify(const char *state);

/* How long systemd waits for "WATCHDOG=1", or 0 if it does not. */
uint64_t systemd_watchdog_us(void);
