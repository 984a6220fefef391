/* All that the daemon keeps apart for one uid. A user stays until the daemon exits. */
#pragma once

#include "daemon/jobs/job_queue.h"

#include <uthash.h>

struct user {
    uint32_t uid;
    UT_hash_handle hh;

    uint64_t connections;
    uint64_t requests;
    uint64_t held_bytes; /* buffers, sources and answers: what the user-memory limit counts */

    struct key_state *key_states; /* key_state.c */
    struct hot_index *hot;        /* hot_index.c */
    struct stats_count *counts;   /* usage.c */
    struct stats_touch *touches;
    struct failure *failures; /* failures.c */

    /* scheduler.c */
    struct job_queue queue;
    uint64_t slots;
    uint64_t last_turn;
};

extern struct user *all_users;

#define FOR_EACH_USER(each) for (struct user *each = all_users; each; each = each->hh.next)

struct user *user_get(uint32_t uid);

/* Changes one holding of @user, now *@held bytes, to @bytes. */
void user_hold(struct user *user, size_t *held, size_t bytes);
bool user_holds_too_much(const struct user *user);

/* Whether @user is one of those that @uid, which may be UID_ALL, selects. */
bool user_matches(const struct user *user, uint32_t uid);

#define USER_MEMORY_TEXT "this user's sources and unread answers are over the user-memory limit"
