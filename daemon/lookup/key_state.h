/* What the daemon knows of one user's key, for as long as a request or a write is about it: its
 * variants, among them those that the store does not have yet, and who has been asked for more. */
#pragma once

#include "daemon/jobs/outcome.h"
#include "daemon/lookup/sharing.h"
#include "proto/limits.h"

struct key_state {
    UT_hash_handle hh;
    struct user_key id;
    struct user *user;
    unsigned references;

    struct outcome *known[LIMIT_VARIANTS]; /* the newest first */
    size_t known_count;

    struct lookup *lookup;  /* the reading of the store that is under way */
    struct waiter *readers; /* those who wait for it */
    bool looked_up;         /* all that the store has is known */
    bool outdated;          /* these three are as in struct store_query */
    bool damaged;
    bool removed;
    unsigned removals; /* how many the store has yet to make */

    struct sharing sharing;
};

struct key_state *key_state_get(struct user *user, const struct digest *key);
struct key_state *key_state_ref(struct key_state *state);
void key_state_unref(struct key_state *state);
DEFINE_CLEANUP(struct key_state *, key_state_unref)

/* Reads the store and the bundles, unless that is under way, and then resumes @reader. */
void key_state_look_up(struct key_state *state, struct waiter *reader);

/* Resumes all readers, for when the disk does not answer. */
void key_state_give_up_lookups(void);

bool key_state_knows(const struct key_state *state, const struct digest *variant);

/* Makes @outcome the newest variant. */
void key_state_remember(struct key_state *state, struct outcome *outcome);

/* Gives the variant with these files their newer stamps, in memory and in the store. */
void key_state_restamp(struct key_state *state, const struct file_list *files);

/* Forgets every variant. Until the removal ends, the store is not read, since it still has them. */
void key_state_begin_removal(struct key_state *state);
void key_state_end_removal(struct key_state *state);

/* Forgets the entries in memory of @uid, which may be UID_ALL. A change of toolchain @keeps_blobs,
 * since a blob that is still being written can be found nowhere else. */
void key_state_forget(uint32_t uid, bool keeps_blobs);

/* How often that was called. What the store gave before the latest call may be gone from it. */
uint64_t key_state_forgettings(void);
