/* All that a compiler's run gives: its files and its messages. This is what an entry stores. */
#pragma once

#include "client/dropin/core/source.h"
#include "client/dropin/exec/roots.h"
#include "proto/format/schema.h"

struct output_file {
    const char *path;
    struct span contents;
    /* An enum depfile_order. Unless it is DEPFILE_AS_GIVEN, the contents are yet to be arranged. */
    uint32_t order;
};

struct outcome {
    struct output_file *files;
    size_t file_count;
    struct span standard_output;
    struct span standard_error;

    const char *const *roots; /* of the command that gave it */
    size_t root_count;
    bool fits_other_roots;
};

extern const struct schema outcome_schema;

/* Makes the outcome of a run ready to be stored, by finding out whether it can depend on its
 * @roots. @source holds what the compiler read, and @read the paths that it opened, in order. */
void outcome_judge(struct outcome *outcome, const struct tool *tool, const struct roots *roots,
                   const struct source *source, const char *const *read, size_t read_count,
                   struct arena *arena);

/* Turns a stored outcome into that of a command with @roots. Returns whether that can be done. */
bool outcome_adapt(struct outcome *outcome, const struct roots *roots, struct arena *arena);

/* Writes the files and the messages as the compiler would. Returns whether all but standard error,
 * which compilers do not check, was written. */
bool outcome_deliver(const struct outcome *outcome);
