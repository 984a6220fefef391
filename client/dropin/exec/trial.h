/* A run of the compiler under the observer.
 *
 * It leaves no trace: the outputs and the messages are kept in memory, and standard input is not
 * read. So another process cannot change an output before it is stored, and on any doubt the run
 * can be dropped in favour of a plain one. */
#pragma once

#include "client/dropin/core/hooks.h"
#include "client/dropin/exec/outcome.h"
#include "client/dropin/exec/program.h"

/* Start with the members of the first group set and the rest zero. */
struct trial {
    const struct program *program;
    const struct roots *roots;
    struct observer *observer; /* gets what the compiler looks at, with roots_alias() applied */
    struct arena *arena;

    int status; /* as from waitpid() */
    struct outcome outcome;
    ARRAY(const char *) read; /* the regular files that were opened, in order */
    bool has_left_roots;      /* it tried an absolute path that is under none of them */

    ARRAY(struct output_file) files;
    size_t filled_count; /* how many of those have their contents */
    bool has_ended;
};

void trial_free(struct trial *trial);

/* Returns NULL, or why the outcome may not be that of a plain run. A compiler that is killed by a
 * signal has an outcome of messages alone. */
const char *trial_run(struct trial *trial);
