/* One user's key, for as long as anything is going on about it: the requests for it, the one job
 * that makes it, and its variants, among them those that the store does not have yet. */
#pragma once

#include "daemon/jobs/outcome.h"
#include "proto/limits.h"

struct topic {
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

struct topic *topic_get(struct user *user, const struct digest *key);
struct topic *topic_ref(struct topic *topic);
void topic_unref(struct topic *topic);
DEFINE_CLEANUP(struct topic *, topic_unref)

/* Reads the store and the bundles, unless that is under way, and then advances the readers. */
void topic_look_up(struct topic *topic);

bool topic_knows(const struct topic *topic, const struct digest *variant);

/* Lets those go on who wait for a disk that does not answer. */
void topic_give_up_lookups(void);

/* Makes @outcome the newest variant. */
void topic_remember(struct topic *topic, struct outcome *outcome);

/* Gives the variant with these files their newer stamps, everywhere. */
void topic_restamp(struct topic *topic, const struct file_list *files);

/* After a purge: forgets all that is in memory for @uid, which may be UID_ALL. */
void topic_forget(uint32_t uid);

/* For a new toolchain. Blobs stay, since one that is being written can be found nowhere else. */
void topic_forget_compiled(void);
