/* The socket that clients connect to: systemd's, or one of our own. */
#pragma once

/* Returns 0, or a negative code that has been logged. */
int listener_open(void);
void listener_close(void);
const char *listener_name(void);
