/* Keeps a new entry. It can be found at once, and goes to the store after the answer is sent. */
#pragma once

#include "daemon/jobs/inclusions.h"
#include "daemon/jobs/input.h"
#include "daemon/lookup/key_state.h"

struct write_behind_options {
    /* The entry's inputs, with which the store can describe or rebuild it. Give both or neither.
     * The inclusions are taken over. */
    struct input *input;
    struct inclusions *inclusions;
    const char *miss_reason; /* counted once it is stored; "miss.new" may then be made more exact */
    bool is_import;          /* nobody is using it yet, so it stays out of the hot index */
    bool is_guess;           /* so does this, which lets the daemon see whether it is asked for */
};

void write_behind_add(struct key_state *state, struct outcome *outcome,
                      struct write_behind_options options);

/* Keeps a variant that the remote has sent. Returns false if it is known already, or malformed. */
bool write_behind_add_remote(struct key_state *state, const struct entry *entry, bool is_guess);
