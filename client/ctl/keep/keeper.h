/* The process that stores kept directories while a program runs, and when it has ended. It is a
 * process of its own, so that a slow store or a failure never delays the program's signals. */
#pragma once

#include "client/ctl/keep/directory.h"

struct keeper {
    pid_t pid; /* 0 if there is none */
    int socket;
};

/* Warns, and returns no keeper, if it cannot start one. @reported is 0, or the code of a failure
 * that the user has heard of already. */
struct keeper keeper_start(struct kept_directory *directories, size_t count, int reported);

/* Tells the keeper the program's wait @status, and waits until it has stored what it can. */
void keeper_finish(struct keeper *keeper, int status);
