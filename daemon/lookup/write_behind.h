/* Keeping a new entry: it can be found at once, and goes to the store behind the answer. */
#pragma once

#include "daemon/jobs/inclusions.h"
#include "daemon/jobs/input.h"
#include "daemon/lookup/key_state.h"

struct write_behind_options {
    /* What it was made from, so that the store can describe or rebuild it; both or neither. The
     * inclusions are taken over. */
    struct input *input;
    struct inclusions *inclusions;
    const char *miss_reason; /* counted once it is stored; "miss.new" may then be made more exact */
    bool is_import;          /* nobody is using it yet, so it stays out of the hot index */
};

/* @options may be NULL. */
void write_behind_add(struct key_state *key_state, struct outcome *outcome,
                      const struct write_behind_options *options);

/* Whether so much waits to be written that those who bring more should wait too. */
bool keep_is_behind(void);
