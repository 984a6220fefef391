/* One user's key, for as long as anything is going on about it: the requests for it, the one job
 * that makes it, and its variants, among them those that the store does not have yet. */
#pragma once

#include "daemon/jobs/outcome.h"
#include "proto/limits.h"

struct key_state {
    UT_hash_handle hh;
    struct digest key;
    struct user *user;
    unsigned references;

    struct outcome *known[LIMIT_VARIANTS]; /* the newest first */
    size_t known_count;
    struct job *job;

    struct lookup *lookup;   /* under way */
    struct request *readers; /* those that wait for it */
    bool looked_up;          /* all that the store has is known */
    bool outdated;           /* as in struct store_query */
    bool damaged;

    /* sharing.c */
    struct remote_ticket *ticket;
    struct request *remote_readers;
    bool remote_is_asked;
    bool remote_is_exhausted;
};

struct key_state *key_state_get(struct user *user, const struct digest *key);
struct key_state *key_state_ref(struct key_state *key_state);
void key_state_unref(struct key_state *key_state);
DEFINE_CLEANUP(struct key_state *, key_state_unref)

/* Reads the store and the bundles, unless that is under way, and then advances the readers. */
void key_state_look_up(struct key_state *key_state);

bool key_state_knows(const struct key_state *key_state, const struct digest *variant);

/* Lets those go on who wait for a disk that does not answer. */
void key_state_give_up_lookups(void);

/* Makes @outcome the newest variant. */
void key_state_remember(struct key_state *key_state, struct outcome *outcome);

/* Gives the variant with these files their newer stamps, everywhere. */
void key_state_restamp(struct key_state *key_state, const struct file_list *files);

/* After a purge: forgets all that is in memory for @uid, which may be UID_ALL. */
void key_state_forget(uint32_t uid);

/* For a new toolchain. Blobs stay, since one that is being written can be found nowhere else. */
void key_state_forget_compiled(void);
