/* The socket that clients connect to: systemd's, or one of our own. */
#pragma once

#include <stdbool.h>

/* Returns 0, or a negative code that has been logged. @on_lost runs if the socket is removed, as it
 * is at logout: nobody can reach this daemon any more, and it is in the way of the next. */
int listener_open(void (*on_lost)(void));
void listener_close(void);
const char *listener_path(void);
bool listener_is_systemds(void);

/* Also listens at @second_path, of any length, for this user alone. It replaces what is there. */
int listener_add(const char *second_path);

/* Instead of listening, makes our path a link to @other, if this user's daemon listens there. */
bool listener_forward_to(const char *other);
