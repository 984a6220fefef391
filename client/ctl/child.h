/* Running a program so that whoever started us cannot tell that we stand in between. */
#pragma once

#include <stdbool.h>

/* These statuses are the ones that a shell gives. */
#define EXIT_NOT_EXECUTABLE 126
#define EXIT_NOT_FOUND 127

/* A shell exits with this plus the number of the signal that killed its program. */
#define EXIT_BY_SIGNAL 128

_Noreturn void child_become(char **command);

/* Forks. The child keeps the signal settings that we were given, and returns false, as we do if no
 * process can be made. It gets our signals, and we stop when it does. Once it has ended, we return
 * true and its wait status. */
bool child_fork(int *ret_status);

/* Runs @command in such a child, and returns its wait status. */
int child_supervise(char **command);

/* child_supervise() leaves all signals blocked. Call this before a wait that can be long. */
void child_unblock_signals(void);

/* A container's first process gets no signal that it has no handler for. This lets SIGINT and
 * SIGTERM end it, as they would any other, while it has no child to relay them to. */
void child_heed_termination(void);

/* Ends as the child did, but without a core dump of our own, or returns the status to exit with. */
int child_end_like(int status);
