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

/* Ends as the child did, but without a core dump of our own, or returns the status to exit with. */
int child_end_like(int status);

/* For a wait after the child has ended. A signal that asks this process to end makes it do so at
 * once, and still as the child did. Other signals were meant for the child, and stay blocked. */
void child_end_when_told(int status);
