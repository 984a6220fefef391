/* `jitcctl run --keep-dir`: carries a program's own cache directories through the store.
 * docs/kept-directories.md has the rules. No failure here stops the program from running. */
#pragma once

#include "client/ctl/keep/keeper.h"
#include "proto/base/array.h"

/* All zeros keeps nothing. */
struct keep {
    ARRAY(struct kept_directory) directories;
    struct keeper keeper;
};

/* Takes the value of one --keep-dir, or exits if it cannot be used. */
void keep_add(struct keep *keep, const char *path);

/* Fills the directories that are empty, and starts to watch all of them. Call it once the summary's
 * variable is set. */
void keep_start(struct keep *keep, char *const *command);

/* Stores the directories, given the program's wait @status, and frees @keep. */
void keep_finish(struct keep *keep, int status);
