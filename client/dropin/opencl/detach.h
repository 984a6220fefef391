/* Starts a program in such a way that the application cannot notice: its memory is not copied, none
 * of its fork handlers run, and it gets no SIGCHLD and no child to wait for. */
#pragma once

#include "proto/base/base.h"

/* Whether orphans become this process's children, so that no program can be started unnoticed. */
bool detach_is_noticed(void);

/* Returns a socket to the program at @path once that has called detach_finish(), or -1. */
int detach_start(const char *path, char *const *environment);

/* The program's side. detach_begin() drops what it has inherited but for the socket, which it moves
 * to standard input. The application is held up until detach_finish(). */
bool detach_begin(const char *argument);
bool detach_finish(void);
