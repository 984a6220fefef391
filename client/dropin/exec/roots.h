/* The directories that a command names by absolute paths, which differ between two checkouts.
 *
 * A compiler makes each path that it tries by appending to one from its command. So a command that
 * has other roots, and is otherwise the same, tries the same paths under those. A directory inside
 * a root is no root of its own: how the two are related stays in the key.
 *
 * An entry's list of files names a file under root N as /proc/self/fd/(128 + N)/FILE. The launcher
 * opens its own roots at those descriptors, and so the list is checked against its checkout. */
#pragma once

#include "client/dropin/exec/tools.h"
#include "proto/base/arena.h"
#include "proto/base/digest.h"

#define MAX_ROOTS 64

struct roots {
    const char *paths[MAX_ROOTS]; /* without a last slash */
    size_t count;
    const char *command; /* its words, each on a line, with a mark in place of each root */
    struct digest shape; /* the same, for a key */
};

/* Finds the roots of @command and opens them. There are none if anything is in the way. Returns 0
 * or -ENOMEM. */
int roots_open(const struct tool *tool, char *const *command, struct arena *arena,
               struct roots *ret_roots);

/* Whether the roots' paths still lead to the directories that were opened. */
bool roots_are_unchanged(const struct roots *roots);

/* The name for @path in a list of files, which is @path itself outside the roots. Returns NULL if
 * memory runs out. */
const char *roots_alias(const struct roots *roots, const char *path, struct arena *arena);

/* The path under @roots that corresponds to @path under the roots @from, or NULL likewise. */
const char *roots_move_path(const char *const *from, const struct roots *roots, const char *path,
                            struct arena *arena);

/* Whether a root has a space, or another character that a depfile may quote. */
bool roots_may_be_quoted(const struct roots *roots);

/* Whether @text may hold a root, quoted or not. */
bool roots_occur_in(const struct roots *roots, struct span text);

/* Appends @text. Where a path in it starts with one of the roots @from, that is replaced by the
 * same one of @to, or dropped if @to is NULL. */
void roots_replace(const char *const *from, const char *const *to, size_t count, struct span text,
                   struct buffer *out);
