/* The user's compiler as a file: finding it, telling which build it is, and starting it. */
#pragma once

#include "proto/base/arena.h"
#include "proto/base/digest.h"

#include <sys/types.h>

struct program {
    const char *path;
    char *const *command;
    int observer_fd; /* the module to preload, open for the program to inherit */
};

/* The file that the command @name stands for, or NULL. The search of PATH passes over jitcctl under
 * any name, and over the programs given to program_exclude(). *ret_is_usual says whether a shell
 * would run the same file. */
const char *program_find(const char *name, struct arena *arena, bool *ret_is_usual);

/* Call this before becoming the program at @path. If that is a wrapper which calls a launcher, the
 * launcher then goes on to the next program of the name. */
void program_exclude(const char *path);

/* Digests the program and the libraries that the dynamic linker would give it now. Returns why it
 * cannot be cached, or NULL. */
const char *program_identify(const struct program *program, struct digest *ret_identity);

/* Starts the program with the observer, with @variable added to its environment, and with @streams
 * as its descriptors 0 to 2. Returns its process ID,
 * or a negative code. */
pid_t program_start(const struct program *program, const char *variable, const int streams[3]);

/* Returns the wait status, or -1. */
int program_wait(pid_t process);
